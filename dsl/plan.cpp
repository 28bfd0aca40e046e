#include "dsl/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace warpsmith {
namespace {

constexpr std::int64_t max_int = std::numeric_limits<std::int32_t>::max();

std::optional<std::string> launch_obstacle(const Launch& launch, const Shape& shape, const Target& target) {
  constexpr std::array<std::int64_t, 3> max_grid{max_int, 65535, 65535};
  constexpr std::array<std::int64_t, 3> max_block{1024, 1024, 64};
  std::int64_t threads = 1;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::int64_t grid = launch.grid[axis].at(shape).value_or(0);
    const std::int64_t block = launch.block[axis].at(shape).value_or(0);
    const std::int64_t cluster = launch.cluster[axis];
    const char name = "xyz"[axis];
    if (grid < 1 || grid > max_grid[axis])
      return fmt::format("grid.{} is {}; it must be from 1 to {}", name, grid, max_grid[axis]);
    if (block < 1 || block > max_block[axis])
      return fmt::format("block.{} is {}; it must be from 1 to {}", name, block, max_block[axis]);
    if (cluster < 1 || grid % cluster != 0)
      return fmt::format("cluster.{} is {}, which does not divide the grid's {}", name, cluster, grid);
    threads *= block;
  }
  if (threads > max_block[0])
    return fmt::format("a block has {} threads; the limit is {}", threads, max_block[0]);
  if (launch.shared_bytes > target.shared_limit) {
    return fmt::format("a block needs {} bytes of shared memory; the limit is {}", launch.shared_bytes,
                       target.shared_limit);
  }
  return std::nullopt;
}

}  // namespace

bool Plan::admits(const Shape& shape) const {
  return std::ranges::all_of(requirements,
                             [&](const Expr& requirement) { return requirement.at(shape).value_or(0) != 0; });
}

std::optional<std::string> Plan::obstacle(const Shape& shape, const Target& target) const {
  for (const auto& scalar : scalars) {
    const auto value = scalar.at(shape);
    if (!value || *value > max_int || *value < -max_int)
      return fmt::format("{} has no 32-bit value", scalar.text());
  }
  for (const auto& array : scratch) {
    try {
      static_cast<void>(array.extents_at(shape));
    } catch (const InputError&) {
      return fmt::format("scratch '{}' is empty or too large", array.name);
    }
  }
  for (const auto& launch : launches) {
    if (launch.when.at(shape).value_or(1) == 0) continue;
    if (auto obstacle = launch_obstacle(launch, shape, target)) return obstacle;
  }
  return std::nullopt;
}

}  // namespace warpsmith
