// Decides whether a candidate is right, and how fast it is. Every candidate is checked on each of its timed
// runs; one that would join the front goes through the whole battery.
#pragma once

#include <deque>
#include "engine/judge/loaded_variant.hpp"
#include "engine/stopwatch.hpp"

namespace warpsmith {

/// What is timed: a contestant for each leg of its stopwatch.
struct Lineup {
  Stopwatch stopwatch;
  std::vector<Contestant> legs;
};

class Judge {
 public:
  /// Throws InputError if the reference is unusable.
  Judge(Harness& harness, const Problem& problem);

  /// What a kernel that computes nothing could write and still pass, if anything.
  [[nodiscard]] std::string trivial_answer() const;

  /// Throws DeviceFault if the candidate crashes.
  Outcome evaluate(const Candidate& candidate, const Policy& policy);

  /// Throws MachineError if the device gives no counters.
  Counted count(const Candidate& candidate, Depth depth);

  /// One checked run at the timed shape. Inputs and poison change with `turn`.
  Trial run(const Contestant& contestant, std::size_t turn, double timeout_seconds);

  [[nodiscard]] const Stopwatch& stopwatch() const { return stopwatch_; }
  Lineup line_up(const std::function<Contestant(const Testbed&)>& enter);
  /// The same, and timed. The leg that is checked changes with `turn` too.
  Trial time(Lineup& lineup, std::size_t turn, bool under_load, double timeout_seconds);

  [[nodiscard]] Testbed& testbed() { return testbed_; }

  /// The inputs of even turns.
  [[nodiscard]] const Case& first_case() const { return cases_[0]; }

 private:
  Testbed& testbed_of(std::size_t leg) { return leg == 0 ? testbed_ : spares_[leg - 1]; }
  void make_cases();
  std::uint64_t checksum();
  Outcome examine(const Candidate& candidate, const Policy& policy);

  Harness& harness_;
  Operator op_;
  std::uint64_t seed_;
  double floor_us_;
  Sampling sampling_;
  Candidate reference_code_;
  LoadedVariant references_;
  Testbed testbed_;

  Stopwatch stopwatch_;
  /// For the legs after the first.
  std::deque<Testbed> spares_;
  std::array<Case, 2> cases_;
  std::uint64_t checksum_ = 0;
};

}  // namespace warpsmith
