// Why a variant takes the time that it does: a pure function of its counters, its time, the compiler's report
// and the device's ceilings.
#pragma once

#include "dsl/gene.hpp"
#include "dsl/outcome.hpp"
#include "dsl/target.hpp"

namespace warpsmith {

struct Symptoms {
  double time_us = 0;
  double floor_us = 0;
  /// "memory", "tensor" or "fma": what sets the floor.
  std::string floor_bound;
  Roofline roofline;
  Target target;
  Resources resources;
  /// May be empty, or hold only the one-pass set.
  Counters counters;
};

struct Finding {
  std::string kind;
  /// An estimate of the share of the time that a cure would save. The costs of findings overlap.
  double cost = 0;
  std::string evidence;
  std::string advice;
  std::vector<Cure> cures;
};

struct Diagnosis {
  /// "compute", "memory", "latency", or "unknown" where only counters could tell.
  std::string bound;
  /// The busiest one, if any is known.
  std::string resource;
  /// For each resource, the share of its peak rate.
  std::map<std::string, double> utilisation;
  /// Costliest first.
  std::vector<Finding> findings;
  bool far_from_floor = false;

  /// Those of all findings, each weighted by its finding's cost.
  [[nodiscard]] std::vector<Cure> cures() const;
};

/// Below this efficiency, a kernel is called far from its floor.
inline constexpr double far_efficiency = 0.6;

Diagnosis diagnose(const Symptoms& symptoms);

}  // namespace warpsmith
