#include "engine/cuda/metrics.hpp"
#include "engine/toolkit.hpp"

#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace warpsmith {
namespace {

struct Metric {
  const char* counter;
  Depth depth;
  /// The first that the chip has is used.
  std::vector<const char*> names;
};

// Only counts: a range outlasts its kernel, which dilutes every rate. A `_peak` is the most in one cycle.
const std::vector<Metric>& metric_table() {
  using enum Depth;
  static const std::vector<Metric> table{
      {"dram_read_bytes", quick, {"dram__bytes_read.sum", "dram__bytes_op_read.sum"}},
      {"dram_write_bytes", quick, {"dram__bytes_write.sum", "dram__bytes_op_write.sum"}},
      {"l2", quick, {"lts__t_sectors.sum"}},
      {"l2_peak", quick, {"lts__t_sectors.sum.peak_sustained"}},
      {"l2_sectors_for_sms", quick, {"lts__t_sectors_srcunit_tex.sum"}},
      {"tensor", quick, {"sm__pipe_tensor_cycles_active.sum"}},
      {"tensor_peak", quick, {"sm__pipe_tensor_cycles_active.sum.peak_sustained"}},
      {"warps", quick, {"sm__warps_active.sum"}},
      {"warps_peak", quick, {"sm__warps_active.sum.peak_sustained"}},
      {"sm_cycles", quick, {"sm__cycles_active.sum"}},
      {"cycles", quick, {"sm__cycles_active.max"}},
      {"instructions", quick, {"smsp__inst_executed.sum"}},
      {"bank_conflicts", quick, {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"}},
      {"load_sectors", deep, {"l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"}},
      {"load_requests", deep, {"l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"}},
      {"store_sectors", deep, {"l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"}},
      {"store_requests", deep, {"l1tex__t_requests_pipe_lsu_mem_global_op_st.sum"}},
      {"local_load_sectors", deep, {"l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum"}},
      {"local_store_sectors", deep, {"l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum"}},
      {"l1_wavefronts", deep, {"l1tex__data_pipe_lsu_wavefronts.sum"}},
      {"special", deep, {"sm__inst_executed_pipe_xu.sum"}},
      {"special_peak", deep, {"sm__inst_executed_pipe_xu.sum.peak_sustained"}},
      {"fma", deep, {"sm__pipe_fma_cycles_active.sum"}},
      {"fma_peak", deep, {"sm__pipe_fma_cycles_active.sum.peak_sustained"}},
      {"f64", deep, {"sm__pipe_fp64_cycles_active.sum"}},
      {"f64_peak", deep, {"sm__pipe_fp64_cycles_active.sum.peak_sustained"}},
      {"stall_global", deep, {"smsp__warps_issue_stalled_long_scoreboard.sum"}},
      {"stall_shared", deep, {"smsp__warps_issue_stalled_short_scoreboard.sum"}},
      {"stall_barrier", deep, {"smsp__warps_issue_stalled_barrier.sum"}},
      {"stall_shared_queue", deep, {"smsp__warps_issue_stalled_mio_throttle.sum"}},
      {"stall_global_queue", deep, {"smsp__warps_issue_stalled_lg_throttle.sum"}},
      {"stall_pipe", deep, {"smsp__warps_issue_stalled_math_pipe_throttle.sum"}},
      {"stall_dependency", deep, {"smsp__warps_issue_stalled_wait.sum"}},
  };
  return table;
}

std::shared_ptr<CUpti_Profiler_Host_Object> open_host(const std::string& chip) {
  // Later toolkits add fields, and an older library refuses their size, so only those that are used are
  // declared.
  CUpti_Profiler_Host_Initialize_Params opened{
      CUPTI_PROFILER_STRUCT_SIZE(CUpti_Profiler_Host_Initialize_Params, pHostObject), nullptr,
      CUPTI_PROFILER_TYPE_RANGE_PROFILER, chip.c_str()};
  check_cupti(WARPSMITH_IMPORT(cupti_library(), cuptiProfilerHostInitialize)(&opened),
              "cuptiProfilerHostInitialize");
  return {opened.pHostObject, [](CUpti_Profiler_Host_Object* host) {
            CUpti_Profiler_Host_Deinitialize_Params parameters{
                CUpti_Profiler_Host_Deinitialize_Params_STRUCT_SIZE, nullptr, host};
            WARPSMITH_IMPORT(cupti_library(), cuptiProfilerHostDeinitialize)(&parameters);
          }};
}

void add_metrics(CUpti_Profiler_Host_Object* host, std::vector<const char*> metrics) {
  CUPTI_CALL(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params,
             .pHostObject = host, .ppMetricNames = metrics.data(), .numMetrics = metrics.size());
}

}  // namespace

const SharedLibrary& cupti_library() {
  try {
    // Never unloaded: the driver may call into it until the process ends.
    static const SharedLibrary& library = *new SharedLibrary(toolkit_names("cupti"), toolkit_folders());
    // CUPTI looks for these on the system's path only; once loaded, they are found by name.
    for (const char* helper : {"libnvperf_host.so", "libnvperf_target.so"}) {
      static std::map<std::string, const SharedLibrary*> helpers;
      if (!helpers.contains(helper) && fs::exists(library.folder() / helper))
        helpers[helper] = new SharedLibrary({helper}, {library.folder()});
    }
    return library;
  } catch (const MachineError& error) {
    throw MachineError(
        fmt::format("CUPTI is missing ({}); install the CUDA Toolkit, or set CUDA_HOME", error.what()));
  }
}

void check_cupti(int result, const char* call) {
  if (result == CUPTI_SUCCESS) return;
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES) {
    throw MachineError(
        "this machine forbids them (ERR_NVGPUCTRPERM); run as root, or have the nvidia module loaded with "
        "NVreg_RestrictProfilingToAdminUsers=0");
  }
  const char* text = "an unknown error";
  WARPSMITH_IMPORT(cupti_library(), cuptiGetResultString)(static_cast<CUptiResult>(result), &text);
  throw MachineError(fmt::format(
      "{} gave {}; counters need a GPU that no other profiler holds, outside a sandbox that hides them", call,
      text));
}

MetricSet::MetricSet(const std::string& chip, Depth depth) : host_(open_host(chip)) {
  // Each call that adds metrics starts a pass of its own, so names are tried on an object that is thrown
  // away. After one refusal it refuses every name.
  auto probe = open_host(chip);
  const auto exists = [&](const char* name) {
    try {
      add_metrics(probe.get(), {name});
      return true;
    } catch (const MachineError&) {
      probe = open_host(chip);
      return false;
    }
  };
  for (const auto& metric : metric_table()) {
    if (metric.depth > depth) continue;
    const auto found = std::ranges::find_if(metric.names, exists);
    (found == metric.names.end() ? missing_ : names_).emplace_back(metric.counter);
    if (found != metric.names.end()) metrics_.push_back(*found);
  }
  add_metrics(host_.get(), metrics_);
  configuration_.resize(CUPTI_CALL(cuptiProfilerHostGetConfigImageSize,
                                   CUpti_Profiler_Host_GetConfigImageSize_Params, .pHostObject = host_.get())
                            .configImageSize);
  CUPTI_CALL(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params,
             .pHostObject = host_.get(), .configImageSize = configuration_.size(),
             .pConfigImage = configuration_.data());
  passes_ = CUPTI_CALL(cuptiProfilerHostGetNumOfPasses, CUpti_Profiler_Host_GetNumOfPasses_Params,
                       .configImageSize = configuration_.size(), .pConfigImage = configuration_.data())
                .numOfPasses;
}

Counters MetricSet::read(const std::vector<std::uint8_t>& data) const {
  auto names = metrics();
  std::vector<double> values(names.size());
  CUPTI_CALL(cuptiProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues_Params,
             .pHostObject = host_.get(), .pCounterDataImage = data.data(),
             .counterDataImageSize = data.size(), .rangeIndex = 0, .ppMetricNames = names.data(),
             .numMetrics = names.size(), .pMetricValues = values.data());
  Counters counters;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i])) counters[names_[i]] = values[i];
  }
  return counters;
}

}  // namespace warpsmith
