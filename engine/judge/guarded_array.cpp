#include "engine/judge/guarded_array.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace warpsmith {
namespace {

// An overrun of a few rows must still land in the guard. The size is a multiple of 1 KiB, to keep the tensor
// aligned.
std::size_t guard_size(std::int64_t row_bytes) {
  constexpr std::int64_t kib = 1024;
  return static_cast<std::size_t>(std::clamp((8 * row_bytes / kib + 1) * kib, 64 * kib, 4096 * kib));
}

}  // namespace

GuardedArray::GuardedArray(Device& device, const Array& array, const Shape& shape)
    : name(array.name),
      type(array.type),
      extents(array.extents_at(shape)),
      count(static_cast<std::uint64_t>(array.elements_at(shape))),
      bytes(static_cast<std::size_t>(array.bytes_at(shape))),
      guard_bytes(guard_size(extents.back() * info(type).bytes)),
      buffer(device.allocate(bytes + 2 * guard_bytes)) {}

std::string GuardedArray::element_name(std::uint64_t index) const {
  std::vector<std::string> parts(extents.size());
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    parts[axis] = std::to_string(index % static_cast<std::uint64_t>(extents[axis]));
    index /= static_cast<std::uint64_t>(extents[axis]);
  }
  return fmt::format("{}[{}]", name, join(parts, ", "));
}

// A row of a few elements has no typical size: they may all be near zero by chance. Such rows are taken
// together.
std::uint64_t GuardedArray::typical_row() const {
  constexpr std::int64_t shortest = 8;
  // One warp sums a row, so a flat array is taken in pieces.
  constexpr std::int64_t longest_piece = 1 << 16;
  const std::int64_t row = extents.size() == 1 ? std::min(extents[0], longest_piece) : extents.back();
  return static_cast<std::uint64_t>(row < shortest ? row * 4 * shortest : row);
}

}  // namespace warpsmith
