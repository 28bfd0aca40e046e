// The flow graph that keeps the compilers and the device busy together:
//   propose -> render and compile (one process a core) -> verify and time (one at a time on each device) ->
//   store and learn -> propose
#pragma once

#include "app/tuning/campaign/schedule.hpp"

namespace warpsmith {

struct PipelineOptions {
  std::size_t compilers = 1;
  std::size_t devices = 1;
  /// The most variants in flight.
  std::size_t window = 1;
  /// Results are learnt in the order proposed, so that the same seed gives the same run with any number of
  /// threads.
  bool in_order = false;
};

/// Runs until the schedule has nothing more. `learnt` is called after each outcome is stored, on one thread
/// at a time.
void run_pipeline(Schedule& schedule, const PipelineOptions& options,
                  const std::function<void(const Proposal&)>& learnt);

}  // namespace warpsmith
