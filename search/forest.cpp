#include "search/forest.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.hpp"

namespace warpsmith {

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
  // Isolated, so that a thread that waits here never picks up a pipeline task that blocks on a compiler.
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(std::size_t{0}, count, work); });
}

class Forest::Grower {
 public:
  Grower(const TrainingSet& data, std::uint64_t seed) : data_(data), rng_(seed) {}

  std::vector<Node> grow() && {
    std::vector<std::uint32_t> rows(data_.targets.size());
    std::iota(rows.begin(), rows.end(), 0);
    grow(rows);
    return std::move(nodes_);
  }

 private:
  [[nodiscard]] float cell(std::uint32_t row, std::size_t column) const {
    return data_.rows[row * data_.width + column];
  }

  std::uint32_t draw_column() {
    const bool favoured = data_.favoured == data_.width || rng_.chance(0.5);
    return static_cast<std::uint32_t>(favoured ? rng_.below(data_.favoured)
                                               : data_.favoured + rng_.below(data_.width - data_.favoured));
  }

  // The best of a few random cuts, by the variance that it removes.
  void grow(std::span<std::uint32_t> rows) {
    constexpr int cuts = 8;
    float total = 0;
    for (const auto row : rows) total += data_.targets[row];
    const auto count = static_cast<float>(rows.size());
    const std::size_t self = nodes_.size();
    nodes_.push_back({total / count});
    if (rows.size() < 2 || data_.width == 0) return;

    Node best;
    float best_gain = -1;
    for (int tried = 0, draws = 0; tried < cuts && draws < 4 * cuts; ++draws) {
      const std::uint32_t column = draw_column();
      float low = cell(rows.front(), column);
      float high = low;
      for (const auto row : rows) {
        low = std::min(low, cell(row, column));
        high = std::max(high, cell(row, column));
      }
      const float cut = low + (high - low) * static_cast<float>(rng_.uniform());
      if (cut <= low) continue;
      ++tried;
      float left_total = 0;
      float left = 0;
      for (const auto row : rows) {
        const float goes_left = cell(row, column) < cut ? 1 : 0;
        left += goes_left;
        left_total += goes_left * data_.targets[row];
      }
      const float gain =
          left_total * left_total / left + (total - left_total) * (total - left_total) / (count - left);
      if (left == count || gain <= best_gain) continue;
      best_gain = gain;
      best = {cut, column};
    }
    if (best_gain < 0) return;
    const auto left = static_cast<std::size_t>(
        std::ranges::partition(rows, [&](std::uint32_t row) { return cell(row, best.column) < best.value; })
            .begin() -
        rows.begin());
    grow(rows.first(left));
    best.right = static_cast<std::uint32_t>(nodes_.size());
    nodes_[self] = best;
    grow(rows.subspan(left));
  }

  const TrainingSet& data_;
  Rng rng_;
  std::vector<Node> nodes_;
};

Forest::Forest(const TrainingSet& data, std::size_t trees, std::uint64_t seed) : trees_(trees) {
  in_parallel(trees, [&](std::size_t i) { trees_[i] = Grower(data, seed + i).grow(); });
}

Prediction Forest::predict(std::span<const float> row) const {
  double sum = 0;
  double squares = 0;
  for (const auto& tree : trees_) {
    std::size_t at = 0;
    while (tree[at].right != 0) at = row[tree[at].column] < tree[at].value ? at + 1 : tree[at].right;
    const double value = tree[at].value;
    sum += value;
    squares += value * value;
  }
  const double mean = sum / static_cast<double>(trees_.size());
  return {mean, std::sqrt(std::max(0.0, squares / static_cast<double>(trees_.size()) - mean * mean))};
}

}  // namespace warpsmith
