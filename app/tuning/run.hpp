// One run of a variant on the user's own tensors.
#pragma once

#include "app/tuning/session.hpp"
#include "base/outcome.hpp"

namespace warpsmith {

struct RunOptions {
  fs::path file;
  fs::path tensors;
  /// The first GPU if there is one, else the emulator.
  std::optional<int> device;
  std::optional<double> timeout_seconds;
};

struct RunReport {
  std::string device;
  Target target;
  std::string template_name;
  Genes genes;
  /// It says whether the variant compiled and ran to its end, and not whether its outputs are right.
  Outcome outcome;
};

/// Runs the default variant of the first template that applies to the job's one entry.
RunReport run_once(const Session& session, const RunOptions& options);

}  // namespace warpsmith
