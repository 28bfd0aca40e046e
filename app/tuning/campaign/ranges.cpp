#include "app/tuning/campaign/ranges.hpp"

#include <algorithm>
#include <ranges>

#include "app/tuning/campaign/waypoints.hpp"
#include "app/tuning/threads.hpp"
#include "corpus/range.hpp"

namespace warpsmith {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

const DimRange& range_of(const Entry& entry) {
  if (!entry.range) throw InternalError("an entry without a range was taken for part of one");
  return *entry.range;
}

// Closing will hold the winner to a limit, so a variant beyond it is of no use here.
double error_limit(const Campaign& campaign) {
  const double own = campaign.search().frontier().max_error();
  const auto fallback = campaign.ledger().default_variant();
  if (own != no_error_limit || !fallback) return own;
  return usual_max_error({{.kind = BaselineKind::default_variant,
                           .error = campaign.ledger().outcomes().at(*fallback).error}},
                         campaign.entry().plain.rounding_error)
      .value_or(own);
}

double usable_time(const Outcome& outcome, double limit) {
  return outcome.ok() && outcome.error <= limit ? outcome.time_us : never;
}

std::optional<Variant> counterpart(const Campaign& campaign, const Finalist& variant) {
  const auto& templates = campaign.ledger().templates();
  const auto kernel = std::ranges::find(templates, variant.kernel->hash(), &Template::hash);
  if (kernel == templates.end()) return std::nullopt;
  const auto index = static_cast<std::size_t>(kernel - templates.begin());
  const Space& space = campaign.ledger().spaces()[index];
  if (!space.origin()) return std::nullopt;
  const Point point = space.closest(variant.genes);
  return space.valid(point) && space.genes_at(point) == variant.genes ? std::optional(Variant{index, point})
                                                                      : std::nullopt;
}

void try_all(Campaign& campaign, const std::vector<Finalist>& variants, std::size_t compilers) {
  std::vector<Variant> untried;
  for (const auto& variant : variants) {
    const auto own = counterpart(campaign, variant);
    if (own && !campaign.ledger().outcomes().contains(*own) && std::ranges::count(untried, *own) == 0)
      untried.push_back(*own);
  }
  std::vector<Built> built(untried.size());
  for_each_index(untried.size(), compilers, [&](std::size_t i) { built[i] = campaign.build(untried[i]); });
  for (std::size_t i = 0; i < untried.size(); ++i)
    campaign.learn(untried[i], campaign.measure(untried[i], built[i]), built[i].candidate.plan);
}

double time_at(const Campaign& campaign, const Finalist& variant) {
  const auto own = counterpart(campaign, variant);
  return own ? usable_time(campaign.ledger().outcomes().at(*own), error_limit(campaign)) : never;
}

void settle(Campaign& campaign, const Finalist& variant) {
  if (const auto own = counterpart(campaign, variant)) campaign.settle(*own);
}

std::vector<Finalist> leaders_of(const std::vector<Campaign*>& campaigns) {
  std::vector<Finalist> leaders;
  for (const Campaign* campaign : campaigns) {
    const auto& outcomes = campaign->ledger().outcomes();
    const double limit = error_limit(*campaign);
    const auto best = std::ranges::min_element(
        outcomes, {}, [&](const auto& each) { return usable_time(each.second, limit); });
    if (best != outcomes.end() && best->second.ok())
      leaders.push_back(campaign->ledger().finalist(best->first));
  }
  return leaders;
}

// `times` has a row for each value and a column for each variant. Each step takes the variant that is about
// the fastest at most of the values that still lack one.
std::vector<std::size_t> few_that_cover(std::vector<std::vector<double>> times, std::size_t variants) {
  const auto serves = [](const std::vector<double>& row, std::size_t variant) {
    return row[variant] < never && row[variant] <= about_as_fast * std::ranges::min(row);
  };
  std::vector<std::size_t> chosen;
  while (variants > 0) {
    const std::size_t widest =
        std::ranges::max(std::views::iota(std::size_t{0}, variants), {}, [&](std::size_t variant) {
          return std::ranges::count_if(times, [&](const auto& row) { return serves(row, variant); });
        });
    if (std::erase_if(times, [&](const auto& row) { return serves(row, widest); }) == 0) break;
    chosen.push_back(widest);
  }
  return chosen;
}

void strike_out(const std::vector<Campaign*>& campaigns, const Casualty& casualty) {
  for (Campaign* campaign : campaigns) {
    const auto own = counterpart(*campaign, casualty.variant);
    if (!own) continue;
    Outcome outcome = campaign->ledger().outcomes().at(*own);
    outcome.status = Status::wrong;
    outcome.reason = casualty.reason;
    campaign->ledger().revise(*own, outcome);
  }
}

// Between two entries, a variant has a chance if it is not far behind at one of them.
std::vector<Variant> hopefuls(const Campaign& below, const Campaign& above,
                              const std::vector<Finalist>& chosen) {
  const auto keeps_up = [](const Campaign& campaign, const Finalist& variant) {
    constexpr double not_far = 1.25;
    return time_at(campaign, variant) <= not_far * campaign.best_us();
  };
  std::vector<Variant> variants;
  for (const auto& variant : chosen) {
    const auto own = counterpart(above, variant);
    if (own && time_at(above, variant) < never && (keeps_up(below, variant) || keeps_up(above, variant)))
      variants.push_back(*own);
  }
  return variants;
}

}  // namespace

