// The emulator's form of a TMA descriptor, and of a copy that uses one.
#pragma once

#include <array>

#include "engine/device.hpp"

namespace warpsmith::emulation {

inline constexpr unsigned most_axes = 5;

/// Axes count from the innermost. Those beyond the rank have one element.
struct TensorLayout {
  unsigned char* first = nullptr;
  unsigned rank = 0;
  unsigned element_bytes = 0;
  /// In bytes.
  unsigned swizzle = 0;
  std::array<unsigned, most_axes> extents{1, 1, 1, 1, 1};
  std::array<unsigned, most_axes> box{1, 1, 1, 1, 1};
  /// In bytes.
  std::array<std::int64_t, most_axes> strides{};

  [[nodiscard]] unsigned row_bytes() const { return box[0] * element_bytes; }
  [[nodiscard]] unsigned box_bytes() const { return row_bytes() * box[1] * box[2] * box[3] * box[4]; }
};

/// A box on its way between a tensor and a shared address.
struct Transfer {
  TensorLayout tensor;
  std::array<int, most_axes> corner{};
  unsigned shared = 0;
};

/// A TensorMap that holds a TensorLayout. Throws DeviceFault for what the driver would refuse.
TensorMap encode_tensor_map(const launcher::Map& declared, const launcher::Placed& array, Type type);

}  // namespace warpsmith::emulation
