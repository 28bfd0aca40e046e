// What can be concluded from noisy times: when to stop sampling, and by how much one kernel beats another.
#pragma once

#include <vector>

namespace warpsmith {

double median(std::vector<double> values);

/// Racing: whether a candidate has been sampled enough, given the time to beat (0 if there is none yet).
bool race_is_decided(const std::vector<double>& samples_us, double best_us);

/// A ratio, with its 95% interval.
struct Ratio {
  double value = 1;
  double low = 1;
  double high = 1;

  [[nodiscard]] bool measurable() const { return low > 1 || high < 1; }
};

/// How many times faster the candidate is, from samples that were taken in pairs. The value is the median of
/// the pairs' ratios, and the interval the sign test's, which assumes nothing about the noise. It needs six
/// pairs.
Ratio speedup(const std::vector<double>& baseline_us, const std::vector<double>& candidate_us);

}  // namespace warpsmith
