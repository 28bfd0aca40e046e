// Picks a tuned kernel for the GPU and the shape, and launches it. It needs only the NVIDIA driver, which it
// loads at the first call. The table of kernels is in kernels.cpp.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

// Each export has its own copy, so two of them can be linked into one program.
namespace {

using Int = std::int64_t;
using Sizes = std::vector<Int>;

inline Int divisor(Int value) {
  return value != 0 ? value : throw std::invalid_argument("this shape divides by zero");
}
inline Int cdiv(Int a, Int b) { return a / divisor(b) + (a % b != 0 && (a < 0) == (b < 0)); }

struct Array {
  Int element_bytes;
  /// The driver's number for its type in a TMA descriptor.
  int map_type;
  Sizes extents;
  /// A tensor that the kernel writes, or scratch that is cleared first.
  bool written;

  std::size_t bytes() const {
    double all = double(element_bytes);
    for (const Int extent : extents) all *= extent >= 1 && extent < Int{1} << 31 ? double(extent) : INFINITY;
    return all < 0x1p40 ? std::size_t(all) : throw std::invalid_argument("an extent is out of range");
  }
};

struct Map {
  std::size_t array;
  Sizes box;
  int swizzle, promotion;
};

struct Argument {
  enum { array, map, bits } kind;
  /// An index, or a scalar's bits.
  std::uint64_t value;
};

struct Launch {
  const char* entry;
  bool happens;
  std::array<Int, 3> grid, block, cluster;
  unsigned shared_bytes;
};

/// Arrays are numbered with the operator's tensors first, then the scratch.
struct Plan {
  std::vector<Array> scratch;
  std::vector<Map> maps;
  std::vector<std::pair<std::size_t, const char*>> constants;
  std::vector<Argument> arguments;
  std::vector<Launch> launches;
};

struct Variant {
  const char* card;
  int arch;
  /// 0 if the code does not depend on it.
  int sms;
  Sizes tuned;
  const void* image;
  /// Nothing if the variant does not serve these dims.
  std::optional<Plan> (*plan)(const Int* d);
};

struct Function {
  std::string name;
  std::vector<const char*> dims;
  /// Empty if the operator does not allow these dims.
  std::vector<Array> (*tensors)(const Int* d);
  std::vector<Variant> variants;
};

inline void* driver_function(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) throw std::runtime_error("the NVIDIA driver (libcuda.so.1) is not installed");
  void* const function = dlsym(library, name);
  return function != nullptr
             ? function
             : throw std::runtime_error(std::string("the NVIDIA driver is too old: it has no ") + name);
}

template <class... Value>
int attempt(void* function, Value... values) {
  return reinterpret_cast<int (*)(Value...)>(function)(values...);
}

inline void check(int result, const char* name) {
  if (result == 0) return;
  const char* text = nullptr;
  attempt(driver_function("cuGetErrorString"), result, &text);
  throw std::runtime_error(std::string(name) + " failed: " + (text != nullptr ? text : "an unknown error"));
}

