// A gene: one named choice that the search makes, with a kind that says what changing it means.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/source.hpp"

namespace warpsmith {

inline constexpr std::size_t max_genes = 64;
inline constexpr std::size_t max_gene_values = 4096;

enum class GeneKind : std::uint8_t { tile, unroll, stages, choice, layout };
constexpr auto enum_names(GeneKind /*tag*/) {
  return std::array{"tile", "unroll", "stages", "choice", "layout"};
}

/// The kind of gene that could cure a fault, and whether it should grow (1), shrink (-1) or just change (0).
struct Cure {
  GeneKind kind = GeneKind::choice;
  int direction = 0;
  double weight = 1;
};

/// A number, or a symbol and the number that stands for it in expressions and code.
struct GeneValue {
  std::int64_t number = 0;
  std::string symbol;

  [[nodiscard]] std::string text() const { return symbol.empty() ? std::to_string(number) : symbol; }
  bool operator==(const GeneValue&) const = default;
};

struct Gene {
  std::string name;
  GeneKind kind = GeneKind::choice;
  /// The first is the default.
  std::vector<GeneValue> values;
  Location where;

  [[nodiscard]] bool symbolic() const { return !values.front().symbol.empty(); }
};

/// A variant's genes by name, with values as text: the form that is stored and shown.
using Genes = std::map<std::string, std::string>;

/// "A=1 B=padded"
std::string describe(const Genes& genes);

/// Fails unless the values are distinct, of one sort, within the limit, and positive where they are sizes.
void check_values(const Gene& gene);

}  // namespace warpsmith
