// Why a variant takes the time that it does: a pure function of its counters, its time, the compiler's report
// and the device's ceilings.
#pragma once

#include "base/outcome.hpp"
#include "base/setting.hpp"
#include "base/target.hpp"
#include "dsl/gene.hpp"

namespace warpsmith {

enum class Resource : std::uint8_t { none, dram, fma, l1, l2, f64, issue, shared_memory, special, tensor };
constexpr auto enum_names(Resource /*tag*/) {
  return std::array{"",
                    "DRAM",
                    "FMA pipe",
                    "L1",
                    "L2",
                    "f64 pipe",
                    "instruction issue",
                    "shared memory",
                    "special-function pipe",
                    "tensor pipe"};
}

/// What holds a variant back. It is unknown where only counters could tell.
enum class Limiter : std::uint8_t { unknown, compute, memory, latency };
constexpr auto enum_names(Limiter /*tag*/) { return std::array{"unknown", "compute", "memory", "latency"}; }

struct Symptoms {
  double time_us = 0;
  double floor_us = 0;
  Bound floor_bound = Bound::none;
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
  Limiter bound = Limiter::unknown;
  /// The busiest one, if any is known.
  Resource resource = Resource::none;
  /// For each resource, the share of its peak rate.
  std::map<Resource, double> utilisation;
  /// Costliest first.
  std::vector<Finding> findings;
  bool far_from_floor = false;

  /// Those of all findings, each weighted by its finding's cost.
  [[nodiscard]] std::vector<Cure> cures() const;
};

/// Below this efficiency, a kernel is called far from its floor.
inline constexpr double far_efficiency = 0.6;

Diagnosis diagnose(const Symptoms& symptoms);
Diagnosis diagnose(const Setting& setting, const Outcome& outcome);

}  // namespace warpsmith
