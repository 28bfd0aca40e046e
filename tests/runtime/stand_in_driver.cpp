// Stands in for libcuda.so.1. It runs nothing, and writes down what it is asked. It is compiled against the
// toolkit's own header, so the launcher's copies of the driver's numbers and structures are held to the real
// ones. STAND_IN_ARCH (75) and STAND_IN_CUDA (12040) make it another card and another driver.
#include <cuda.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <sstream>
#include <string>

namespace {

std::mutex mutex;
std::string journal;
std::atomic<bool> quiet = false;
std::atomic<std::uintptr_t> modules = 0;
std::atomic<CUdeviceptr> allocations = 0;

template <class... Value>
CUresult note(const Value&... values) {
  if (quiet) return CUDA_SUCCESS;
  std::ostringstream line;
  ((line << values << ' '), ...);
  const std::scoped_lock lock(mutex);
  journal += line.str();
  journal.back() = '\n';
  return CUDA_SUCCESS;
}

template <class Target, class Value>
CUresult give(Target* target, Value value) {
  *target = value;
  return CUDA_SUCCESS;
}

template <class Value>
std::string listed(const Value* values, unsigned count) {
  std::string text;
  for (unsigned i = 0; i < count && !quiet; ++i) text += (i > 0 ? "," : "") + std::to_string(values[i]);
  return text;
}

int setting(const char* variable, int otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::atoi(text) : otherwise;
}

std::uintptr_t number(const void* handle) { return reinterpret_cast<std::uintptr_t>(handle); }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

/// What was asked since the last call. With `silence`, nothing is written down until the next.
const char* stand_in_journal(bool silence) {
  static std::string taken;
  const std::scoped_lock lock(mutex);
  taken = journal;
  journal.clear();
  quiet = silence;
  return taken.c_str();
}

CUresult cuGetErrorString(CUresult /*error*/, const char** text) { return give(text, "invalid argument"); }
CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return give(version, setting("STAND_IN_CUDA", CUDA_VERSION)); }
CUresult cuDeviceGetCount(int* count) { return give(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return give(device, ordinal); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*device*/) { return give(bytes, size_t{1} << 34U); }
CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, reinterpret_cast<CUcontext>(1)); }
CUresult cuCtxGetId(CUcontext /*context*/, unsigned long long* id) { return give(id, 1U); }
CUresult cuCtxGetDevice(CUdevice* device) { return give(device, 0); }
CUresult cuDeviceGetName(char* name, int /*room*/, CUdevice /*device*/) { return give(name, 'X'); }

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute which, CUdeviceptr /*pointer*/) {
  return which == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL ? give(static_cast<int*>(value), 0)
                                                      : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice /*device*/) {
  if (which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) return give(value, 114);
  if (which == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) return give(value, 1 << 16);
  if (which == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE) return give(value, 1 << 22);
  const int arch = setting("STAND_IN_ARCH", 90);
  if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return give(value, arch / 10);
  return which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? give(value, arch % 10)
                                                               : CUDA_ERROR_INVALID_VALUE;
}

// Streams from 1,000 on are being captured.
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return give(status,
              number(stream) >= 1000 ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}
CUresult cuStreamGetId(CUstream stream, unsigned long long* id) { return give(id, number(stream)); }
CUresult cuStreamSynchronize(CUstream stream) { return note("wait", number(stream)); }

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  if (std::memcmp(image, "\177ELF", 4) != 0) return CUDA_ERROR_INVALID_IMAGE;
  *module = reinterpret_cast<CUmodule>(++modules);
  return note("load");
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule /*module*/, const char* name) {
  return give(function, reinterpret_cast<CUfunction>(const_cast<char*>(name)));
}
CUresult cuFuncSetAttribute(CUfunction /*function*/, CUfunction_attribute which, int value) {
  return which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? note("allow", value)
                                                                  : CUDA_ERROR_INVALID_VALUE;
}
// A module's constant array lies at the module's own number.
CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* /*name*/) {
  *bytes = 64;
  return give(address, number(module));
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) {
  *address = ++allocations << 20U;
  return note("allocate", bytes, "on", number(stream));
}
CUresult cuMemFreeAsync(CUdeviceptr /*address*/, CUstream stream) { return note("free on", number(stream)); }
CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char /*byte*/, size_t bytes, CUstream /*stream*/) {
  return note("clear", bytes, "at", address);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr /*from*/, size_t bytes, CUstream /*stream*/) {
  return note("copy", bytes, "to", to);
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* sizes, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                CUtensorMapFloatOOBfill fill) {
  if (number(map) % 64 != 0 || interleave != CU_TENSOR_MAP_INTERLEAVE_NONE ||
      fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE ||
      static_cast<unsigned>(swizzle) > CU_TENSOR_MAP_SWIZZLE_128B)
    return CUDA_ERROR_INVALID_VALUE;
  map->opaque[0] = number(address) + 1;
  return note("map", type == CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 ? "bf16" : "other", "sizes",
              listed(sizes, rank), "strides", listed(strides, rank - 1), "box", listed(box, rank), "steps",
              listed(steps, rank), "swizzle", swizzle == CU_TENSOR_MAP_SWIZZLE_NONE ? 0 : 16 << swizzle,
              "promote", promotion == CU_TENSOR_MAP_L2_PROMOTION_NONE ? 0 : 32 << promotion);
}

// STAND_IN_ARGUMENTS says how many arguments to write down, by their first 32 bits.
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void** /*extra*/) {
  if (quiet) return CUDA_SUCCESS;
  std::string more;
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && config->attrs[i].value.cooperative == 1) {
      more += " cooperative";
      continue;
    }
    if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
        config->attrs[i].value.programmaticStreamSerializationAllowed == 1) {
      more += " overlapping";
      continue;
    }
    if (config->attrs[i].id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) return CUDA_ERROR_INVALID_VALUE;
    more += " cluster " + listed(&config->attrs[i].value.clusterDim.x, 3);
  }
  for (int i = 0; i < setting("STAND_IN_ARGUMENTS", 0); ++i)
    more += (i == 0 ? " with " : " ") + std::to_string(*static_cast<int*>(arguments[i]));
  return note(reinterpret_cast<const char*>(function), "grid", listed(&config->gridDimX, 3), "block",
              listed(&config->blockDimX, 3), "on", std::to_string(number(config->hStream)) + more);
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
