// The Pareto front of time against error. Differences within noise are ties.
#pragma once

#include <limits>
#include <vector>

namespace warpsmith {

inline constexpr double no_error_limit = std::numeric_limits<double>::infinity();

struct Performance {
  /// In any unit. Infinite for a variant that failed.
  double time = std::numeric_limits<double>::infinity();
  double error = 0;

  [[nodiscard]] bool ok() const { return time < std::numeric_limits<double>::infinity(); }
};

/// Positions of the points on the front, fastest first. No tie reaches across `max_error`.
std::vector<std::size_t> pareto_front(const std::vector<Performance>& points,
                                      double max_error = no_error_limit);

/// The front while it grows, with no ties in time.
class Frontier {
 public:
  explicit Frontier(double max_error = no_error_limit) : max_error_(max_error) {}

  /// Returns its regret before it was added: below 1 if it moved the front.
  double add(const Performance& point);
  /// Its time over that of the fastest point that is about as accurate. 1 everywhere on the front, so that
  /// selection by regret keeps the whole front alive.
  [[nodiscard]] double regret(const Performance& point) const;
  [[nodiscard]] const std::vector<Performance>& points() const { return points_; }
  [[nodiscard]] double max_error() const { return max_error_; }

 private:
  double max_error_;
  std::vector<Performance> points_;
};

}  // namespace warpsmith
