// What a run of `tune` found, as plain data for the terminal and for JSON.
#pragma once

#include <array>
#include <optional>

#include "corpus/corpus.hpp"
#include "dsl/space.hpp"
#include "engine/statistics.hpp"

namespace warpsmith {

struct Baseline {
  std::string name;
  /// "library", "default_variant" or "copy".
  std::string kind;
  bool full_precision = true;
  double time_us = 0;
  double error = 0;
};

struct FrontPoint {
  Record record;
  /// From the final timing.
  double time_us = 0;
  double efficiency = 0;
  int rounds = 0;
  /// The relative distance from the median that held 95% of the samples.
  double noise = 0;
  std::optional<Baseline> baseline;
  Ratio speedup;
};

/// The answers to the four questions.
struct Verdict {
  std::string baseline;
  std::string correct;
  std::string timing;
  std::string reproduce;
};

struct FailureGroup {
  Status status = Status::wrong;
  std::size_t count = 0;
  std::string reason;
  /// One variant that failed in this way.
  std::string example;
};

struct Evaluations {
  /// New in this run, by Status.
  std::array<std::size_t, 6> by_status{};
  std::size_t total = 0;
  std::size_t reused = 0;
  /// Of the total, those with the machine code and launch of an earlier one, which were not run again.
  std::size_t same_code = 0;

  Evaluations& operator+=(const Evaluations& more) {
    for (std::size_t i = 0; i < by_status.size(); ++i) by_status[i] += more.by_status[i];
    total += more.total;
    reused += more.reused;
    same_code += more.same_code;
    return *this;
  }
};

struct Transfer {
  std::vector<std::string> sources;
  std::size_t outcomes = 0;
  /// Variants that were tried on their advice.
  std::size_t proposals = 0;
};

struct EntryResult {
  std::string name;
  Setting setting;
  double calls = 1;
  double time_share = 0;
  double budget_share = 0;
  SpaceSize space;
  /// What outputs were compared with.
  std::string reference = "the reference";
  /// Fastest first.
  std::vector<FrontPoint> front;
  std::optional<std::size_t> best;
  std::optional<double> max_error;
  std::vector<Baseline> baselines;
  /// The best's speed over that of a copy of as many bytes.
  std::optional<Ratio> copy_fraction;
  Verdict verdict;
  std::vector<FailureGroup> failures;
  Transfer transfer;
  std::vector<std::string> notes;

  [[nodiscard]] const FrontPoint* winner() const { return best ? &front[*best] : nullptr; }
  /// Over all its calls: the best's time, and how far that lies above the floor.
  [[nodiscard]] double total_us() const { return best ? calls * front[*best].time_us : 0; }
  [[nodiscard]] double left_us() const { return std::max(0.0, total_us() - calls * setting.floor_us); }
};

struct TuneResult {
  bool workload = false;
  double seconds = 0;
  double search_seconds = 0;
  Evaluations evaluations;
  std::vector<EntryResult> results;
  /// The signal that cut the run short, or 0.
  int signal = 0;
};

}  // namespace warpsmith
