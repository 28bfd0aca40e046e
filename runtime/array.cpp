#include "runtime/array.hpp"

#include <fmt/format.h>

#include <limits>

namespace warpsmith {

std::vector<std::int64_t> Array::extents_at(const Shape& shape) const {
  std::vector<std::int64_t> values;
  auto bytes = static_cast<double>(info(type).bytes);
  for (const auto& extent : extents) {
    const std::int64_t value = extent.at(shape).value_or(0);
    if (value < 1 || value > std::numeric_limits<std::int32_t>::max()) {
      fail(where, fmt::format("an extent of '{}' is not from 1 to 2^31 - 1 at {}", name, describe(shape)));
    }
    bytes *= static_cast<double>(value);
    values.push_back(value);
  }
  if (bytes >= 0x1p40) {
    fail(where, fmt::format("'{}' does not fit in memory at {}: it takes {:.0f} GiB", name, describe(shape),
                            bytes / 0x1p30));
  }
  return values;
}

std::int64_t Array::elements_at(const Shape& shape) const {
  std::int64_t count = 1;
  for (const auto extent : extents_at(shape)) count *= extent;
  return count;
}

}  // namespace warpsmith
