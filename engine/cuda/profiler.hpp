// CUPTI's Range Profiler on the current context: one user range, replayed by running the work again.
#pragma once

#include <functional>

#include "engine/cuda/metrics.hpp"

struct CUpti_RangeProfiler_Object;  // NOLINT(readability-identifier-naming)

namespace warpsmith {

/// It stays enabled between counts, which does not disturb timing, and lasts as long as its process.
class Profiler {
 public:
  /// Throws MachineError if this machine has no counters to give.
  explicit Profiler(int ordinal);

  /// Each pass calls `prepare`, and counts what `work` queues.
  Counted count(Depth depth, const std::function<void()>& prepare, const std::function<void()>& work);

 private:
  void enable();
  Counters collect(const MetricSet& set, const std::function<void()>& prepare,
                   const std::function<void()>& work);

  std::string chip_;
  std::map<Depth, MetricSet> sets_;
  CUpti_RangeProfiler_Object* object_ = nullptr;
  std::optional<Depth> configured_;
  /// CUPTI keeps a pointer to this.
  std::vector<std::uint8_t> data_;
};

}  // namespace warpsmith
