#include "engine/judge/loaded_variant.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace warpsmith {
namespace {

struct Arguments {
  /// And a plain kernel's scalars, each in the low bytes of one.
  std::vector<Address> pointers;
  std::vector<TensorMap> maps;
  std::vector<int> scalars;
  std::vector<void*> all;
};

Geometry geometry_at(const Launch& launch, const Shape& shape) {
  Geometry geometry{.shared_bytes = static_cast<unsigned>(launch.shared_bytes)};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    geometry.grid[axis] = static_cast<unsigned>(launch.grid[axis].at(shape).value_or(0));
    geometry.block[axis] = static_cast<unsigned>(launch.block[axis].at(shape).value_or(0));
    geometry.cluster[axis] = static_cast<unsigned>(launch.cluster[axis]);
  }
  return geometry;
}

}  // namespace

LoadedVariant::LoadedVariant(Device& device, const Candidate& candidate)
    : device_(device), candidate_(candidate), module_(device.load(candidate.image)) {}

void LoadedVariant::forget() {
  if (module_->has_state()) module_ = device_.load(candidate_.image);
}

Contestant LoadedVariant::enter(const Testbed& testbed) {
  const Shape& shape = testbed.shape();
  if (const auto obstacle = plan().obstacle(shape, device_.info().target)) {
    throw DeviceFault(fmt::format("cannot be launched at {}: {}", describe(shape), *obstacle));
  }
  Contestant contestant;
  std::vector<std::pair<Address, std::size_t>> zeroed;
  for (const auto& scratch : plan().scratch) {
    const GuardedArray& array = contestant.scratch.emplace_back(device_, scratch, shape);
    if (scratch.zeroed) zeroed.emplace_back(array.address(), array.bytes);
  }

  std::vector<GuardedArray> arrays = testbed.arrays();
  arrays.insert(arrays.end(), contestant.scratch.begin(), contestant.scratch.end());
  const auto arguments = std::make_shared<Arguments>();
  for (const auto& argument : plan().arguments)
    arguments->pointers.push_back(argument.tensor.empty() ? argument.bits(shape)
                                                          : testbed.array(argument.tensor).address());
  if (plan().arguments.empty()) {
    for (const auto& array : arrays) arguments->pointers.push_back(array.address());
  }
  for (const auto& map : plan().maps) {
    const GuardedArray& array = *std::ranges::find(arrays, map.tensor, &GuardedArray::name);
    arguments->maps.push_back(
        device_.tensor_map(array.address(), array.type, array.extents, map.box, map.swizzle, map.promotion));
  }
  for (const auto& scalar : plan().scalars)
    arguments->scalars.push_back(static_cast<int>(scalar.at(shape).value_or(0)));
  for (auto& pointer : arguments->pointers) arguments->all.push_back(&pointer);
  for (auto& map : arguments->maps) arguments->all.push_back(&map);
  for (auto& scalar : arguments->scalars) arguments->all.push_back(&scalar);

  std::vector<std::pair<std::string, Geometry>> launches;
  for (const auto& launch : plan().launches) {
    if (launch.when.at(shape).value_or(1) != 0)
      launches.emplace_back(launch.entry, geometry_at(launch, shape));
  }
  contestant.launch = [this, arguments, launches, zeroed] {
    for (const auto& [address, bytes] : zeroed) device_.fill(address, 0, bytes);
    for (const auto& [entry, geometry] : launches) module_->launch(entry, geometry, arguments->all);
  };
  contestant.stage = [this, arrays] {
    for (const auto& [tensor, symbol] : plan().constants) {
      const GuardedArray& values = *std::ranges::find(arrays, tensor, &GuardedArray::name);
      // The compiler drops an array that a variant does not use.
      if (const auto memory = module_->constant(symbol))
        device_.copy(memory->address, values.address(), std::min(memory->bytes, values.bytes));
    }
  };
  return contestant;
}

}  // namespace warpsmith
