#include "engine/judge/run_on_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/files.hpp"
#include "engine/judge/loaded_variant.hpp"

namespace warpsmith {

void run_on_files(Harness& harness, const RunOnFiles& request) {
  Device& device = harness.device();
  LoadedVariant variant(device, request.candidate);
  const Testbed testbed(harness, request.op, variant, request.shape);
  const Contestant contestant = variant.enter(testbed);
  const auto file_of = [&](const Tensor& tensor) {
    return fs::path(request.folder) / (tensor.name + ".bin");
  };

  for (const auto& tensor : request.op.tensors) {
    if (!tensor.read()) continue;
    const GuardedArray& array = testbed.array(tensor.name);
    std::error_code missing;
    const auto size = fs::file_size(file_of(tensor), missing);
    const auto bytes = size == array.bytes ? read_bytes(file_of(tensor)) : std::nullopt;
    if (!bytes) {
      fail({}, fmt::format(
                   "{} must hold {}[{}] in {}, which is {} bytes; {}", file_of(tensor).string(), tensor.name,
                   fmt::join(array.extents, ", "), info(array.type).name, array.bytes,
                   size == array.bytes || missing ? "it cannot be read" : fmt::format("it has {}", size)));
    }
    device.write(array.address(), bytes->data(), array.bytes);
  }

  const Watchdog::Watch watch(
      harness.watchdog(), request.timeout_seconds,
      Fault{Status::timeout, fmt::format("still running after {:.3g} s", request.timeout_seconds)});
  contestant.stage();
  device.disturb(static_cast<std::uint8_t>(Poison::nan), 0);
  contestant.launch();

  for (const auto& tensor : request.op.tensors) {
    if (!tensor.written()) continue;
    const GuardedArray& array = testbed.array(tensor.name);
    std::string bytes(array.bytes, '\0');
    device.read(bytes.data(), array.address(), array.bytes);
    write_bytes(file_of(tensor), bytes);
  }
}

}  // namespace warpsmith
