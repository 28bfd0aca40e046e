// An array in device memory between two guard zones, in which a write beyond its ends lands.
#pragma once

#include "engine/device.hpp"

namespace warpsmith {

struct GuardedArray {
  GuardedArray(Device& device, const Array& array, const Shape& shape);

  [[nodiscard]] Address address() const { return buffer.address + guard_bytes; }
  /// "y[31, 7]"
  [[nodiscard]] std::string element_name(std::uint64_t index) const;

  /// How many neighbours an error is measured against.
  [[nodiscard]] std::uint64_t typical_row() const;

  std::string name;
  Type type;
  std::vector<std::int64_t> extents;
  std::uint64_t count;
  std::size_t bytes;
  std::size_t guard_bytes;
  Buffer buffer;
};

}  // namespace warpsmith
