#include "base/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace warpsmith {

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

bool race_is_decided(const std::vector<double>& samples_us, double best_us) {
  if (samples_us.empty()) return false;
  constexpr double enough_us = 100'000;
  const std::size_t count = samples_us.size();
  // Noise only ever adds time, so the fastest sample gives a candidate the benefit of the doubt.
  const double behind = best_us > 0 ? std::ranges::min(samples_us) / best_us : 1;
  if (std::reduce(samples_us.begin(), samples_us.end()) > enough_us && (behind > 2 || count >= 3))
    return true;
  if (behind > 1.15) return count >= 2;
  return count >= (behind > 1.03 ? 4 : 11);
}

Ratio speedup(const std::vector<double>& baseline_us, const std::vector<double>& candidate_us) {
  std::vector<double> ratios(std::min(baseline_us.size(), candidate_us.size()));
  if (ratios.empty()) return {};
  for (std::size_t i = 0; i < ratios.size(); ++i) ratios[i] = baseline_us[i] / candidate_us[i];
  std::ranges::sort(ratios);
  // The most ratios that can be dropped from each end while the binomial tail stays within 2.5%.
  const auto count = static_cast<double>(ratios.size());
  double term = std::pow(0.5, count);
  double tail = term;
  std::size_t dropped = 0;
  for (;; ++dropped) {
    term *= (count - static_cast<double>(dropped)) / static_cast<double>(dropped + 1);
    tail += term;
    if (tail > 0.025 || 2 * dropped + 2 >= ratios.size()) break;
  }
  return {median(ratios), ratios[dropped], ratios[ratios.size() - 1 - dropped]};
}

}  // namespace warpsmith
