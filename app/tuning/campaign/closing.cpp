#include "app/tuning/campaign/closing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "app/tuning/campaign/verdict.hpp"

namespace warpsmith {
namespace {

class Closing {
 public:
  explicit Closing(Campaign& campaign)
      : campaign_(campaign), ledger_(campaign.ledger()), evaluator_(campaign.evaluator()) {}

  Finals hurried() {
    const auto variants = with_default(front_of(working()));
    Standings standings;
    for (const auto& variant : variants)
      standings.entrants.push_back(
          {.error = outcome(variant).error, .samples_us = {outcome(variant).time_us}});
    return finals(variants, std::move(standings));
  }

  // Each pass either ends the loop or strikes a variant out, except after a crash that no variant repeats
  // alone.
  Finals thorough() {
    constexpr int most_mysteries = 2;
    const bool measured = evaluator_.setting().measured();
    while (mysteries_ <= most_mysteries) {
      auto variants = measured ? contenders() : front_of(working());
      // A settled variant has no selection to win, and the check of the largest sizes includes the battery.
      if (!campaign_.settled() && !verified(with_default(variants), &Checks::full)) continue;
      if (variants.size() > 1 && !race(variants, Stage::selection)) continue;
      // The search's own checks stop short of the largest sizes.
      if (!verified(front_of(variants), &Checks::stretched)) continue;
      variants = with_default(front_of(variants));
      if (variants.empty()) return {};
      auto standings = race(variants, Stage::final);
      if (!standings) continue;
      // The default may have come from behind.
      if (!verified(front_of(variants, &*standings), &Checks::stretched)) continue;
      for (const auto& variant : front_of(variants)) count(variant);
      return finals(variants, std::move(*standings));
    }
    throw MachineError(
        "the final timing keeps crashing, though each finalist passes alone; the outcomes are in the corpus");
  }

 private:
  [[nodiscard]] const Outcome& outcome(const Variant& variant) const {
    return ledger_.outcomes().at(variant);
  }

  [[nodiscard]] std::vector<Variant> working() const {
    const auto& settled = campaign_.settled();
    if (settled && ledger_.outcomes().contains(*settled) && outcome(*settled).ok()) return {*settled};
    std::vector<Variant> variants;
    for (const auto& [variant, known] : ledger_.outcomes()) {
      if (known.ok()) variants.push_back(variant);
    }
    return variants;
  }

  // By the times of a race among them, if one is given.
  [[nodiscard]] std::vector<Variant> front_of(const std::vector<Variant>& variants,
                                              const Standings* raced = nullptr) const {
    std::vector<Performance> points;
    points.reserve(variants.size());
    for (const auto& variant : variants) points.push_back(performance_of(outcome(variant)));
    for (std::size_t i = 0; raced != nullptr && i < points.size(); ++i)
      points[i].time = median(raced->entrants[i].samples_us);
    std::vector<Variant> front;
    for (const auto index : pareto_front(points, campaign_.search().frontier().max_error()))
      front.push_back(variants[index]);
    return front;
  }

  // The front, and the fronts just behind it, with no machine code twice.
  [[nodiscard]] std::vector<Variant> contenders() const {
    constexpr int layers = 8;
    constexpr std::size_t enough = 16;
    constexpr double within = 1.04;
    std::vector<Variant> chosen;
    Frontier frontier(campaign_.search().frontier().max_error());
    auto rest = working();
    for (int layer = 0; layer < layers && chosen.size() < enough; ++layer) {
      for (const auto& variant : front_of(rest)) {
        if (frontier.add(performance_of(outcome(variant))) <= within) chosen.push_back(variant);
        std::erase_if(rest, [&](const Variant& other) {
          return outcome(other).code_hash == outcome(variant).code_hash;
        });
      }
    }
    return chosen;
  }

  [[nodiscard]] std::vector<Variant> with_default(std::vector<Variant> variants) const {
    const auto fallback = ledger_.default_variant();
    if (fallback && std::ranges::find(variants, *fallback) == variants.end()) variants.push_back(*fallback);
    return variants;
  }

  void count(const Variant& variant) {
    Outcome revised = outcome(variant);
    revised.counters = evaluator_.count(ledger_.finalist(variant), Depth::deep);
    if (!revised.counters.empty()) ledger_.revise(variant, revised);
  }

  // Those that have the evidence already are spared. Without any to ask for, none is.
  bool verified(const std::vector<Variant>& variants, bool Checks::* evidence) {
    bool all = true;
    for (const auto& variant : variants) {
      if (evidence != nullptr && (outcome(variant).checks.*evidence || unverifiable_.contains(variant)))
        continue;
      const Finalist finalist = ledger_.finalist(variant);
      const Outcome checked =
          evidence == &Checks::full ? evaluator_.verify_nearby(finalist) : evaluator_.verify(finalist);
      if (checked.status == Status::skipped) {
        unverifiable_.insert(variant);
        continue;
      }
      Outcome revised = checked.ok() ? outcome(variant) : checked;
      revised.checks = checked.checks;
      revised.worst = checked.worst;
      ledger_.revise(variant, revised);
      all = all && checked.ok();
    }
    return all;
  }

