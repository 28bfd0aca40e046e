// What other cards, shapes and template versions suggest to a new search.
#pragma once

#include "app/tuning/campaign/ledger.hpp"

namespace warpsmith {

struct WarmStart {
  /// For each template.
  std::vector<Priors> priors;
  /// The nearest winners of the table that comes with warpsmith, moved into this entry's spaces.
  std::vector<Variant> shipped;
  /// Of the priors.
  Transfer transfer;
};

WarmStart warm_start(const Corpus& corpus, const Operator& op, const Setting& setting, const Ledger& ledger,
                     const fs::path& shipped_table, std::uint64_t seed);

}  // namespace warpsmith
