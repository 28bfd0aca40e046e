#include "corpus/result.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace warpsmith {

void EntryResult::lower_floor_to_baselines() {
  for (const auto& baseline : baselines) {
    if (baseline.kind != BaselineKind::default_variant && baseline.time_us > 0)
      setting.floor_us = std::min(setting.floor_us, baseline.time_us);
  }
}

std::optional<double> usual_max_error(const std::vector<Baseline>& baselines, double least) {
  for (const auto kind : {BaselineKind::library, BaselineKind::default_variant}) {
    for (const auto& baseline : baselines) {
      if (baseline.kind == kind && baseline.full_precision) return std::max(least, 2 * baseline.error);
    }
  }
  return std::nullopt;
}

std::vector<FailureGroup> group_failures(const std::vector<Record>& records) {
  std::map<std::string, FailureGroup> groups;
  for (const auto& record : records) {
    if (record.outcome.ok()) continue;
    std::string cause =
        name_of(record.outcome.status) + record.outcome.reason.substr(0, record.outcome.reason.find(", on "));
    std::erase_if(cause, [](char letter) {
      return std::string_view("0123456789.-+e ").find(letter) != std::string_view::npos;
    });
    const FailureGroup first{record.outcome.status, 0, record.outcome.reason,
                             fmt::format("{} {}", record.template_name, describe(record.genes))};
    ++groups.try_emplace(cause, first).first->second.count;
  }
  std::vector<FailureGroup> sorted;
  sorted.reserve(groups.size());
  for (auto& [cause, group] : groups) sorted.push_back(std::move(group));
  std::ranges::stable_sort(sorted, std::greater{}, &FailureGroup::count);
  return sorted;
}

}  // namespace warpsmith
