// The least time that a device could take for an operator at a shape. Efficiency is this over the measured
// time.
#pragma once

#include <array>

#include "base/outcome.hpp"
#include "base/setting.hpp"
#include "dsl/operator.hpp"

namespace warpsmith {

/// Measured on the device itself. All zero on the emulator.
struct Ceilings {
  /// Bytes a second, counting both those read and those written.
  double copy_bandwidth = 0;
  double read_bandwidth = 0;
  /// Flops a second, by `Unit`.
  std::array<double, 5> flops{};
  double l2_bytes = 0;
  /// The time of a kernel that does nothing.
  double launch_us = 0;
};

struct Floor {
  double time_us = 0;
  Bound bound = Bound::none;

  [[nodiscard]] double efficiency(double measured_us) const {
    return measured_us > 0 ? time_us / measured_us : 0;
  }
};

struct Traffic {
  double read = 0;
  double written = 0;
};

/// The bytes that the operator must move: each input once, each output once.
Traffic traffic_of(const Operator& op, const Shape& shape);

Roofline roofline_of(const Operator& op, const Shape& shape, const Ceilings& ceilings);
/// `moving_us` is the time of a kernel that only reads and writes the operator's traffic.
Floor floor_of(const Operator& op, const Shape& shape, const Ceilings& ceilings, double moving_us);

}  // namespace warpsmith
