#include "app/tuning/campaign/ranges.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

namespace warpsmith {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

const DimRange& range_of(const Entry& entry) {
  if (!entry.range) throw InternalError("an entry without a range was taken for part of one");
  return *entry.range;
}

std::int64_t value_of(const Campaign& campaign) {
  return campaign.entry().shape.at(range_of(campaign.entry()).dim);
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

double time_at(Campaign& campaign, const Finalist& variant) {
  const auto own = counterpart(campaign, variant);
  if (!own) return never;
  if (!campaign.ledger().outcomes().contains(*own)) {
    const Built built = campaign.build(*own);
    campaign.learn(*own, campaign.measure(*own, built), built.candidate.plan);
  }
  return usable_time(campaign.ledger().outcomes().at(*own), error_limit(campaign));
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
  constexpr double about = 1.02;
  const auto serves = [](const std::vector<double>& row, std::size_t variant) {
    return row[variant] < never && row[variant] <= about * std::ranges::min(row);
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

void find_switch(Campaign* below, Campaign* above, const Finalist& smaller, const Finalist& larger,
                 const OpenCampaign& open) {
  constexpr int halvings = 3;
  for (int step = 0; step < halvings && value_of(*above) - value_of(*below) > 1; ++step) {
    Campaign* middle = open(*below, (value_of(*below) + value_of(*above)) / 2);
    if (middle == nullptr) break;
    const double first = time_at(*middle, smaller);
    const double second = time_at(*middle, larger);
    if (std::min(first, second) == never) break;
    (first <= second ? below : above) = middle;
  }
  settle(*below, smaller);
  settle(*above, larger);
}

// How far from the value that it was tuned at, and towards `far`, a winner's requirements hold.
std::int64_t reach_of(const Entry& entry, const EntryResult& result, std::int64_t far) {
  const Record& record = result.winner()->record;
  const auto kernel = std::ranges::find(entry.templates, record.template_hash, &Template::hash);
  Shape shape = result.setting.shape;
  const auto holds_at = [&](std::int64_t value) {
    shape[range_of(entry).dim] = value;
    return applies(*kernel, record.genes, shape, result.setting.target);
  };
  if (kernel == entry.templates.end() || holds_at(far)) return far;
  std::int64_t near = result.setting.shape.at(range_of(entry).dim);
  while (std::abs(far - near) > 1) {
    const std::int64_t middle = std::midpoint(near, far);
    (holds_at(middle) ? near : far) = middle;
  }
  return near;
}

}  // namespace

void cover_range(const std::vector<Campaign*>& campaigns, const OpenCampaign& open) {
  const auto leaders = leaders_of(campaigns);
  std::vector<std::vector<double>> times;
  for (Campaign* campaign : campaigns) {
    auto& row = times.emplace_back();
    for (const auto& leader : leaders) row.push_back(time_at(*campaign, leader));
  }
  const auto chosen = few_that_cover(times, leaders.size());
  std::optional<std::size_t> earlier;
  for (std::size_t i = 0; i < campaigns.size() && !chosen.empty(); ++i) {
    const std::size_t own =
        std::ranges::min(chosen, {}, [&](std::size_t variant) { return times[i][variant]; });
    settle(*campaigns[i], leaders[own]);
    if (earlier && earlier != own)
      find_switch(campaigns[i - 1], campaigns[i], leaders[*earlier], leaders[own], open);
    earlier = own;
  }
}

RangeResult served_sizes(const Entry& entry, std::vector<const EntryResult*> results) {
  const DimRange& range = range_of(entry);
  const auto tuned_at = [&](const EntryResult* result) { return result->setting.shape.at(range.dim); };
  std::erase_if(results, [](const EntryResult* result) { return !result->best; });
  std::ranges::sort(results, {}, tuned_at);
  RangeResult made{range.name, range.dim};
  std::int64_t first = range.from;
  for (std::size_t i = 0; i < results.size(); ++i) {
    std::int64_t last = range.to;
    if (i + 1 < results.size()) {
      // The launcher takes the nearest by ratio, of those that can run.
      const auto middle = static_cast<std::int64_t>(
          std::sqrt(static_cast<double>(tuned_at(results[i]) * tuned_at(results[i + 1]))));
      last = std::max(middle, reach_of(entry, *results[i + 1], middle + 1) - 1);
    }
    last = reach_of(entry, *results[i], last);
    const Record& record = results[i]->winner()->record;
    if (made.pieces.empty() || made.pieces.back().template_name != record.template_name ||
        made.pieces.back().genes != record.genes)
      made.pieces.push_back({first, last, record.template_name, record.genes});
    made.pieces.back().to = last;
    first = last + 1;
  }
  return made;
}

}  // namespace warpsmith
