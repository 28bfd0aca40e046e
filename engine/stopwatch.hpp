// Takes one sample of a call's time, by either method. In a graph the call is made several times, each leg on
// buffers of its own, so that none finds its inputs in L2.
#pragma once

#include "base/setting.hpp"
#include "engine/device.hpp"

namespace warpsmith {

class Stopwatch {
 public:
  /// The memory that the legs may take together, unless two take more.
  static constexpr double most_bytes = 0x1p29;
  /// How long a sample under load keeps the GPU busy first: so many calls, but no longer than this.
  static constexpr double load_calls = 1000;
  static constexpr double most_load_us = 60e3;

  /// The tensors of one call take `bytes`.
  Stopwatch(Device& device, Timing timing, double bytes);

  /// It falls once a call turns out to be slow.
  [[nodiscard]] std::size_t legs() const { return legs_; }

  /// Microseconds for one call. `set_scene` is queued just before the timed calls. With `under_load`, a graph
  /// runs again and again before that, so that the GPU is at its power limit if the call can take it there.
  double sample(
      const std::function<void(std::size_t leg)>& call, bool under_load,
      const std::function<void()>& set_scene = [] {});

 private:
  Device* device_;
  Timing timing_;
  std::size_t legs_ = 1;
  double last_us_ = 0;
};

}  // namespace warpsmith