void offer_to_neighbours(const std::vector<Campaign*>& range, const Campaign& finder,
                         const Variant& variant) {
  const auto own = std::ranges::find(range, &finder);
  const Outcome& outcome = finder.ledger().outcomes().at(variant);
  if (own == range.end() || !outcome.ok() || outcome.time_us != finder.best_us()) return;
  const auto offer = [&](Campaign& neighbour) {
    if (const auto same = counterpart(neighbour, finder.ledger().finalist(variant))) neighbour.suggest(*same);
  };
  if (own != range.begin()) offer(**std::prev(own));
  if (std::next(own) != range.end()) offer(**std::next(own));
}

void cover_range(const std::vector<Campaign*>& campaigns, std::size_t compilers,
                 const std::stop_token& stop) {
  const auto leaders = leaders_of(campaigns);
  std::vector<std::vector<double>> times;
  for (Campaign* campaign : campaigns) {
    try_all(*campaign, leaders, compilers);
    auto& row = times.emplace_back();
    for (const auto& leader : leaders) row.push_back(time_at(*campaign, leader));
  }
  std::vector<Finalist> chosen;
  for (const std::size_t leader : few_that_cover(times, leaders.size())) chosen.push_back(leaders[leader]);
  if (chosen.empty()) return;
  for (Campaign* campaign : campaigns)
    settle(*campaign,
           std::ranges::min(chosen, {}, [&](const auto& variant) { return time_at(*campaign, variant); }));

  const std::string& dim = range_of(campaigns.front()->entry()).dim;
  for (std::size_t i = 1; i < campaigns.size() && !stop.stop_requested(); ++i) {
    const Campaign& below = *campaigns[i - 1];
    for (const auto& casualty : time_waypoints(*campaigns[i], dim, below.entry().shape.at(dim),
                                               hopefuls(below, *campaigns[i], chosen), compilers))
      strike_out(campaigns, casualty);
  }
}

RangeResult served_sizes(const Corpus& corpus, const Entry& entry,
                         const std::vector<const EntryResult*>& results) {
  const DimRange& range = range_of(entry);
  std::vector<Landmark> landmarks;
  for (const EntryResult* result : results) {
    if (result->best) landmarks.push_back({&result->setting, &result->winner()->record});
  }
  RangeResult made{range.name, range.dim};
  for (const auto& [from, to, landmark] : divide_range(corpus, entry.op, range.dim, landmarks)) {
    const Record& winner = *landmarks[landmark].winner;
    made.pieces.push_back({from, to, winner.template_name, winner.genes});
  }
  return made;
}

}  // namespace warpsmith
