#include "engine/judge/judge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "engine/judge/battery.hpp"

#include "base/statistics.hpp"
#include "engine/judge/cases.hpp"
#include "engine/judge/inspection.hpp"
#include "engine/judge/stretch.hpp"

namespace warpsmith {
namespace {

// The fastest point of the front that is about as accurate, or 0 if there is none.
double time_to_beat(const std::vector<Rival>& front, double error) {
  double best = 0;
  for (const auto& rival : front) {
    if (rival.error <= error * error_tie && (best == 0 || rival.time_us < best)) best = rival.time_us;
  }
  return best;
}

double bytes_of_tensors(const Operator& op, const Shape& shape) {
  double bytes = 0;
  for (const auto& tensor : op.tensors) {
    if (tensor.role != Role::temp) bytes += static_cast<double>(tensor.bytes_at(shape));
  }
  return bytes;
}

Poison poison_of(std::size_t turn) { return turn % 4 == 0 || turn % 4 == 3 ? Poison::nan : Poison::huge; }

}  // namespace

Judge::Judge(Harness& harness, const Problem& problem)
    : harness_(harness),
      op_(problem.op),
      seed_(problem.seed),
      floor_us_(problem.floor.time_us),
      sampling_(problem.passing ? Sampling::temps_too : Sampling::none),
      reference_code_(problem.references),
      references_(harness.device(), reference_code_),
      testbed_(harness, op_, references_, problem.shape),
      stopwatch_(harness.device(), problem.timing, bytes_of_tensors(op_, problem.shape)) {
  while (spares_.size() + 1 < stopwatch_.legs())
    spares_.emplace_back(harness, op_, references_, problem.shape);
  make_cases();
}

std::string Judge::trivial_answer() const {
  return warpsmith::trivial_answer(testbed_, cases_[0], cases_[1]);
}

std::uint64_t Judge::checksum() {
  return warpsmith::checksum(harness_, cases_[0]) + warpsmith::checksum(harness_, cases_[1]);
}

void Judge::make_cases() {
  for (std::size_t i = 0; i < cases_.size(); ++i) {
    cases_[i] = {};
    cases_[i] =
        make_sampled_case(testbed_, usual_inputs(op_, testbed_.shape()).seeded(2 * seed_ + i), sampling_);
    if (cases_[i].unusable.empty()) continue;
    if (op_.references.empty()) {
      fail({},
           fmt::format(
               "{} (at {}); make an output that is only partly written 'inout', or narrow the inputs' fill",
               cases_[i].unusable, describe(testbed_.shape())));
    }
    fail(op_.where,
         fmt::format("{} (at {}); check its indices, or narrow the inputs with '~ uniform(low, high)'",
                     cases_[i].unusable, describe(testbed_.shape())));
  }
  checksum_ = checksum();
}

Trial Judge::run(const Contestant& contestant, std::size_t turn, double timeout_seconds) {
  return testbed_.run(contestant, cases_[turn % 2], poison_of(turn), timeout_seconds);
}

Lineup Judge::line_up(const std::function<Contestant(const Testbed&)>& enter) {
  Lineup lineup{stopwatch_, {}};
  for (std::size_t leg = 0; leg < stopwatch_.legs(); ++leg) lineup.legs.push_back(enter(testbed_of(leg)));
  return lineup;
}

Trial Judge::time(Lineup& lineup, std::size_t turn, bool under_load, double timeout_seconds) {
  const Case& given = cases_[turn % 2];
  const std::size_t legs = lineup.stopwatch.legs();
  const auto launch = [&](std::size_t leg) { lineup.legs[leg].launch(); };
  const auto set_scenes = [&] {
    for (std::size_t leg = 0; leg < legs; ++leg)
      testbed_of(leg).set_scene(lineup.legs[leg], given, poison_of(turn));
  };
  const std::size_t checked = legs - 1 - turn % legs;
  return testbed_of(checked).run(lineup.legs[checked], given, poison_of(turn),
                                 timeout_seconds * static_cast<double>(legs),
                                 [&] { return lineup.stopwatch.sample(launch, under_load, set_scenes); });
}

Outcome Judge::evaluate(const Candidate& candidate, const Policy& policy) {
  Outcome outcome = examine(candidate, policy);
  // An earlier candidate may have written beyond its guard zones, into the inputs or the reference.
  if (!outcome.ok() && checksum() != checksum_) {
    make_cases();
    outcome = examine(candidate, policy);
  }
  outcome.seed = seed_;
  return outcome;
}

Counted Judge::count(const Candidate& candidate, Depth depth) {
  constexpr double patience_seconds = 300;
  LoadedVariant variant(harness_.device(), candidate);
  const Contestant contestant = variant.enter(testbed_);
  const Watchdog::Watch watch(harness_.watchdog(), patience_seconds,
                              Fault{Status::timeout, "the profiler hung"});
  return harness_.device().count(
      depth, [&] { testbed_.set_scene(contestant, cases_[0], Poison::nan); }, contestant.launch);
}

Outcome Judge::examine(const Candidate& candidate, const Policy& policy) {
  const bool timed = policy.timed && !harness_.device().info().emulated();
  harness_.restart_rounds();
  LoadedVariant variant(harness_.device(), candidate);
  Lineup lineup = line_up([&](const Testbed& testbed) { return variant.enter(testbed); });
  const Contestant& contestant = lineup.legs.front();

  Outcome outcome{
      .checks = {.shapes = 1, .distributions = 1, .sampled = cases_[0].inputs.sampling != Sampling::none}};
  std::vector<double> samples;
  double best_us = 0;
  // The first run is never timed: it pays for loading the code.
  for (std::size_t turn = 0; timed ? !race_is_decided(samples, best_us) : turn < 2; ++turn) {
    if (timed && turn > 0) variant.forget();
    const Trial trial = timed && turn > 0 ? time(lineup, turn, false, policy.timeout_seconds)
                                          : run(contestant, turn, policy.timeout_seconds);
    if (!trial.fault.empty()) return Outcome::failure(Status::wrong, trial.fault);
    ++outcome.checks.runs;
    outcome.worst = std::max(outcome.worst, trial.worst);
    outcome.error = std::max(outcome.error, trial.error);
    best_us = time_to_beat(policy.front, outcome.error);
    if (trial.time_us > 0) samples.push_back(trial.time_us);
  }
  outcome.time_us = median(samples);
  outcome.samples = static_cast<int>(samples.size());
  outcome.below_floor = timed && outcome.time_us < suspect_below * floor_us_;

  const bool leads = timed && (best_us == 0 || outcome.time_us < best_us);
  if (policy.full || outcome.below_floor || (leads && !policy.defers_battery)) {
    // Seeds come from the machine code, so no kernel can be written to suit them.
    Battery battery(testbed_, references_, cases_, variant, contestant, seed_ ^ hash64(candidate.image),
                    policy.timeout_seconds);
    if (auto fault = battery.run(outcome.checks)) return Outcome::failure(Status::wrong, std::move(*fault));
  }
  if (policy.full && policy.stretched) {
    if (auto fault = stretch(testbed_, variant, seed_, policy.timeout_seconds, timed, outcome.checks))
      return Outcome::failure(Status::wrong, std::move(*fault));
  }
  return outcome;
}

}  // namespace warpsmith
