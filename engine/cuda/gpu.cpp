// The Device that is a real GPU. All work goes to the default stream of the primary context, which the
// libraries share, except while a graph is recorded.
#include <fmt/format.h>

#include <atomic>
#include <map>
#include <utility>

#include "engine/cuda/driver.hpp"
#include "engine/cuda/profiler.hpp"
#include "engine/device.hpp"
#include "runtime/launcher/driver.hpp"

namespace warpsmith {
namespace {

class GpuModule final : public Module {
 public:
  // A cubin's variables live in sections whose names begin with .nv.global.
  GpuModule(const std::string& image, const Device& device, bool& starts_timing)
      : device_(device),
        starts_timing_(starts_timing),
        has_state_(image.find(".nv.global") != std::string::npos) {
    CUDA_CALL(cuModuleLoadData, &module_, image.data());
    // The driver would otherwise load each function at its first launch, which may be a timed one. A
    // function's section is named after it; the driver refuses those that are no kernels.
    constexpr std::string_view code = ".text.";
    for (auto at = image.find(code); at != std::string::npos; at = image.find(code, at + 1)) {
      CUfunction function = nullptr;
      CUDA_UNCHECKED(cuModuleGetFunction)(&function, module_, &image[at + code.size()]);
    }
  }
  ~GpuModule() override { unload_(module_); }
  GpuModule(const GpuModule&) = delete;
  GpuModule& operator=(const GpuModule&) = delete;

  void launch(const std::string& entry, const Geometry& geometry, std::span<void*> arguments) override {
    void*& function = functions_[entry];
    if (function == nullptr)
      check(launcher::find_kernel(function, module_, entry.c_str(), geometry.shared_bytes));
    // Otherwise it could get a start on the event that its time is counted from.
    Geometry queued = geometry;
    if (std::exchange(starts_timing_, false)) queued.overlaps = false;
    check(launcher::launch_kernel(function, queued, arguments.data(), device_.stream()));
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
  static void check(int result) { cuda::check(static_cast<CUresult>(result)); }

  const Device& device_;
  bool& starts_timing_;
  decltype(&cuModuleUnload) unload_ = CUDA_UNCHECKED(cuModuleUnload);
  CUmodule module_ = nullptr;
  bool has_state_;
  std::map<std::string, void*> functions_;
};

// The launcher has the driver's numbers without its header.
#define WS_TYPE(name, cuda, kind, bits, exponent, largest, negligible, tolerance, tma, ...) \
  static_assert(static_cast<int>(launcher::TmaType::tma) == CU_TENSOR_MAP_DATA_TYPE_##tma);
#include "runtime/element_types.def"
#undef WS_TYPE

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
    CUDA_CALL(cuStreamCreate, &recorder_, CU_STREAM_NON_BLOCKING);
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
    CUDA_CALL(cuMemsetD8Async, to, byte, bytes, stream_);
  }
  void copy(Address to, Address from, std::size_t bytes) override {
    CUDA_CALL(cuMemcpyDtoDAsync, to, from, bytes, stream_);
  }
  void write(Address to, const void* from, std::size_t bytes) override {
    CUDA_CALL(cuMemcpyHtoD, to, from, bytes);
  }
  void read(void* to, Address from, std::size_t bytes) override { CUDA_CALL(cuMemcpyDtoH, to, from, bytes); }
  std::unique_ptr<Module> load(const std::string& image) override {
    return std::make_unique<GpuModule>(image, *this, starts_timing_);
  }

  TensorMap tensor_map(const launcher::Map& declared, const launcher::Placed& array, Type type) override {
    const TypeInfo& element = warpsmith::info(type);
    TensorMap map;
    if (launcher::encode_tensor_map(map, declared, array, element.tma, element.bytes) != 0) {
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

  void write_late(const std::vector<LateWrite>& writes, std::uint8_t filling) override {
    std::vector<std::uint64_t> list;
    for (const auto& each : writes) list.insert(list.end(), {each.to, each.from, each.bytes});
    const std::size_t bytes = list.size() * sizeof(std::uint64_t);
    if (late_writes_.bytes < bytes) late_writes_ = allocate(bytes);
    write(late_writes_.address, list.data(), bytes);
    // Half of the SMs stay empty, so that the next launch finds room whatever it needs.
    const Geometry half_chip{.grid = {static_cast<unsigned>(info_.target.sms + 1) / 2, 1, 1},
                             .block = {512, 1, 1}};
    stopwatch_->call("write_late", half_chip, late_writes_.address, static_cast<unsigned>(writes.size()),
                     filling * 0x01010101U);
  }

  double time(const std::function<void()>& work) override {
    stopwatch_->call("hold", {}, released_, ++ticket_);
    evict();
    CUDA_CALL(cuEventRecord, start_, nullptr);
    starts_timing_ = true;
    work();
    starts_timing_ = false;
    CUDA_CALL(cuEventRecord, end_, nullptr);
    release();
    CUDA_CALL(cuEventSynchronize, end_);
    float milliseconds = 0;
    // By its plain name, because the header's form of it needs a driver for CUDA 12.8.
    static const auto elapsed = cuda::driver().symbol<decltype(&cuEventElapsedTime)>("cuEventElapsedTime");
    cuda::check(elapsed(&milliseconds, start_, end_));
    return milliseconds * 1000.0;
  }

  std::function<void()> record(const std::function<void()>& work) override {
    CUDA_CALL(cuStreamBeginCapture, recorder_, CU_STREAM_CAPTURE_MODE_RELAXED);
    stream_ = recorder_;
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    stream_ = nullptr;
    CUgraph captured = nullptr;
    const CUresult ended = CUDA_UNCHECKED(cuStreamEndCapture)(recorder_, &captured);
    const std::unique_ptr<CUgraph_st, decltype(&cuGraphDestroy)> graph(captured,
                                                                       CUDA_UNCHECKED(cuGraphDestroy));
    if (failure) std::rethrow_exception(failure);
    cuda::check(ended);

    CUgraphExec made = nullptr;
    CUDA_CALL(cuGraphInstantiateWithFlags, &made, captured, 0);
    const std::shared_ptr<CUgraphExec_st> executable(made, CUDA_UNCHECKED(cuGraphExecDestroy));
    CUDA_CALL(cuGraphUpload, made, nullptr);
    return [executable] { CUDA_CALL(cuGraphLaunch, executable.get(), nullptr); };
  }

  [[nodiscard]] void* stream() const override { return stream_; }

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
  CUstream stream_ = nullptr;
  CUstream recorder_ = nullptr;
  CUevent start_ = nullptr;
  CUevent end_ = nullptr;
  void* released_ = nullptr;
  std::uint32_t ticket_ = 0;
  /// Whether the next launch is the first of a timed region.
  bool starts_timing_ = false;
  Buffer late_writes_;
  std::unique_ptr<Module> stopwatch_;
  Buffer evicted_;
  std::optional<Profiler> profiler_;
};

}  // namespace

std::unique_ptr<Device> open_gpu(int ordinal, const std::string& stopwatch) {
  return std::make_unique<Gpu>(ordinal, stopwatch);
}

}  // namespace warpsmith
