// Rebuilds a stored outcome from the corpus alone, and says whether it still holds.
#pragma once

#include "app/tuning/session.hpp"
#include "corpus/result.hpp"

namespace warpsmith {

struct ReproduceOptions {
  std::string id;
  fs::path corpus;
  std::optional<int> device;
  bool no_torch = false;
};

struct Reproduction {
  Setting setting;
  Record original;
  std::string device;
  Outcome outcome;
  bool same_code = false;
  /// How this machine differs from the original.
  std::vector<std::string> differences;
  /// Fresh timing beside the baselines, on a GPU.
  std::optional<EntryResult> timing;
};
Reproduction reproduce(const Session& session, const ReproduceOptions& options);

}  // namespace warpsmith
