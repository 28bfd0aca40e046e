// Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006): a regression model that is quick to fit,
// needs no scaling, and whose trees disagree where it knows little.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace warpsmith {

/// Calls `work` with 0 to count - 1, on TBB's threads.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work);

struct TrainingSet {
  std::size_t width = 0;
  /// The first so many columns are drawn as often as all the rest together.
  std::size_t favoured = 0;
  /// Row after row.
  std::vector<float> rows;
  std::vector<float> targets;
};

struct Prediction {
  double mean = 0;
  double deviation = 0;
};

class Forest {
 public:
  /// Trees grow in parallel, each from its own seed, so the result does not depend on the number of threads.
  Forest(const TrainingSet& data, std::size_t trees, std::uint64_t seed);

  [[nodiscard]] Prediction predict(std::span<const float> row) const;

 private:
  class Grower;
  struct Node {
    /// A leaf's prediction, or the value below which rows go to the next node.
    float value = 0;
    std::uint32_t column = 0;
    /// 0 in a leaf.
    std::uint32_t right = 0;
  };
  std::vector<std::vector<Node>> trees_;
};

}  // namespace warpsmith
