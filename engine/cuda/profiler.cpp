#include "engine/cuda/profiler.hpp"

#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <fmt/format.h>

#include <utility>

#include "base/text.hpp"
#include "engine/cuda/driver.hpp"

namespace warpsmith {

#define PROFILER_CALL(step, ...)                                            \
  CUPTI_CALL(cuptiRangeProfiler##step, CUpti_RangeProfiler_##step##_Params, \
             .pRangeProfilerObject = object_ __VA_OPT__(, ) __VA_ARGS__)

Profiler::Profiler(int ordinal) {
  CUPTI_CALL(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params);
  chip_ = CUPTI_CALL(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params,
                     .deviceIndex = static_cast<std::size_t>(ordinal))
              .pChipName;
}

void Profiler::enable() {
  if (object_ != nullptr) PROFILER_CALL(Disable);
  object_ = nullptr;
  CUcontext context = nullptr;
  CUDA_CALL(cuCtxGetCurrent, &context);
  object_ = CUPTI_CALL(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params, .ctx = context)
                .pRangeProfilerObject;
}

Counted Profiler::count(Depth depth, const std::function<void()>& prepare,
                        const std::function<void()>& work) {
  const MetricSet& set = sets_.try_emplace(depth, chip_, depth).first->second;
  Counted counted;
  if (!set.missing().empty()) counted.missing = fmt::format("{} has no {}", chip_, join(set.missing(), ", "));
  if (std::exchange(configured_, depth) == depth) {
    try {
      counted.counters = collect(set, prepare, work);
      return counted;
    } catch (const MachineError&) {  // NOLINT(bugprone-empty-catch): a fresh profiler gets one more try
    }
  }
  enable();
  counted.counters = collect(set, prepare, work);
  return counted;
}

Counters Profiler::collect(const MetricSet& set, const std::function<void()>& prepare,
                           const std::function<void()>& work) {
  auto metrics = set.metrics();
  data_.assign(PROFILER_CALL(GetCounterDataSize, .pMetricNames = metrics.data(), .numMetrics = metrics.size(),
                             .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1)
                   .counterDataSize,
               0);
  CUPTI_CALL(cuptiRangeProfilerCounterDataImageInitialize,
             CUpti_RangeProfiler_CounterDataImage_Initialize_Params, .pRangeProfilerObject = object_,
             .counterDataSize = data_.size(), .pCounterData = data_.data());
  PROFILER_CALL(SetConfig, .configSize = set.configuration().size(), .pConfig = set.configuration().data(),
                .counterDataImageSize = data_.size(), .pCounterDataImage = data_.data(),
                .range = CUPTI_UserRange, .replayMode = CUPTI_UserReplay, .maxRangesPerPass = 1,
                .numNestingLevels = 1, .minNestingLevel = 1, .passIndex = 0, .targetNestingLevel = 1);
  bool done = false;
  for (std::size_t pass = 0; !done && pass < 2 * set.passes(); ++pass) {
    prepare();
    CUDA_CALL(cuStreamSynchronize, nullptr);
    PROFILER_CALL(Start);
    PROFILER_CALL(PushRange, .pRangeName = "variant");
    work();
    PROFILER_CALL(PopRange);
    done = PROFILER_CALL(Stop).isAllPassSubmitted != 0;
    CUDA_CALL(cuStreamSynchronize, nullptr);
  }
  PROFILER_CALL(DecodeData);
  Counters counters = set.read(data_);
  if (!counters.contains("cycles") || counters.at("cycles") <= 0)
    throw MachineError("CUPTI returned no counts");
  return counters;
}

}  // namespace warpsmith
