#include "app/tuning/campaign/warm_start.hpp"

#include <algorithm>

#include "corpus/transfer.hpp"

namespace warpsmith {

WarmStart warm_start(const Corpus& corpus, const Operator& op, const Setting& setting, const Ledger& ledger,
                     const fs::path& shipped_table, std::uint64_t seed) {
  WarmStart start;
  const auto& spaces = ledger.spaces();
  const auto experience = experience_for(corpus, setting, ledger.templates());
  for (std::size_t i = 0; i < spaces.size(); ++i) {
    Priors& priors = start.priors.emplace_back();
    if (!spaces[i].origin()) continue;
    for (const auto& [origin, times] : experience[i]) {
      priors.push_back(std::make_shared<const Prior>(spaces[i], times));
      start.transfer.outcomes += times.size();
      if (std::ranges::count(start.transfer.sources, origin) == 0) start.transfer.sources.push_back(origin);
    }
  }
  if (!setting.measured()) return start;

  Rng rng(seed);
  std::vector<std::string> families;
  std::ranges::transform(op.lineage, std::back_inserter(families), &Word::text);
  for (const auto& [name, genes] : shipped_near(setting, families, shipped_table)) {
    const auto index = find_name(names_of(ledger.templates()), name);
    if (!index || !spaces[*index].origin()) continue;
    if (const auto point = spaces[*index].repair(spaces[*index].closest(genes), rng))
      start.shipped.push_back({*index, *point});
  }
  return start;
}

}  // namespace warpsmith
