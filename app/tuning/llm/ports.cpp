#include "app/tuning/llm/ports.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "corpus/results.hpp"
#include "corpus/transfer.hpp"

namespace warpsmith {

std::vector<Specimen> winners_elsewhere(const Corpus& corpus, const Operator& op, const Setting& here) {
  auto settings = corpus.settings_of(here.operator_name);
  std::ranges::stable_sort(settings, {}, [&](const Setting& other) { return distance(here, other); });
  std::set<int> covered{here.target.arch};
  std::vector<Specimen> winners;
  for (const auto& other : settings) {
    if (!other.measured() || other.op.text != here.op.text || covered.contains(other.target.arch) ||
        corpus.records(other.key(), 1).empty())
      continue;
    const Record best = best_of(corpus, other.key());
    if (!best.outcome.ok()) continue;
    try {
      winners.push_back(
          {corpus.stored_template(best.template_hash).parse(op), best.genes, best.outcome,
           fmt::format("{} ({}) at {}", other.device, other.target.name(), describe(other.shape))});
      covered.insert(other.target.arch);
    } catch (const InputError&) {
      // A merged corpus may hold a template that this version cannot read.
      continue;
    }
  }
  return winners;
}

}  // namespace warpsmith
