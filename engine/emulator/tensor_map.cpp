#include "engine/emulator/tensor_map.hpp"

#include <algorithm>
#include <cstring>

namespace warpsmith::emulation {

TensorMap encode_tensor_map(Address tensor, Type type, const std::vector<std::int64_t>& extents,
                            const std::vector<std::int64_t>& box, std::int64_t swizzle) {
  const std::int64_t element = info(type).bytes;
  const std::int64_t row = box.back() * element;
  const bool swizzles = swizzle == 32 || swizzle == 64 || swizzle == 128;
  if (extents.size() > most_axes || (extents.size() > 1 && extents.back() * element % 16 != 0) ||
      row % 16 != 0 || std::ranges::max(box) > 256 || (swizzle != 0 && (!swizzles || row > swizzle))) {
    throw DeviceFault(
        "the driver would refuse a TMA descriptor: rows must be multiples of 16 bytes, box extents at most "
        "256, and a box's row no wider than its swizzle of 32, 64 or 128 bytes");
  }
  if (row < swizzle) {
    throw DeviceFault("compiles, but only a GPU can run it: a TMA box is narrower than its swizzle",
                      Status::skipped);
  }
  TensorLayout layout{reinterpret_cast<unsigned char*>(tensor), static_cast<unsigned>(extents.size()),
                      static_cast<unsigned>(element), static_cast<unsigned>(swizzle)};
  std::ranges::reverse_copy(extents, layout.extents.begin());
  std::ranges::reverse_copy(box, layout.box.begin());
  TensorMap map;
  static_assert(sizeof layout <= sizeof map.opaque);
  std::memcpy(map.opaque.data(), &layout, sizeof layout);
  return map;
}

}  // namespace warpsmith::emulation
