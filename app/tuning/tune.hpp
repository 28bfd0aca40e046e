// A job goes in, and verified, timed kernels come out.
#pragma once

#include "app/tuning/campaign/tuner.hpp"

namespace warpsmith {

struct TuneOptions {
  fs::path job;
  fs::path corpus;
  /// For `tune`, the first GPU if it is empty; for `sweep`, all.
  std::optional<int> device;
  TunerOptions tuning;
};

/// An entry that fails does not stop the others; its result has no best, and says why. If all fail, it
/// throws.
TuneResult tune(const Session& session, const TuneOptions& options);

/// The same on a given bench.
TuneResult tune_on(const Session& session, const Job& job, const TunerOptions& options, const Bench& bench,
                   CompilerPool& compilers, Corpus& corpus);

}  // namespace warpsmith
