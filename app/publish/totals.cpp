#include "app/publish/totals.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.hpp"
#include "engine/diagnosis/diagnosis.hpp"

namespace warpsmith {

std::vector<std::vector<EntryResult>> by_workload(const std::vector<EntryResult>& results) {
  std::vector<std::vector<EntryResult>> workloads;
  std::map<std::string, std::size_t> positions;
  for (const auto& result : results) {
    if (result.workload.id.empty()) continue;
    const auto [position, added] = positions.emplace(result.workload.id, workloads.size());
    if (added) workloads.emplace_back();
    workloads[position->second].push_back(result);
  }
  return workloads;
}

double total_us(const std::vector<EntryResult>& results) {
  double total = 0;
  for (const auto& result : results) total += result.total_us();
  return total;
}

std::string headline(const std::vector<EntryResult>& results) {
  const auto dominant = std::ranges::max_element(results, {}, &EntryResult::time_share);
  const FrontPoint* best = dominant == results.end() ? nullptr : dominant->winner();
  if (best == nullptr || dominant->setting.floor_us == 0 || best->efficiency >= far_efficiency) return "";
  const auto findings = diagnose(dominant->setting, best->record.outcome).findings;
  return fmt::format(
      "{} takes {:.0f}% of the time and runs at only {:.0f}% of its floor's speed, so up to {} is still to "
      "gain there{}",
      dominant->name, 100 * dominant->time_share, 100 * best->efficiency, format_time(dominant->left_us()),
      findings.empty() ? "." : fmt::format(": {}. {}", findings.front().evidence, findings.front().advice));
}

}  // namespace warpsmith
