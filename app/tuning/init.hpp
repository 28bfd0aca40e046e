// A .cu file goes in, and a job for one of its kernels comes out.
#pragma once

#include "app/jobs/plain/draft.hpp"
#include "app/tuning/session.hpp"

namespace warpsmith {

struct InitOptions {
  fs::path file;
  /// Empty for the file's first.
  std::string kernel;
  BuildFlags flags;
};

struct InitResult {
  Draft draft;
  /// All that the file has.
  std::vector<std::string> kernels;

  /// The job, for a file in this folder.
  [[nodiscard]] std::string text(const fs::path& folder) const;
};

InitResult init_job(const Session& session, const InitOptions& options);

}  // namespace warpsmith
