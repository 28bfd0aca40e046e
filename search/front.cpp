#include "search/front.hpp"

#include <algorithm>
#include <numeric>

#include "base/outcome.hpp"

namespace warpsmith {
namespace {

bool about_as_accurate(double error, double other, double max_error) {
  return error <= other * error_tie && (error <= max_error || other > max_error);
}

}  // namespace

std::vector<std::size_t> pareto_front(const std::vector<Performance>& points, double max_error) {
  std::vector<std::size_t> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](std::size_t i) { return std::pair(points[i].time, points[i].error); });
  std::vector<std::size_t> front;
  for (const auto i : order) {
    const Performance& point = points[i];
    if (!point.ok() ||
        (!front.empty() && about_as_accurate(points[front.back()].error, point.error, max_error)))
      continue;
    while (!front.empty() && point.time <= points[front.back()].time * time_tie) front.pop_back();
    front.push_back(i);
  }
  return front;
}

double Frontier::regret(const Performance& point) const {
  if (!point.ok()) return point.time;
  double best = std::numeric_limits<double>::infinity();
  for (const auto& rival : points_) {
    if (about_as_accurate(rival.error, point.error, max_error_)) best = std::min(best, rival.time);
  }
  return point.time / best;
}

double Frontier::add(const Performance& point) {
  const double before = regret(point);
  if (before < 1) {
    std::erase_if(points_,
                  [&](const Performance& old) { return old.time >= point.time && old.error >= point.error; });
    points_.push_back(point);
  }
  return before;
}

}  // namespace warpsmith
