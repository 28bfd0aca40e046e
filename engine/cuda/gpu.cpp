// The Device that is a real GPU. All work goes to the default stream of the primary context, which the
// libraries share.
#include <fmt/format.h>

#include <atomic>
#include <map>

#include "engine/cuda/driver.hpp"
#include "engine/cuda/profiler.hpp"
#include "engine/device.hpp"

namespace warpsmith {
namespace {

class GpuModule final : public Module {
 public:
  // A cubin's variables live in sections whose names begin with .nv.global.
  explicit GpuModule(const std::string& image) : has_state_(image.find(".nv.global") != std::string::npos) {
    CUDA_CALL(cuModuleLoadData, &module_, image.data());
    // The driver would otherwise load each function at its first launch, which may be a timed one.
    unsigned count = 0;
    CUDA_CALL(cuModuleGetFunctionCount, &count, module_);
    std::vector<CUfunction> functions(count);
    if (count > 0) CUDA_CALL(cuModuleEnumerateFunctions, functions.data(), count, module_);
    for (auto* const function : functions) CUDA_CALL(cuFuncLoad, function);
  }
  ~GpuModule() override { unload_(module_); }
  GpuModule(const GpuModule&) = delete;
  GpuModule& operator=(const GpuModule&) = delete;

  void launch(const std::string& entry, const Geometry& geometry, std::span<void*> arguments) override {
    CUlaunchAttribute cluster{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    cluster.value.clusterDim = {geometry.cluster[0], geometry.cluster[1], geometry.cluster[2]};
    const bool clustered = geometry.cluster != Geometry{}.cluster;
    const CUlaunchConfig config{
        geometry.grid[0],  geometry.grid[1],      geometry.grid[2], geometry.block[0], geometry.block[1],
        geometry.block[2], geometry.shared_bytes, nullptr,          &cluster,          clustered ? 1U : 0U};
    CUDA_CALL(cuLaunchKernelEx, &config, function(entry, geometry), arguments.data(), nullptr);
  }

  std::optional<Buffer> constant(const std::string& symbol) override {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    if (CUDA_UNCHECKED(cuModuleGetGlobal)(&address, &bytes, module_, symbol.c_str()) != CUDA_SUCCESS)
      return std::nullopt;
    return Buffer{address, bytes, nullptr};
  }

  [[nodiscard]] bool has_state() const override { return has_state_; }

 private:
  CUfunction function(const std::string& entry, const Geometry& geometry) {
    CUfunction& function = functions_[entry];
    if (function == nullptr) {
      CUDA_CALL(cuModuleGetFunction, &function, module_, entry.c_str());
      CUDA_CALL(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                static_cast<int>(geometry.shared_bytes));
    }
    return function;
  }

  decltype(&cuModuleUnload) unload_ = CUDA_UNCHECKED(cuModuleUnload);
  CUmodule module_ = nullptr;
  bool has_state_;
  std::map<std::string, CUfunction> functions_;
};

CUtensorMapDataType tensor_map_type(Type type) {
  switch (type) {
    case Type::f64: return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    case Type::f32: return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case Type::f16: return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case Type::bf16: return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case Type::i32: return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case Type::u32: return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    case Type::u64: return CU_TENSOR_MAP_DATA_TYPE_UINT64;
    case Type::i64: return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case Type::i16:
    case Type::u16: return CU_TENSOR_MAP_DATA_TYPE_UINT16;
    default: return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  }
}

// The context, its events and its pinned word last as long as the worker's process, which is how a worker
// ends.
class Gpu final : public Device {
 public:
  Gpu(int ordinal, const std::string& stopwatch) : info_(describe_gpu(ordinal)) {
    CUdevice device = 0;
    CUcontext context = nullptr;
    CUDA_CALL(cuDeviceGet, &device, ordinal);
    CUDA_CALL(cuDevicePrimaryCtxRetain, &context, device);
    CUDA_CALL(cuCtxSetCurrent, context);
    CUDA_CALL(cuEventCreate, &start_, CU_EVENT_DEFAULT);
    CUDA_CALL(cuEventCreate, &end_, CU_EVENT_DEFAULT);
    CUDA_CALL(cuMemHostAlloc, &released_, sizeof(std::uint32_t), CU_MEMHOSTALLOC_DEVICEMAP);
    release();
    stopwatch_ = load(stopwatch);
    evicted_ = allocate(evicted_bytes(info_));
    fill(evicted_.address, 0xff, evicted_.bytes);
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  Buffer allocate(std::size_t bytes) override {
    CUdeviceptr address = 0;
    CUDA_CALL(cuMemAlloc, &address, bytes);
    return {address, bytes,
            std::shared_ptr<void>(nullptr, [address](void*) { CUDA_UNCHECKED(cuMemFree)(address); })};
  }

  void fill(Address to, std::uint8_t byte, std::size_t bytes) override {
    CUDA_CALL(cuMemsetD8Async, to, byte, bytes, nullptr);
  }
  void copy(Address to, Address from, std::size_t bytes) override {
    CUDA_CALL(cuMemcpyDtoDAsync, to, from, bytes, nullptr);
  }
  void write(Address to, const void* from, std::size_t bytes) override {
    CUDA_CALL(cuMemcpyHtoD, to, from, bytes);
  }
  void read(void* to, Address from, std::size_t bytes) override { CUDA_CALL(cuMemcpyDtoH, to, from, bytes); }
  std::unique_ptr<Module> load(const std::string& image) override {
    return std::make_unique<GpuModule>(image);
  }

  TensorMap tensor_map(Address tensor, Type type, const std::vector<std::int64_t>& extents,
                       const std::vector<std::int64_t>& box, std::int64_t swizzle,
                       std::int64_t promotion) override {
    static const std::map<std::int64_t, CUtensorMapSwizzle> swizzles{{0, CU_TENSOR_MAP_SWIZZLE_NONE},
                                                                     {32, CU_TENSOR_MAP_SWIZZLE_32B},
                                                                     {64, CU_TENSOR_MAP_SWIZZLE_64B},
                                                                     {128, CU_TENSOR_MAP_SWIZZLE_128B}};
    static const std::map<std::int64_t, CUtensorMapL2promotion> promotions{
        {0, CU_TENSOR_MAP_L2_PROMOTION_NONE},
        {64, CU_TENSOR_MAP_L2_PROMOTION_L2_64B},
        {128, CU_TENSOR_MAP_L2_PROMOTION_L2_128B},
        {256, CU_TENSOR_MAP_L2_PROMOTION_L2_256B}};
    // The driver counts axes from the innermost, and takes the strides of all but that one, in bytes.
    const std::vector<cuuint64_t> sizes(extents.rbegin(), extents.rend());
    const std::vector<cuuint32_t> box_sizes(box.rbegin(), box.rend());
    const std::vector<cuuint32_t> steps(sizes.size(), 1);
    std::vector<cuuint64_t> strides;
    strides.reserve(sizes.size());
    auto stride = static_cast<cuuint64_t>(warpsmith::info(type).bytes);
    for (const auto size : sizes) strides.push_back(stride *= size);
    TensorMap map;
    if (!swizzles.contains(swizzle) ||
        CUDA_UNCHECKED(cuTensorMapEncodeTiled)(reinterpret_cast<CUtensorMap*>(&map), tensor_map_type(type),
                                               static_cast<cuuint32_t>(sizes.size()),
                                               reinterpret_cast<void*>(tensor), sizes.data(), strides.data(),
                                               box_sizes.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                                               swizzles.at(swizzle), promotions.at(promotion),
                                               CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS) {
      throw DeviceFault(
          "the driver refused a TMA descriptor: rows must be multiples of 16 bytes, box extents at most 256, "
          "and a box's row no wider than its swizzle of 32, 64 or 128 bytes");
    }
    return map;
  }

  void disturb(std::uint8_t poison, std::uint64_t /*round*/) override {
    const auto bytes = static_cast<unsigned>(info_.target.shared_limit);
    const Geometry whole_chip{.grid = {2 * static_cast<unsigned>(info_.target.sms), 1, 1},
                              .block = {1024, 1, 1},
                              .shared_bytes = bytes};
    stopwatch_->call("soil_shared", whole_chip, poison * 0x01010101U, bytes / 4);
  }

  double time(const std::function<void()>& work) override {
    stopwatch_->call("hold", {}, released_, ++ticket_);
    evict();
    CUDA_CALL(cuEventRecord, start_, nullptr);
    work();
    CUDA_CALL(cuEventRecord, end_, nullptr);
    release();
    CUDA_CALL(cuEventSynchronize, end_);
    float milliseconds = 0;
    CUDA_CALL(cuEventElapsedTime, &milliseconds, start_, end_);
    return milliseconds * 1000.0;
  }

  Counted count(Depth depth, const std::function<void()>& prepare,
                const std::function<void()>& work) override {
    if (!profiler_) profiler_.emplace(info_.ordinal);
    return profiler_->count(
        depth,
        [&] {
          prepare();
          evict();
        },
        work);
  }

 private:
  void evict() {
    const std::uint64_t chunks = evicted_.bytes / 16;
    stopwatch_->call("evict", spread(chunks), evicted_.address, chunks);
  }

  void release() { std::atomic_ref(*static_cast<std::uint32_t*>(released_)).store(ticket_); }

  DeviceInfo info_;
  CUevent start_ = nullptr;
  CUevent end_ = nullptr;
  void* released_ = nullptr;
  std::uint32_t ticket_ = 0;
  std::unique_ptr<Module> stopwatch_;
  Buffer evicted_;
  std::optional<Profiler> profiler_;
};

}  // namespace

std::unique_ptr<Device> open_gpu(int ordinal, const std::string& stopwatch) {
  return std::make_unique<Gpu>(ordinal, stopwatch);
}

}  // namespace warpsmith
