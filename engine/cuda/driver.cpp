#include "engine/cuda/driver.hpp"

#include <fmt/format.h>

#include "engine/device.hpp"

namespace warpsmith {

const SharedLibrary& cuda::driver() {
  try {
    static const SharedLibrary library({"libcuda.so.1"}, {"", "/usr/local/nvidia/lib64", "/usr/lib/wsl/lib"});
    return library;
  } catch (const MachineError&) {
    throw MachineError("no GPU: the NVIDIA driver (libcuda.so.1) is not installed");
  }
}

void cuda::check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const char* text = nullptr;
  CUDA_UNCHECKED(cuGetErrorString)(result, &text);
  const std::string cause =
      fmt::format("{} (CUDA error {})", text != nullptr ? text : "unknown", static_cast<int>(result));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory(cause);
  throw DeviceFault(cause);
}

DeviceInfo describe_gpu(int ordinal) {
  int count = 0;
  try {
    CUDA_CALL(cuInit, 0);
    CUDA_CALL(cuDeviceGetCount, &count);
  } catch (const DeviceFault& fault) {
    throw MachineError(fmt::format("no GPU: {}", fault.what()));
  }
  if (ordinal >= count) throw MachineError(fmt::format("no GPU {}: this machine has {}", ordinal, count));
  CUdevice device = 0;
  CUDA_CALL(cuDeviceGet, &device, ordinal);
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    CUDA_CALL(cuDeviceGetAttribute, &value, which, device);
    return value;
  };
  std::array<char, 256> name{};
  std::size_t memory = 0;
  int version = 0;
  CUDA_CALL(cuDeviceGetName, name.data(), static_cast<int>(name.size()), device);
  CUDA_CALL(cuDeviceTotalMem, &memory, device);
  CUDA_CALL(cuDriverGetVersion, &version);
  return {
      .ordinal = ordinal,
      .name = name.data(),
      .driver = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10),
      .target = {attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
                     attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                 attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                 attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)},
      .memory_bytes = static_cast<std::int64_t>(memory),
      .l2_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
      .cuda_major = version / 1000,
  };
}

}  // namespace warpsmith
