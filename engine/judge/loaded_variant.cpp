#include "engine/judge/loaded_variant.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace warpsmith {
namespace {

// The launcher's way to a device of the judge's.
struct DeviceQueue final : launcher::Queue {
  DeviceQueue(Device& on, const LoadedVariant& loaded, launcher::Kernel lowered)
      : device(on), variant(loaded), kernel(std::move(lowered)) {}

  TensorMap encode(const launcher::Map& map, const launcher::Placed& placed) override {
    return device.tensor_map(map, placed, arrays[map.array].type);
  }

  void clear(const launcher::Placed& array) override { device.fill(array.address, 0, array.bytes); }

  void fill_constant(std::size_t constant, const launcher::Placed& values) override {
    // The compiler drops an array that a variant does not use.
    if (const auto memory = variant.module().constant(kernel.constants[constant].symbol))
      device.copy(memory->address, values.address, std::min(memory->bytes, values.bytes));
  }

  void launch(std::size_t launch, const Geometry& geometry, std::vector<void*>& arguments) override {
    variant.module().launch(kernel.launches[launch].entry, geometry, arguments);
  }

  Device& device;
  const LoadedVariant& variant;
  launcher::Kernel kernel;
  std::vector<GuardedArray> arrays;
};

}  // namespace

LoadedVariant::LoadedVariant(Device& device, const Candidate& candidate)
    : device_(device), candidate_(candidate), module_(device.load(candidate.image)) {}

void LoadedVariant::forget() {
  if (module_->has_state()) module_ = device_.load(candidate_.image);
}

Contestant LoadedVariant::enter(const Testbed& testbed) {
  const Shape& shape = testbed.shape();
  const Signature signature = testbed.op().signature();
  const auto queue =
      std::make_shared<DeviceQueue>(device_, *this, lowered(plan(), signature, device_.info().target));
  const auto binding = std::make_shared<launcher::Binding>();
  if (const auto obstacle = binding->bind(queue->kernel, signature.values_at(shape)))
    throw DeviceFault(
        fmt::format("cannot be launched at {}: {}", describe(shape), obstacle->text(queue->kernel)));

  Contestant contestant{.launch = [queue, binding] { binding->launch(*queue); },
                        .stage = [queue, binding] { binding->stage(*queue); },
                        .overlaps = plan().overlaps()};
  for (const auto& scratch : plan().scratch) contestant.scratch.emplace_back(device_, scratch, shape);
  queue->arrays = testbed.arrays();
  queue->arrays.insert(queue->arrays.end(), contestant.scratch.begin(), contestant.scratch.end());
  for (std::size_t i = 0; i < queue->arrays.size(); ++i)
    binding->arrays()[i].address = queue->arrays[i].address();
  binding->attach(*queue);
  return contestant;
}

}  // namespace warpsmith
