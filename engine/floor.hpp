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
  /// Flops a second, by `Unit`. A GPU that lacks a unit has the rate of the one that would do its work.
  std::array<double, enum_names(Unit{}).size()> flops{};
  double l2_bytes = 0;
};

struct Floor {
  double time_us = 0;
  Bound bound = Bound::none;
};

struct Traffic {
  double read = 0;
  double written = 0;
};

/// Measured for one operator and shape, in the way that its kernels are timed.
struct Probes {
  /// Of a kernel that reads and writes 4 KiB on each SM, and of one that only reads and writes the operator's
  /// traffic.
  double launch_us = 0;
  double moving_us = 0;
  /// Flops a second under the power limit, or 0 if that limit plays no part.
  double sustained_flops = 0;
};

/// The bytes that the operator must move: each input once and each output once, or the parts of them
/// that it declares.
Traffic traffic_of(const Operator& op, const Shape& shape);

Roofline roofline_of(const Operator& op, const Shape& shape, const Ceilings& ceilings);
Floor floor_of(const Operator& op, const Shape& shape, const Ceilings& ceilings, const Probes& probes);

/// The timing for a job that asks for none: a graph if the work is so small that a single call's time would
/// be mostly the cost of starting it, or if the operator is meant to run in a chain.
Timing usual_timing(const Operator& op, const Shape& shape);

}  // namespace warpsmith
