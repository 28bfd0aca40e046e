#include "dsl/gene.hpp"

#include <fmt/format.h>

#include <set>

#include "base/text.hpp"

namespace warpsmith {

std::string describe(const Genes& genes) {
  std::string text;
  for (const auto& [name, value] : genes)
    text.append(text.empty() ? "" : " ").append(name).append("=").append(value);
  return text;
}

void check_values(const Gene& gene) {
  if (gene.values.empty() || gene.values.size() > max_gene_values) {
    fail(gene.where, fmt::format("gene '{}' needs from 1 to {} values", gene.name, max_gene_values));
  }
  const bool size = gene.kind != GeneKind::choice && gene.kind != GeneKind::layout;
  std::set<std::string> seen;
  for (const auto& value : gene.values) {
    if (!seen.insert(value.text()).second)
      fail(gene.where, fmt::format("gene '{}' lists {} twice", gene.name, value.text()));
    if (value.symbol.empty() == gene.symbolic())
      fail(gene.where, fmt::format("gene '{}' mixes numbers and names", gene.name));
    if (size && (gene.symbolic() || value.number < 1)) {
      fail(gene.where,
           fmt::format("gene '{}' is a size, so {} must be a number from 1 up", gene.name, value.text()));
    }
  }
}

}  // namespace warpsmith
