#include "app/tuning/campaign/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t fewest_pairs = 6;

bool usable(const Entrant& entrant, EntrantKind kind) {
  return entrant.kind == kind && entrant.failure.empty() && !entrant.samples_us.empty();
}

Ratio ratio_of(const Entrant& baseline, const Entrant& candidate, double noise) {
  if (&baseline == &candidate) return {};
  if (std::min(baseline.samples_us.size(), candidate.samples_us.size()) >= fewest_pairs)
    return speedup(baseline.samples_us, candidate.samples_us);
  const double value = median(baseline.samples_us) / median(candidate.samples_us);
  return {value, value / (1 + noise), value * (1 + noise)};
}

double noise_of(const std::vector<double>& samples) {
  const double middle = median(samples);
  std::vector<double> distances;
  distances.reserve(samples.size());
  for (const double sample : samples) distances.push_back(std::abs(sample / middle - 1));
  std::ranges::sort(distances);
  return distances[(distances.size() - 1) * 95 / 100];
}

Baseline baseline_of(const Entrant& entrant) {
  const bool variant = entrant.kind == EntrantKind::variant;
  const auto library_or_copy = entrant.kind == EntrantKind::copy ? BaselineKind::copy : BaselineKind::library;
  return {variant ? "default variant" : entrant.name,
          variant ? BaselineKind::default_variant : library_or_copy, entrant.full_precision,
          median(entrant.samples_us), entrant.error};
}

// The fastest routine that is at least about as accurate. A full-precision one always is: there is none
// better to run. The error that even those have, as from rounding the output, is left out of the comparison,
// since it would hide a large difference in the arithmetic.
const Entrant* library_for(const std::vector<Entrant>& entrants, double error) {
  constexpr double about = 2;
  double shared = error;
  bool any_full = false;
  for (const auto& entrant : entrants) {
    if (!usable(entrant, EntrantKind::library) || !entrant.full_precision) continue;
    shared = std::min(shared, entrant.error);
    any_full = true;
  }
  const auto own_part = [&](double whole) { return whole * whole - (any_full ? shared * shared : 0); };
  const Entrant* fastest = nullptr;
  for (const auto& entrant : entrants) {
    if (!usable(entrant, EntrantKind::library) ||
        (!entrant.full_precision && own_part(entrant.error) > about * about * own_part(error)))
      continue;
    if (fastest == nullptr || median(entrant.samples_us) < median(fastest->samples_us)) fastest = &entrant;
  }
  return fastest;
}

std::string baseline_answer(const FrontPoint& point, const EntryResult& result) {
  if (!point.baseline) return "none: no library routine was timed, and no default variant works";
  const Baseline& baseline = *point.baseline;
  const std::string claim = fmt::format("{} against ", format_speedup(point.speedup));
  std::string answer =
      baseline.kind == BaselineKind::library
          ? fmt::format("{}{} ({}, error {:.2g}), the fastest library routine at this accuracy", claim,
                        baseline.name, format_time(baseline.time_us), baseline.error)
          : fmt::format(
                "{}the template's own default ({}). No library was timed, so this is no gain over one", claim,
                format_time(baseline.time_us));
  if (result.copy_fraction)
    answer += fmt::format(". It runs at {:.1f}% of the speed of a device copy of as many bytes",
                          100 * result.copy_fraction->value);
  return answer;
}