#define DRIVER_TRY(name, ...)                                 \
  attempt(                                                    \
      [] {                                                    \
        static void* const function = driver_function(#name); \
        return function;                                      \
      }(),                                                    \
      __VA_ARGS__)
#define DRIVER(name, ...) check(DRIVER_TRY(name, __VA_ARGS__), #name)

/// What is known of the current context, and has been loaded into it.
struct Context {
  int device = 0, arch = 0, sms = 0;
  std::string card;
  std::map<const void*, void*> modules;
  std::map<std::pair<void*, std::string>, void*> functions;
};

inline Context& context_of(void* tensor) {
  constexpr int pointer_device = 9, sm_count = 16, major_version = 75, minor_version = 76;
  int device = -1;
  if (DRIVER_TRY(cuPointerGetAttribute, &device, pointer_device, tensor) != 0 || device < 0)
    throw std::invalid_argument("the tensors are not in a GPU's memory");
  void* current = nullptr;
  DRIVER(cuCtxGetCurrent, &current);
  if (current == nullptr) {
    DRIVER(cuDevicePrimaryCtxRetain, &current, device);
    DRIVER(cuCtxSetCurrent, current);
  }
  unsigned long long id = 0;
  DRIVER(cuCtxGetId, current, &id);
  static std::map<unsigned long long, Context> contexts;
  Context& context = contexts[id];
  if (context.arch == 0) {
    std::array<char, 256> name{};
    int major = 0, minor = 0;
    DRIVER(cuCtxGetDevice, &context.device);
    DRIVER(cuDeviceGetName, name.data(), int(name.size()), context.device);
    DRIVER(cuDeviceGetAttribute, &context.sms, sm_count, context.device);
    DRIVER(cuDeviceGetAttribute, &major, major_version, context.device);
    DRIVER(cuDeviceGetAttribute, &minor, minor_version, context.device);
    context.card = name.data();
    context.arch = 10 * major + minor;
  }
  if (context.device != device) throw std::invalid_argument("the tensors are not on the current device");
  return context;
}

/// Of the variants that serve the dims on this GPU, the one that was tuned nearest to them.
inline std::pair<const Variant*, Plan> choose(const Function& function, const Int* dims,
                                              const Context& context) {
  std::pair<const Variant*, Plan> best;
  double least = INFINITY;
  for (const auto& variant : function.variants) {
    if (variant.arch != context.arch || (variant.sms != 0 && variant.sms != context.sms)) continue;
    double distance = context.card == variant.card ? 0 : 0.5;
    for (std::size_t i = 0; i < variant.tuned.size(); ++i)
      distance += std::abs(std::log2(double(dims[i]) / double(variant.tuned[i])));
    if (distance >= least) continue;
    if (auto plan = variant.plan(dims)) {
      best = {&variant, std::move(*plan)};
      least = distance;
    }
  }
  if (best.first != nullptr) return best;
  const auto describe = [&](const Int* values, const std::string& card) {
    std::string text;
    for (std::size_t i = 0; i < function.dims.size(); ++i)
      text += function.dims[i] + ("=" + std::to_string(values[i])) + " ";
    return text + "on " + card;
  };
  std::string message = "no kernel covers " + describe(dims, context.card);
  for (const auto& variant : function.variants)
    message += "; one was tuned for " + describe(variant.tuned.data(), variant.card);
  throw std::invalid_argument(message);
}

inline void check_pointers(const std::vector<Array>& tensors, const std::vector<char*>& pointers) {
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const auto first = reinterpret_cast<std::uintptr_t>(pointers[i]);
    if (first == 0 || first % 16 != 0)
      throw std::invalid_argument("tensor " + std::to_string(i) + " is null, or not aligned to 16 bytes");
    for (std::size_t j = 0; j < i; ++j) {
      const auto other = reinterpret_cast<std::uintptr_t>(pointers[j]);
      if ((tensors[i].written || tensors[j].written) && first < other + tensors[j].bytes() &&
          other < first + tensors[i].bytes())
        throw std::invalid_argument("an output overlaps another tensor");
    }
  }
}

struct alignas(128) TensorMap {
  std::array<std::uint64_t, 16> opaque;
};

inline TensorMap encode(const Map& map, const Array& array, void* address) {
  const std::vector<std::uint64_t> sizes(array.extents.rbegin(), array.extents.rend());
  const std::vector<std::uint32_t> box(map.box.rbegin(), map.box.rend()), steps(sizes.size(), 1);
  std::vector<std::uint64_t> strides;
  for (const auto size : sizes)
    strides.push_back(size * (strides.empty() ? std::uint64_t(array.element_bytes) : strides.back()));
  TensorMap encoded{};
  DRIVER(cuTensorMapEncodeTiled, &encoded, array.map_type, std::uint32_t(sizes.size()), address, sizes.data(),
         strides.data(), box.data(), steps.data(), 0, map.swizzle == 128 ? 3 : map.swizzle / 32,
         map.promotion == 256 ? 3 : map.promotion / 64, 0);
  return encoded;
}

