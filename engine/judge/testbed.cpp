#include "engine/judge/testbed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/judge/inspection.hpp"
#include "engine/judge/loaded_variant.hpp"
#include "engine/stopwatch.hpp"

namespace warpsmith {

Sampling sampling_for(const Operator& op, const Shape& shape, const DeviceInfo& device) {
  double bytes = 0;
  for (const auto& tensor : op.tensors) {
    if (tensor.role == Role::temp) bytes += static_cast<double>(tensor.bytes_at(shape));
  }
  return bytes > static_cast<double>(device.memory_bytes) / 2 ? Sampling::temps_too : Sampling::none;
}

std::size_t reference_bytes(const Operator& op, const Tensor& tensor, const Shape& shape, Sampling sampling) {
  std::int64_t elements = tensor.elements_at(shape);
  if (const int axis = op.sampled_axis(tensor);
      axis >= 0 && tensor.role == Role::temp && sampling == Sampling::temps_too) {
    const abi::Sample sample{static_cast<int>(tensor.extents_at(shape)[static_cast<std::size_t>(axis)])};
    elements = elements / sample.extent * sample.slots();
  }
  return static_cast<std::size_t>(elements) * sizeof(double);
}

double judge_bytes(const Operator& op, const Shape& shape, const DeviceInfo& device) {
  double bytes = 0;
  for (const auto& tensor : op.tensors) {
    const auto own = static_cast<double>(tensor.bytes_at(shape));
    if (tensor.role == Role::temp) {
      bytes += static_cast<double>(reference_bytes(op, tensor, shape, sampling_for(op, shape, device)));
      continue;
    }
    // The tensor itself, and the inputs and doubles of two standing cases and one passing one.
    bytes += own + (tensor.read() ? 3 * own : 0) +
             (tensor.role == Role::in ? 0 : 3 * 8 * static_cast<double>(tensor.elements_at(shape)));
  }
  return bytes;
}

double share_of_kept_memory(const Operator& op, const Shape& shape, Timing timing, const DeviceInfo& device) {
  const double legs = timing == Timing::graph ? Stopwatch::most_bytes : 0;
  return 3 * (judge_bytes(op, shape, device) + legs) / static_cast<double>(device.memory_bytes);
}

Testbed::Testbed(Harness& harness, const Operator& op, LoadedVariant& references, Shape shape)
    : harness_(harness), op_(op), references_(references), shape_(std::move(shape)) {
  for (const auto& tensor : op.tensors) {
    if (tensor.role != Role::temp) arrays_.emplace_back(harness.device(), tensor, shape_);
  }
}

bool Testbed::has_oracle() const { return !references_.plan().launches.empty(); }

const GuardedArray& Testbed::array(const std::string& name) const {
  return *std::ranges::find(arrays_, name, &GuardedArray::name);
}

Trial Testbed::run(const Contestant& contestant, const Case& given, Poison poison, double timeout_seconds,
                   const std::function<double()>& timer) {
  const bool late = contestant.overlaps && !timer && poison != Poison::leftovers;
  const std::string scene = fmt::format(", on {} inputs at {}{}", given.inputs.name, describe(shape_),
                                        late ? ", behind a launch that writes late" : "");
  const Watchdog::Watch watch(
      harness_.watchdog(), timeout_seconds,
      Fault{Status::timeout, fmt::format("still running after {:.3g} s{}", timeout_seconds, scene)});
  try {
    double time_us = 0;
    if (timer) {
      time_us = timer();
    } else {
      set_scene(contestant, given, poison);
      if (late) write_late(contestant, given, poison);
      contestant.launch();
    }
    Trial trial = inspect(*this, contestant, given, poison);
    trial.time_us = time_us;
    if (!trial.fault.empty()) trial.fault += scene;
    return trial;
  } catch (const DeviceFault& fault) {
    throw DeviceFault(fault.what() + scene, fault.status);
  }
}

// An early read then finds poison, and an early write is lost under it.
void Testbed::write_late(const Contestant& contestant, const Case& given, Poison poison) {
  Device& device = harness_.device();
  const auto pattern = static_cast<std::uint8_t>(poison);
  std::vector<LateWrite> writes;
  for (std::size_t i = 0; i < op_.tensors.size(); ++i) {
    const Tensor& tensor = op_.tensors[i];
    if (tensor.role == Role::temp || tensor.settled) continue;
    const GuardedArray& target = array(tensor.name);
    device.fill(target.address(), pattern, target.bytes);
    writes.push_back(
        {tensor.name, target.address(), tensor.read() ? given.values[i].address : 0, target.bytes});
  }
  for (const auto& scratch : contestant.scratch)
    writes.push_back({scratch.name, scratch.address(), 0, scratch.bytes});
  device.write_late(writes, pattern);
}

std::uint8_t Testbed::guard_of(const GuardedArray& array, Poison poison) const {
  const auto tensor = std::ranges::find(op_.tensors, array.name, &Tensor::name);
  const bool scratch = tensor == op_.tensors.end() || tensor->role == Role::temp;
  return static_cast<std::uint8_t>(static_cast<int>(poison) -
                                   (scratch ? 2 : static_cast<int>(tensor->written())));
}

void Testbed::set_scene(const Contestant& contestant, const Case& given, Poison poison) {
  Device& device = harness_.device();
  const auto pattern = static_cast<std::uint8_t>(poison);
  const auto poison_around = [&](const GuardedArray& array, bool inside) {
    device.fill(array.buffer.address, guard_of(array, poison), array.guard_bytes);
    if (inside) device.fill(array.address(), pattern, array.bytes);
    device.fill(array.address() + array.bytes, guard_of(array, poison), array.guard_bytes);
  };
  for (std::size_t i = 0; i < op_.tensors.size(); ++i) {
    const Tensor& tensor = op_.tensors[i];
    if (tensor.role == Role::temp) continue;
    const GuardedArray& target = array(tensor.name);
    poison_around(target, !tensor.read() && poison != Poison::leftovers);
    if (tensor.read()) device.copy(target.address(), given.values[i].address, target.bytes);
  }
  for (const auto& scratch : contestant.scratch) poison_around(scratch, poison != Poison::leftovers);
  if (contestant.stage) contestant.stage();
  device.disturb(pattern, harness_.next_round());
}

}  // namespace warpsmith
