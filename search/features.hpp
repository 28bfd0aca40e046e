// A point as numbers for a model, with what tends to matter on a GPU spelt out: powers of two, whole warps,
// and the products and ratios of sizes (threads in a block, a tile's area, work for each thread).
#pragma once

#include "dsl/space.hpp"

namespace warpsmith {

class Features {
 public:
  explicit Features(const Space& space);

  [[nodiscard]] std::size_t count() const { return columns_.size() + pairs_.size(); }
  /// The first so many depend on one gene each.
  [[nodiscard]] std::size_t simple_count() const { return columns_.size(); }
  void append(const Point& point, std::vector<float>& row) const;

 private:
  struct Column {
    std::size_t gene;
    std::vector<float> of_value;
  };
  struct Pair {
    std::size_t first;
    std::size_t second;
    float sign;
  };
  std::vector<Column> columns_;
  /// Sums and differences of columns that hold logarithms.
  std::vector<Pair> pairs_;
};

}  // namespace warpsmith
