// The library that the driver loads into a program through CUDA_INJECTION64_PATH. CUPTI tells it of each
// launch, and of how long each kernel ran.
#include <cupti.h>
#include <dlfcn.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "engine/capture/recorder.hpp"

namespace warpsmith::capturing {
namespace {

struct Watcher {
  explicit Watcher(const Settings& settings)
      : folder(std::filesystem::path(settings.folder) / std::to_string(getpid())),
        recorder(settings, folder) {}

  std::filesystem::path folder;
  void* cupti = nullptr;
  /// Held from before a launch that is saved until after it.
  std::mutex launching;
  Recorder recorder;
  std::mutex timing;
  std::map<LaunchKind, Time> times;
};

// It is never destroyed: CUPTI calls back while the program exits.
Watcher* watcher = nullptr;

#define CUPTI(name) reinterpret_cast<decltype(&(name))>(dlsym(watcher->cupti, #name))

// No failure of ours may reach the program.
template <class Work>
void guarded(Work work) noexcept {
  try {
    work();
  } catch (const std::exception& error) {
    if (std::FILE* file =
            watcher != nullptr ? std::fopen((watcher->folder / failure_file).c_str(), "w") : nullptr) {
      std::fputs(error.what(), file);
      std::fclose(file);
    }
  }
}

template <class Sizes>
LaunchCall call_with(const Sizes& sizes, CUfunction function, void** parameters) {
  return {{"",
           {sizes.gridDimX, sizes.gridDimY, sizes.gridDimZ},
           {sizes.blockDimX, sizes.blockDimY, sizes.blockDimZ}},
          function,
          sizes.hStream,
          parameters,
          sizes.sharedMemBytes};
}

template <class Parameters>
LaunchCall plain_call(const void* given) {
  const auto& all = *static_cast<const Parameters*>(given);
  LaunchCall call = call_with(all, all.f, all.kernelParams);
  call.cooperative = std::is_same_v<Parameters, cuLaunchCooperativeKernel_params>;
  return call;
}

LaunchCall extended_call(const void* given) {
  const auto& all = *static_cast<const cuLaunchKernelEx_params*>(given);
  LaunchCall call = call_with(*all.config, all.f, all.kernelParams);
  for (unsigned i = 0; i < all.config->numAttrs; ++i) {
    const CUlaunchAttribute& attribute = all.config->attrs[i];
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) call.cooperative = attribute.value.cooperative != 0;
  }
  return call;
}

/// The driver's ways to launch. In each second form, the default stream is the thread's own.
struct Way {
  CUpti_CallbackId usual;
  CUpti_CallbackId per_thread;
  LaunchCall (*read)(const void*);
};
constexpr std::array ways{
    Way{CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
        plain_call<cuLaunchKernel_params>},
    Way{CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
        CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz, plain_call<cuLaunchCooperativeKernel_params>},
    Way{CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
        extended_call}};

void on_launch(void* /*user*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId id, const void* given) {
  thread_local std::unique_lock<std::mutex> saving;
  const auto& data = *static_cast<const CUpti_CallbackData*>(given);
  guarded([&] {
    if (data.callbackSite == CUPTI_API_EXIT) {
      const auto held = std::move(saving);
      if (held)
        watcher->recorder.after(*static_cast<const CUresult*>(data.functionReturnValue) == CUDA_SUCCESS);
      return;
    }
    for (const Way& way : ways) {
      if ((id != way.usual && id != way.per_thread) || data.symbolName == nullptr || saving) continue;
      LaunchCall call = way.read(data.functionParams);
      call.kind.symbol = data.symbolName;
      if (id == way.per_thread && call.stream == nullptr) call.stream = CU_STREAM_PER_THREAD;
      std::unique_lock lock(watcher->launching);
      if (watcher->recorder.before(call)) saving = std::move(lock);
    }
  });
}

void give_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  *bytes = 4U << 20U;
  *most_records = 0;
  *buffer = static_cast<std::uint8_t*>(std::malloc(*bytes));
}

void take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer, std::size_t /*bytes*/,
                 std::size_t used) {
  guarded([&] {
    const std::scoped_lock lock(watcher->timing);
    const auto next = CUPTI(cuptiActivityGetNextRecord);
    for (CUpti_Activity* record = nullptr; next(buffer, used, &record) == CUPTI_SUCCESS;) {
      if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
      // Later versions of this record only add to its end.
      const auto& kernel = *reinterpret_cast<const CUpti_ActivityKernel9*>(record);
      if (kernel.name == nullptr || kernel.end < kernel.start) continue;
      Time& time = watcher->times[{kernel.name,
                                   {kernel.gridX, kernel.gridY, kernel.gridZ},
                                   {kernel.blockX, kernel.blockY, kernel.blockZ}}];
      ++time.calls;
      time.microseconds += static_cast<double>(kernel.end - kernel.start) / 1000;
    }
    save(watcher->folder / times_file, nlohmann::json(watcher->times).dump());
  });
  std::free(buffer);
}

void start(const Settings& settings) {
  watcher = new Watcher(settings);
  std::filesystem::create_directories(watcher->folder);
  for (const auto& path : settings.cupti) {
    if (watcher->cupti == nullptr) watcher->cupti = dlopen(path.c_str(), RTLD_NOW);
  }
  if (watcher->cupti == nullptr)
    throw std::runtime_error("CUPTI is missing; install the CUDA Toolkit, or set CUDA_HOME");
  const auto check = [](CUptiResult result) {
    const char* text = "an unknown error";
    if (result == CUPTI_SUCCESS) return;
    CUPTI(cuptiGetResultString)(result, &text);
    throw std::runtime_error(std::string("CUPTI refused, as it does beside another profiler: ") + text);
  };
  CUpti_SubscriberHandle subscriber = nullptr;
  check(CUPTI(cuptiSubscribe)(&subscriber, on_launch, nullptr));
  for (const Way& way : ways) {
    for (const CUpti_CallbackId id : {way.usual, way.per_thread})
      check(CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id));
  }
  check(CUPTI(cuptiActivityRegisterCallbacks)(give_buffer, take_buffer));
  check(CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  std::atexit([] { CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED); });
}

}  // namespace
}  // namespace warpsmith::capturing

// NOLINTNEXTLINE(readability-identifier-naming): the driver's name for it.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  using namespace warpsmith::capturing;
  const char* const settings = std::getenv(settings_variable);
  if (settings != nullptr && watcher == nullptr)
    guarded([&] { start(nlohmann::json::parse(settings).get<Settings>()); });
  return 1;
}
