#include "search/features.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "search/variation.hpp"

namespace warpsmith {

Features::Features(const Space& space) {
  constexpr std::size_t most_categories = 16;
  constexpr std::size_t most_paired = 12;
  std::vector<std::size_t> logarithms;
  for (std::size_t index = 0; index < space.genes().size(); ++index) {
    const Gene& gene = space.genes()[index];
    const auto add = [&](const auto& feature) {
      Column column{index, {}};
      for (const auto& value : gene.values)
        column.of_value.push_back(static_cast<float>(feature(value.number)));
      const bool varies = std::ranges::min(column.of_value) < std::ranges::max(column.of_value);
      if (varies) columns_.push_back(std::move(column));
      return varies;
    };
    const bool size = ordered(gene) && std::ranges::all_of(gene.values, [](const GeneValue& value) {
                        return value.number > 0;
                      });
    if (size) {
      if (add([](std::int64_t number) { return std::log2(static_cast<double>(number)); }))
        logarithms.push_back(columns_.size() - 1);
      if (gene.values.size() <= 2) continue;
      // How often 2 divides a size tells whole warps from partial ones. Among powers of two it says nothing
      // new.
      if (add([](std::int64_t number) { return std::has_single_bit(static_cast<std::uint64_t>(number)); })) {
        add([](std::int64_t number) { return std::countr_zero(static_cast<std::uint64_t>(number)); });
      }
    } else if (ordered(gene) || gene.values.size() <= 2 || gene.values.size() > most_categories) {
      add([](std::int64_t number) { return std::asinh(static_cast<double>(number)); });
    } else {
      for (const auto& category : gene.values)
        add([&](std::int64_t number) { return number == category.number; });
    }
  }
  logarithms.resize(std::min(logarithms.size(), most_paired));
  for (std::size_t i = 0; i < logarithms.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      pairs_.push_back({logarithms[i], logarithms[j], 1});
      pairs_.push_back({logarithms[i], logarithms[j], -1});
    }
  }
}

void Features::append(const Point& point, std::vector<float>& row) const {
  const std::size_t start = row.size();
  for (const auto& column : columns_) row.push_back(column.of_value[point[column.gene]]);
  for (const auto& pair : pairs_)
    row.push_back(row[start + pair.first] + pair.sign * row[start + pair.second]);
}

}  // namespace warpsmith