  std::optional<Standings> race(const std::vector<Variant>& variants, Stage stage) {
    std::vector<Finalist> finalists;
    finalists.reserve(variants.size());
    for (const auto& variant : variants) finalists.push_back(ledger_.finalist(variant));
    auto standings = evaluator_.contest(finalists, stage);
    if (!standings) {
      if (verified(variants, nullptr)) ++mysteries_;
      return std::nullopt;
    }
    bool all = true;
    for (std::size_t i = 0; i < variants.size(); ++i) {
      const Entrant& entrant = standings->entrants[i];
      Outcome revised = outcome(variants[i]);
      // A time under load could not be compared with the search's, so only the result has it.
      if (stage != Stage::final || evaluator_.setting().timing == Timing::cold) {
        revised.time_us = median(entrant.samples_us);
        revised.samples = static_cast<int>(entrant.samples_us.size());
      }
      revised.disturbed = false;
      if (!entrant.failure.empty()) {
        revised.status = Status::wrong;
        revised.reason = entrant.failure;
        all = false;
      }
      ledger_.revise(variants[i], revised);
    }
    return all ? standings : std::nullopt;
  }

  [[nodiscard]] Finals finals(const std::vector<Variant>& variants, Standings standings) const {
    Finals finals{.standings = std::move(standings),
                  .noise = evaluator_.noise(),
                  .max_error = campaign_.entry().max_error,
                  .rounding_error = campaign_.entry().plain.rounding_error,
                  .reference = campaign_.entry().op.reference_name()};
    for (const auto& variant : variants) {
      if (variant == ledger_.default_variant()) finals.default_variant = finals.finalists.size();
      finals.finalists.push_back(ledger_.record(variant));
    }
    return finals;
  }

  Campaign& campaign_;
  Ledger& ledger_;
  Evaluator& evaluator_;
  std::set<Variant> unverifiable_;
  int mysteries_ = 0;
};

}  // namespace

std::optional<EntryResult> time_alone(Evaluator& evaluator, const Entry& entry, Record& record,
                                      const Genes& fallback) {
  const Template& kernel = entry.templates.front();
  std::vector<Finalist> finalists{{&kernel, record.genes}};
  if (fallback != record.genes && evaluator.verify({&kernel, fallback}).ok())
    finalists.push_back({&kernel, fallback});
  Outcome& outcome = record.outcome;
  auto standings = evaluator.contest(finalists, Stage::final);
  if (!standings || !standings->entrants.front().failure.empty()) {
    outcome.status = standings ? Status::wrong : Status::crash;
    outcome.reason = standings ? standings->entrants.front().failure : "it crashed while it was timed";
    // It may as well have been a library, or the default variant.
    outcome.inconclusive = !standings;
    return std::nullopt;
  }
  outcome.time_us = median(standings->entrants.front().samples_us);
  outcome.samples = static_cast<int>(standings->entrants.front().samples_us.size());
  outcome.counters = evaluator.count(finalists.front(), Depth::deep);
  EntryResult result{.name = entry.name, .setting = evaluator.setting()};
  conclude({{record},
            finalists.size() - 1,
            std::move(*standings),
            evaluator.noise(),
            outcome.error,
            0,
            entry.op.reference_name()},
           result);
  return result;
}

EntryResult close_campaign(Campaign& campaign, bool hurried) {
  const Entry& entry = campaign.entry();
  const Finals finals = hurried ? Closing(campaign).hurried() : Closing(campaign).thorough();
  EntryResult result{.name = entry.name,
                     .setting = campaign.evaluator().setting(),
                     .calls = entry.calls,
                     .transfer = campaign.transfer(),
                     .notes = campaign.evaluator().notes(),
                     .waypoints = campaign.waypoints()};
  for (std::size_t i = 0; i < campaign.ledger().spaces().size(); ++i) {
    const Space& space = campaign.ledger().spaces()[i];
    result.space += space.size();
    if (!space.origin())
      result.notes.push_back(fmt::format("template {} was skipped: {}", campaign.ledger().templates()[i].name,
                                         why_empty(space, entry.shape, result.setting.target)));
  }
  std::vector<Record> failed;
  for (const auto& [variant, outcome] : campaign.ledger().outcomes()) {
    if (!outcome.ok()) failed.push_back(campaign.ledger().record(variant));
  }
  result.failures = group_failures(failed);
  if (const auto doubted = std::ranges::count_if(campaign.ledger().outcomes(),
                                                 [](const auto& each) { return each.second.disturbed; });
      doubted > 0) {
    result.notes.push_back(
        fmt::format("{} times were taken while the GPU was shared or throttled; they are marked, and the "
                    "next run takes them again",
                    doubted));
  }
  if (const auto unsettled =
          std::ranges::count_if(failed, [](const Record& record) { return record.outcome.inconclusive; });
      unsettled > 0) {
    result.notes.push_back(
        fmt::format("{} failures may be the machine's or the timeout's; they are not stored, and the next "
                    "run tries those variants again",
                    unsettled));
  }
  conclude(finals, result);
  return result;
}

}  // namespace warpsmith
