#include "engine/emulator/tensor_map.hpp"

#include <algorithm>
#include <cstring>

namespace warpsmith::emulation {

TensorMap encode_tensor_map(const launcher::Map& declared, const launcher::Placed& array, Type type) {
  const auto& box = declared.box;
  const std::int64_t swizzle = declared.swizzle;
  const std::int64_t element = info(type).bytes;
  const std::int64_t row = box.back() * element;
  const bool swizzles = swizzle == 32 || swizzle == 64 || swizzle == 128;
  const auto misaligned = [&](std::int64_t stride) { return stride * element % 16 != 0; };
  if (array.rank > most_axes || array.address % 16 != 0 ||
      std::ranges::any_of(std::span(array.strides).first(array.rank - 1), misaligned) || row % 16 != 0 ||
      std::ranges::max(box) > 256 || (swizzle != 0 && (!swizzles || row > swizzle))) {
    throw DeviceFault(
        "the driver would refuse a TMA descriptor: rows must be multiples of 16 bytes, box extents at most "
        "256, and a box's row no wider than its swizzle of 32, 64 or 128 bytes");
  }
  if (row < swizzle) {
    throw DeviceFault("compiles, but only a GPU can run it: a TMA box is narrower than its swizzle",
                      Status::skipped);
  }
  TensorLayout layout{reinterpret_cast<unsigned char*>(array.address), static_cast<unsigned>(array.rank),
                      static_cast<unsigned>(element), static_cast<unsigned>(swizzle)};
  for (std::size_t axis = 0; axis < array.rank; ++axis) {
    layout.extents[axis] = static_cast<unsigned>(array.extents[array.rank - 1 - axis]);
    layout.strides[axis] = array.strides[array.rank - 1 - axis] * element;
  }
  std::ranges::reverse_copy(box, layout.box.begin());
  TensorMap map;
  static_assert(sizeof layout <= sizeof map.opaque);
  std::memcpy(map.opaque.data(), &layout, sizeof layout);
  return map;
}

}  // namespace warpsmith::emulation
