#include "engine/stopwatch.hpp"

#include <algorithm>

namespace warpsmith {

Stopwatch::Stopwatch(Device& device, Timing timing, double bytes) : device_(&device), timing_(timing) {
  constexpr double most_legs = 24;
  if (timing == Timing::graph)
    legs_ = static_cast<std::size_t>(std::clamp(most_bytes / bytes, 2.0, most_legs));
}

double Stopwatch::sample(const std::function<void(std::size_t leg)>& call, bool under_load,
                         const std::function<void()>& set_scene) {
  if (timing_ == Timing::cold) {
    set_scene();
    return device_->time([&] { call(0); });
  }
  const auto legs = static_cast<double>(legs_);
  const auto graph = device_->record([&] {
    for (std::size_t leg = 0; leg < legs_; ++leg) call(leg);
  });
  if (under_load && last_us_ > 0) {
    for (auto replays = static_cast<int>(std::min(load_calls, most_load_us / last_us_) / legs); replays > 0;
         --replays)
      graph();
  }
  set_scene();
  last_us_ = device_->time(graph) / legs;
  // A graph this long hides the cost of starting it.
  constexpr double long_enough_us = 2000;
  legs_ = static_cast<std::size_t>(std::clamp(long_enough_us / last_us_, 2.0, legs));
  return last_us_;
}

}  // namespace warpsmith