Verdict verdict_on(const FrontPoint& point, const EntryResult& result, const std::string& reference) {
  const Outcome& outcome = point.record.outcome;
  const Setting& setting = result.setting;
  const bool replayed = setting.source == Provenance::replayed;
  const Checks& checks = outcome.checks;
  Verdict verdict{
      baseline_answer(point, result), "", "",
      fmt::format("warpsmith reproduce {} ({}, seed {})", point.record.id, setting.compiler, outcome.seed)};
  if (checks.full) {
    verdict.correct = fmt::format(
        "yes, {}: {} runs on poisoned memory, {} shapes, {} input distributions; against {}, "
        "the worst element is off by {:.2g} and the whole by {:.2g}",
        replayed ? "on the CPU emulator" : "on this GPU", checks.runs, checks.shapes, checks.distributions,
        reference, outcome.worst, outcome.error);
    if (checks.sampled)
      verdict.correct += ". The reference would not fit, so a sample of the elements was compared";
    if (!checks.largest.empty())
      verdict.correct += fmt::format(". Sampled elements are right up to {}", describe(checks.largest));
    if (!checks.limits.empty())
      verdict.correct += fmt::format(". An export serves no more than {}", describe(checks.limits));
  } else {
    verdict.correct = replayed ? "it passed when it was recorded, but could not be verified on this machine"
                               : "it passed at the timed shape, but the run ended before the whole battery";
  }
  if (replayed) {
    verdict.timing =
        fmt::format("replayed from a recording made on {}; nothing was timed here", setting.device);
  } else if (point.rounds < static_cast<int>(fewest_pairs)) {
    verdict.timing =
        "from the search alone, which favours lucky samples; the run ended before the final timing";
  } else {
    verdict.timing = fmt::format(
        "median of {} fresh rounds, interleaved with the baselines; {}; 95% of samples within {:.1f}%",
        point.rounds,
        setting.timing == Timing::cold
            ? "cold cache, random inputs, every run's output checked"
            : "calls back to back in a graph, under load, each on its own random inputs outside the cache, "
              "with one of every graph's outputs checked",
        100 * point.noise);
  }
  if (point.time_us < suspect_below * setting.floor_us)
    verdict.timing += ". SUSPECT: this is faster than the operator's floor; check its 'flops' line";
  return verdict;
}

}  // namespace

std::vector<Baseline> library_baselines(const std::vector<Entrant>& entrants) {
  std::vector<Baseline> baselines;
  for (const auto& entrant : entrants) {
    if (entrant.kind != EntrantKind::variant && entrant.failure.empty())
      baselines.push_back(baseline_of(entrant));
  }
  return baselines;
}

void conclude(const Finals& finals, EntryResult& result) {
  const auto& entrants = finals.standings.entrants;
  const Entrant* fallback = finals.default_variant ? &entrants[*finals.default_variant] : nullptr;
  result.baselines = library_baselines(entrants);
  if (fallback != nullptr) result.baselines.insert(result.baselines.begin(), baseline_of(*fallback));
  result.lower_floor_to_baselines();
  result.max_error =
      finals.max_error ? finals.max_error : usual_max_error(result.baselines, finals.rounding_error);
  const double limit = result.max_error.value_or(no_error_limit);
  for (const auto& entrant : entrants) {
    if (entrant.kind != EntrantKind::variant && !entrant.failure.empty())
      result.notes.push_back(fmt::format("{} is no baseline here: {}", entrant.name, entrant.failure));
  }

  std::vector<Performance> points;
  points.reserve(finals.finalists.size());
  for (std::size_t i = 0; i < finals.finalists.size(); ++i)
    points.push_back({median(entrants[i].samples_us), finals.finalists[i].outcome.error});
  const auto front = pareto_front(points, limit);
  for (const auto i : front) {
    const Entrant& own = entrants[i];
    FrontPoint point{finals.finalists[i], points[i].time,
                     result.setting.efficiency(points[i].time, points[i].error),
                     static_cast<int>(own.samples_us.size()), noise_of(own.samples_us)};
    const Entrant* library = library_for(entrants, points[i].error);
    if (const Entrant* rival = library != nullptr ? library : fallback) {
      point.baseline = baseline_of(*rival);
      point.speedup = ratio_of(*rival, own, finals.noise);
    }
    if (!result.best && points[i].error <= limit) result.best = result.front.size();
    result.front.push_back(std::move(point));
  }
  if (!result.best && !front.empty()) {
    result.notes.push_back(fmt::format("no variant's error is within {:.2g}; the least is {:.2g}", limit,
                                       points[front.back()].error));
    // The tolerance is the only limit that the user did set.
    if (!finals.max_error) result.best = front.size() - 1;
  }
  if (!result.best) return;
  const std::size_t best = *result.best;
  for (const auto& entrant : entrants) {
    if (usable(entrant, EntrantKind::copy))
      result.copy_fraction = ratio_of(entrant, entrants[front[best]], finals.noise);
  }
  result.verdict = verdict_on(result.front[best], result, finals.reference);
  for (const auto& missing : finals.standings.missing) result.verdict.baseline += ". " + missing;
}

}  // namespace warpsmith
