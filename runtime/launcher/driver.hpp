// The launcher's calls of the NVIDIA driver, which is loaded at the first of them. The few numbers and
// structures that it takes are written out here, so that nothing of the CUDA Toolkit is needed.
#pragma once

#include <dlfcn.h>

#include "binding.hpp"

namespace warpsmith::launcher {

/// Null if this driver lacks it.
inline void* driver_function(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) throw std::runtime_error("the NVIDIA driver (libcuda.so.1) is not installed");
  return dlsym(library, name);
}

template <class... Value>
int call_driver(void* function, const char* name, Value... values) {
  if (function == nullptr)
    throw std::runtime_error(std::string("the NVIDIA driver is too old: it has no ") + name);
  return reinterpret_cast<int (*)(Value...)>(function)(values...);
}

#define WARPSMITH_DRIVER_FUNCTION(name)                   \
  [] {                                                    \
    static void* const function = driver_function(#name); \
    return function;                                      \
  }()
/// The first gives the driver's result, and the second throws unless that is success.
#define WARPSMITH_TRY(name, ...) call_driver(WARPSMITH_DRIVER_FUNCTION(name), #name, __VA_ARGS__)
#define WARPSMITH_CALL(name, ...) check_driver(WARPSMITH_TRY(name, __VA_ARGS__), #name)

inline void check_driver(int result, const char* name) {
  if (result == 0) return;
  const char* text = nullptr;
  WARPSMITH_TRY(cuGetErrorString, result, &text);
  throw std::runtime_error(std::string(name) + " failed: " + (text != nullptr ? text : "an unknown error"));
}

// The next three are shared with the judge's GPU, and give the driver's result.

inline int find_kernel(void*& function, void* module, const char* entry, Int shared_bytes) {
  constexpr int most_dynamic_shared = 8;
  const int result = WARPSMITH_TRY(cuModuleGetFunction, &function, module, entry);
  if (result != 0) return result;
  return WARPSMITH_TRY(cuFuncSetAttribute, function, most_dynamic_shared, static_cast<int>(shared_bytes));
}

inline int launch_kernel(void* function, const Geometry& geometry, void** arguments, void* stream) {
  // CUlaunchAttribute and CUlaunchConfig.
  struct Attribute {
    int id;
    alignas(8) std::array<unsigned, 16> value;
  };
  struct Config {
    std::array<unsigned, 3> grid;
    std::array<unsigned, 3> block;
    unsigned shared_bytes;
    void* stream;
    const Attribute* attributes;
    unsigned count;
  };
  constexpr int cooperative = 2;
  constexpr int cluster_dimension = 4;
  constexpr int programmatic_serialization = 6;
  std::array<Attribute, 3> attributes{};
  unsigned count = 0;
  if (geometry.cluster != Geometry{}.cluster)
    attributes[count++] = {cluster_dimension,
                           {geometry.cluster[0], geometry.cluster[1], geometry.cluster[2]}};
  if (geometry.cooperative) attributes[count++] = {cooperative, {1}};
  if (geometry.overlaps) attributes[count++] = {programmatic_serialization, {1}};
  const Config config{geometry.grid, geometry.block, geometry.shared_bytes, stream, attributes.data(), count};
  return WARPSMITH_TRY(cuLaunchKernelEx, &config, function, arguments, static_cast<void**>(nullptr));
}

inline int encode_tensor_map(TensorMap& encoded, const Map& map, const Placed& array, TmaType type,
                             Int element_bytes) {
  // The driver takes a swizzle and a promotion by their places in these lists, and refuses any other number.
  const auto place = [](std::array<Int, 4> known, Int bytes) {
    // NOLINTNEXTLINE(modernize-use-ranges): an export is C++17.
    const auto found = static_cast<int>(std::find(known.begin(), known.end(), bytes) - known.begin());
    return found < 4 ? found : -1;
  };
  // It counts axes from the innermost, and takes the strides of all but that one, in bytes.
  std::array<std::uint64_t, max_rank> sizes{};
  std::array<std::uint64_t, max_rank> strides{};
  std::array<std::uint32_t, max_rank> box{};
  std::array<std::uint32_t, max_rank> steps{};

  for (std::size_t axis = 0; axis < array.rank; ++axis) {
    sizes[axis] = static_cast<std::uint64_t>(array.extents[array.rank - 1 - axis]);
    strides[axis] = static_cast<std::uint64_t>(array.strides[array.rank - 1 - axis] * element_bytes);
    box[axis] = static_cast<std::uint32_t>(map.box.at(array.rank - 1 - axis));
    steps[axis] = 1;
  }
  constexpr int not_interleaved = 0;
  constexpr int zeros_beyond_bounds = 0;
  return WARPSMITH_TRY(
      cuTensorMapEncodeTiled, &encoded, static_cast<int>(type), static_cast<std::uint32_t>(array.rank),
      array.address, sizes.data(), strides.data() + 1, box.data(), steps.data(), not_interleaved,
      place({0, 32, 64, 128}, map.swizzle), place({0, 64, 128, 256}, map.promotion), zeros_beyond_bounds);
}

/// A variant's machine code in the current context. It is never unloaded: a queued launch or a graph may need
/// it.
struct Loaded {
  Loaded(const Kernel& kernel, const void* image) {
    void* module = nullptr;
    check_driver(WARPSMITH_TRY(cuModuleLoadData, &module, image),
                 "loading a kernel (manifest.json names the oldest driver that can)");
    for (const auto& launch : kernel.launches) {
      check_driver(find_kernel(functions.emplace_back(), module, launch.entry.c_str(), launch.shared_bytes),
                   "cuModuleGetFunction");
    }
    for (const auto& constant : kernel.constants) {
      // The compiler drops an array that a variant does not use.
      Placed& memory = constants.emplace_back();
      if (WARPSMITH_TRY(cuModuleGetGlobal_v2, &memory.address, &memory.bytes, module,
                        constant.symbol.c_str()) != 0)
        memory = {};
    }
  }

  std::vector<void*> functions;
  std::vector<Placed> constants;
};

class StreamQueue final : public Queue {
 public:
  StreamQueue(const Kernel& kernel, const Loaded& code, void* stream)
      : kernel_(kernel), code_(code), stream_(stream) {}

  TensorMap encode(const Map& map, const Placed& array) override {
    const Array& declared = kernel_.arrays.at(map.array);
    TensorMap encoded;
    check_driver(encode_tensor_map(encoded, map, array, declared.tma, declared.element_bytes),
                 "cuTensorMapEncodeTiled");
    return encoded;
  }

  void clear(const Placed& array) override {
    WARPSMITH_CALL(cuMemsetD8Async, array.address, std::uint8_t{0}, array.bytes, stream_);
  }

  void fill_constant(std::size_t constant, const Placed& values) override {
    const Placed& memory = code_.constants[constant];
    if (memory.bytes == 0) return;
    WARPSMITH_CALL(cuMemcpyDtoDAsync_v2, memory.address, values.address, std::min(memory.bytes, values.bytes),
                   stream_);
  }

  void launch(std::size_t launch, const Geometry& geometry, std::vector<void*>& arguments) override {
    check_driver(launch_kernel(code_.functions[launch], geometry, arguments.data(), stream_),
                 "cuLaunchKernelEx");
  }

 private:
  const Kernel& kernel_;
  const Loaded& code_;
  void* stream_;
};

}  // namespace warpsmith::launcher
