// A CUDA program goes in, and a workload of the launches that took its time comes out.
#pragma once

#include "app/jobs/plain/draft.hpp"
#include "app/tuning/session.hpp"

namespace warpsmith {

struct CaptureOptions {
  std::vector<std::string> command;
  std::vector<std::string> sources;
  BuildFlags flags;
  fs::path output;
  std::size_t max_mib = 2048;
};

/// One kernel at one grid and block.
struct CapturedKernel {
  std::string name;
  std::int64_t calls = 0;
  double time_us = 0;
  double share = 0;
  /// Why it is not in the workload, if it is not.
  std::string left_out;
};

struct CaptureResult {
  /// As a shell would give it.
  int exit_code = 0;
  /// The slowest first.
  std::vector<CapturedKernel> kernels;
  /// Empty if no kernel could be kept.
  fs::path workload;
};

/// The program has this one's standard streams.
CaptureResult capture(const Session& session, const CaptureOptions& options);

}  // namespace warpsmith
