// The table of tuned variants that comes with warpsmith. docs/corpus.md has its format.
#include <algorithm>
#include <sstream>

#include "base/text.hpp"
#include "corpus/table.hpp"
#include "corpus/transfer.hpp"

namespace warpsmith {
namespace {

// From "A=1 B=2".
Genes pairs_in(const std::string& text) {
  Genes pairs;
  std::istringstream words(text);
  for (std::string word; words >> word;)
    pairs[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  return pairs;
}

}  // namespace

std::vector<ShippedVariant> shipped_near(const Setting& setting, const std::vector<std::string>& families,
                                         const fs::path& table) {
  constexpr std::size_t most = 4;
  constexpr std::size_t columns = 7;
  std::multimap<double, ShippedVariant> by_distance;
  if (!fs::exists(table)) return {};
  read_table(read_data_file(table), [&](const TableRow& row) {
    if (row.cells.size() != columns) fail(row.where, "a row has seven fields");
    const bool own = row.cells[2] == setting.operator_name;
    if (!own && std::ranges::count(families, row.cells[2]) == 0) return;
    Setting other{.device = row.cells[0], .target = Target::named(row.cells[1])};
    for (const auto& [dim, value] : pairs_in(row.cells[3]))
      other.shape[dim] = std::max<std::int64_t>(1, parse_integer(value).value_or(1));
    by_distance.emplace(distance(setting, other) + (own ? 0 : 1),
                        ShippedVariant{row.cells[4], pairs_in(row.cells[5])});
  });
  std::vector<ShippedVariant> nearest;
  for (const auto& [how_far, variant] : by_distance) {
    if (nearest.size() < most) nearest.push_back(variant);
  }
  return nearest;
}

}  // namespace warpsmith
