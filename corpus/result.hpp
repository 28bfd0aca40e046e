// What a run found for each entry, as plain data: the tuner makes it, the corpus keeps it, and reports show
// it.
#pragma once

#include <array>
#include <optional>

#include "base/statistics.hpp"
#include "corpus/baseline.hpp"
#include "corpus/corpus.hpp"
#include "dsl/space.hpp"

namespace warpsmith {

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

/// Entries that run together, so that their times add up.
struct Workload {
  /// Changes with the entries, their shapes and their calls. Empty for an entry that stands alone.
  std::string id;
  std::string name;
};

/// The times of some of a range's variants at a shape between two of its entries.
struct Waypoint {
  static std::string key(const std::string& template_hash, const Genes& genes) {
    return template_hash + " " + describe(genes);
  }

  Shape shape;
  std::map<std::string, double> times_us;
};

struct EntryResult {
  std::string name;
  Setting setting;
  Workload workload;
  double calls = 1;
  /// Of its job's time. It is not stored.
  double time_share = 0;
  double budget_share = 0;
  SpaceSize space;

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
  /// In a range, those between the entry before it and this one.
  std::vector<Waypoint> waypoints;
  /// The file that this run wrote a plain kernel's winner to, if any. It is not stored.
  std::string saved_as;

  /// Where a library or a copy beat the probes that gave the floor, its time is the floor.
  void lower_floor_to_baselines();

  [[nodiscard]] const FrontPoint* winner() const { return best ? &front[*best] : nullptr; }
  /// At the best's accuracy.
  [[nodiscard]] double floor_us() const {
    return best ? setting.floor_at(winner()->record.outcome.error) : setting.floor_us;
  }
  /// Over all its calls: the best's time, and how far that lies above the floor.
  [[nodiscard]] double total_us() const { return best ? calls * front[*best].time_us : 0; }
  [[nodiscard]] double left_us() const { return std::max(0.0, total_us() - calls * floor_us()); }
};

/// A few variants for a range of a dim, and the values that each serves.
struct RangeResult {
  struct Piece {
    std::int64_t from = 0;
    std::int64_t to = 0;
    std::string template_name;
    Genes genes;
  };

  std::string name;
  std::string dim;
  std::vector<Piece> pieces;
};

struct TuneResult {
  double seconds = 0;
  double search_seconds = 0;
  Evaluations evaluations;
  std::vector<EntryResult> results;
  bool interrupted = false;
  std::vector<RangeResult> ranges;
};

/// The limit on the error where a job sets none: twice that of the library's full-precision routine, or else
/// of the default variant, and no less than `least`.
std::optional<double> usual_max_error(const std::vector<Baseline>& baselines, double least = 0);

/// Groups failures whose reasons differ only in their numbers. Most frequent first.
std::vector<FailureGroup> group_failures(const std::vector<Record>& records);

}  // namespace warpsmith
