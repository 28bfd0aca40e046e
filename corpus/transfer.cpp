#include "corpus/transfer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t most_settings = 8;
constexpr std::size_t most_per_template = 4;
constexpr std::int64_t most_outcomes = 4000;

struct Group {
  std::string template_name;
  std::string template_hash;
  Experience experience;
};

std::vector<Group> groups_near(const Corpus& corpus, const Setting& setting,
                               const std::vector<Template>& templates) {
  auto others = corpus.settings(setting.operator_name);
  std::erase_if(others, [&](const SettingSummary& other) {
    return (other.setting.source != setting.source && other.setting.source != Provenance::imported) ||
           other.ok == 0;
  });
  std::ranges::stable_sort(others, {},
                           [&](const SettingSummary& other) { return distance(setting, other.setting); });
  others.resize(std::min(others.size(), most_settings));

  std::vector<Group> groups;
  for (const auto& other : others) {
    const std::string key = other.setting.key();
    const bool same_setting = key == setting.key();
    std::map<std::string, std::size_t> by_hash;
    if (same_setting) {
      // These are not hints but results, which the search reuses as they are.
      for (const auto& kernel : templates) by_hash[kernel.hash()] = std::string::npos;
    }
    for (auto& record : corpus.records(key, most_outcomes)) {
      if (record.outcome.inconclusive) continue;
      const auto [entry, added] = by_hash.emplace(record.template_hash, groups.size());
      if (entry->second == std::string::npos) continue;
      if (added) {
        const std::string origin =
            same_setting ? "an earlier template"
                         : fmt::format("{} at {}", other.setting.device, describe(other.setting.shape));
        groups.push_back({record.template_name, record.template_hash, {origin, {}}});
      }
      groups[entry->second].experience.times.emplace_back(
          std::move(record.genes),
          record.outcome.ok() ? record.outcome.time_us : std::numeric_limits<double>::infinity());
    }
  }
  return groups;
}

// An imported file may name the genes in another letter case.
Experience respelled(Experience experience, const std::vector<std::string>& names) {
  for (auto& [genes, time] : experience.times) {
    Genes own;
    for (auto& [name, value] : genes) {
      const auto found = find_name(names, name);
      own[found && !genes.contains(names[*found]) ? names[*found] : name] = std::move(value);
    }
    genes = std::move(own);
  }
  return experience;
}

}  // namespace

double distance(const Setting& a, const Setting& b) {
  double total = (a.device == b.device ? 0 : 1) + (a.target.arch == b.target.arch ? 0 : 1);
  for (const auto& [dim, value] : a.shape) {
    const auto other = b.shape.find(dim);
    total += other == b.shape.end()
                 ? 4
                 : std::abs(std::log2(static_cast<double>(value) / static_cast<double>(other->second)));
  }
  return total;
}

std::vector<std::vector<Experience>> experience_for(const Corpus& corpus, const Setting& setting,
                                                    const std::vector<Template>& templates) {
  const auto groups = groups_near(corpus, setting, templates);
  std::vector<std::vector<Experience>> all;
  for (const auto& kernel : templates) {
    const std::vector<std::string> names = names_of(kernel.genes);
    const auto same_name = [&](const Group& group) { return group.template_name == kernel.name; };
    const auto shares_genes = [&](const Group& group) {
      const Genes& genes = group.experience.times.front().first;
      return std::ranges::any_of(genes,
                                 [&](const auto& gene) { return find_name(names, gene.first).has_value(); });
    };
    const bool known = std::ranges::any_of(groups, same_name);
    auto& chosen = all.emplace_back();
    for (const auto& group : groups) {
      if (chosen.size() < most_per_template && shares_genes(group) && (!known || same_name(group)))
        chosen.push_back(respelled(group.experience, names));
    }
  }
  return all;
}

}  // namespace warpsmith