inline void launch(const Launch& sizes, Context& context, void* module, void** arguments, void* stream) {
  constexpr int cluster_attribute = 4, most_dynamic_shared = 8;
  void*& function = context.functions[{module, sizes.entry}];
  if (function == nullptr) {
    DRIVER(cuModuleGetFunction, &function, module, sizes.entry);
    DRIVER(cuFuncSetAttribute, function, most_dynamic_shared, int(sizes.shared_bytes));
  }
  // The driver's CUlaunchAttribute and CUlaunchConfig.
  struct Attribute {
    int id;
    alignas(8) std::array<unsigned, 16> value;
  } cluster{cluster_attribute, {}};
  struct {
    std::array<unsigned, 3> grid, block;
    unsigned shared_bytes;
    void* stream;
    Attribute* attributes;
    unsigned count;
  } config{{}, {}, sizes.shared_bytes, stream, &cluster, 0};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (sizes.grid[axis] < 1 || sizes.grid[axis] >= Int{1} << 31)
      throw std::invalid_argument("this shape is beyond the kernel's grid");
    config.grid[axis] = unsigned(sizes.grid[axis]);
    config.block[axis] = unsigned(sizes.block[axis]);
    cluster.value[axis] = unsigned(sizes.cluster[axis]);
    if (sizes.cluster[axis] > 1) config.count = 1;
  }
  DRIVER(cuLaunchKernelEx, &config, function, arguments, static_cast<void**>(nullptr));
}

/// Memory that is freed in the stream's order.
struct Borrowed {
  void* stream;
  char* memory = nullptr;
  ~Borrowed() {
    if (memory != nullptr) DRIVER_TRY(cuMemFreeAsync, memory, stream);
  }
};

/// Given `needed`, it only says how many bytes of scratch the call takes. Without `scratch`, it allocates
/// them.
inline void run(const Function& function, void* const* tensors, const Int* dims, void* stream, char* scratch,
                std::size_t* needed) {
  for (std::size_t i = 0; i < function.dims.size(); ++i) {
    if (dims[i] < 1 || dims[i] >= Int{1} << 31)
      throw std::invalid_argument(std::string(function.dims[i]) + " must be from 1 to 2^31 - 1");
  }
  std::vector<Array> arrays = function.tensors(dims);
  if (arrays.empty()) throw std::invalid_argument("the operator does not allow this shape");
  std::vector<char*> pointers;
  for (std::size_t i = 0; i < arrays.size(); ++i) pointers.push_back(static_cast<char*>(tensors[i]));
  check_pointers(arrays, pointers);

  static std::mutex mutex;
  const std::lock_guard<std::mutex> lock(mutex);
  Context& context = context_of(tensors[0]);
  auto [variant, plan] = choose(function, dims, context);
  const auto padded = [](const Array& array) { return (array.bytes() + 1023) / 1024 * 1024; };
  std::size_t bytes = 0;
  for (const auto& array : plan.scratch) bytes += padded(array);
  if (needed != nullptr) {
    *needed = bytes;
    return;
  }
  void*& module = context.modules[variant->image];
  if (module == nullptr) DRIVER(cuModuleLoadData, &module, variant->image);

  Borrowed borrowed{stream};
  if (bytes > 0 && scratch == nullptr) DRIVER(cuMemAllocAsync, &borrowed.memory, bytes, stream);
  char* next = scratch != nullptr ? scratch : borrowed.memory;
  for (const auto& array : plan.scratch) {
    if (array.written) DRIVER(cuMemsetD8Async, next, static_cast<unsigned char>(0), array.bytes(), stream);
    arrays.push_back(array);
    pointers.push_back(next);
    next += padded(array);
  }
  for (const auto& [index, symbol] : plan.constants) {
    void* memory = nullptr;
    std::size_t room = 0;
    if (DRIVER_TRY(cuModuleGetGlobal_v2, &memory, &room, module, symbol) == 0)
      DRIVER(cuMemcpyDtoDAsync_v2, memory, pointers[index], std::min(room, arrays[index].bytes()), stream);
  }
  std::vector<TensorMap> maps;
  for (const auto& map : plan.maps) maps.push_back(encode(map, arrays[map.array], pointers[map.array]));
  std::vector<void*> arguments;
  for (auto& [kind, value] : plan.arguments) {
    void* const indexed = kind == Argument::map ? static_cast<void*>(&maps[value]) : &value;
    arguments.push_back(kind == Argument::array ? &pointers[value] : indexed);
  }
  for (const auto& each : plan.launches) {
    if (each.happens) launch(each, context, module, arguments.data(), stream);
  }
}

/// The same, for callers in C: null, or an error that stays valid until this thread's next call.
inline const char* run_for_c(const Function& function, void* const* tensors, const Int* dims, void* stream,
                             void* scratch, std::size_t* needed) {
  thread_local std::string message;
  try {
    run(function, tensors, dims, stream, static_cast<char*>(scratch), needed);
    return nullptr;
  } catch (const std::exception& error) {
    message = function.name + ": " + error.what();
    return message.c_str();
  }
}

}  // namespace
