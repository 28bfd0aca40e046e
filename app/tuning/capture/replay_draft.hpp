// A launch that a program made, as a job that makes it again.
#pragma once

#include "app/jobs/plain/draft.hpp"
#include "engine/capture/snapshot.hpp"

namespace warpsmith {

struct NamedKernel {
  /// As C++ would name it: "ns::blur<float, 4>".
  std::string name;
  /// None for a C name.
  std::vector<KernelParameter> parameters;
};

NamedKernel kernel_named(const std::string& symbol);

struct ReplayDraft {
  Draft draft;
  /// Those of the snapshot's that it names.
  std::vector<std::string> files;
  /// Why there is none, if there is none.
  std::string obstacle;
};

/// `source` is null if it is not known. The job looks for its files in the folder `data`.
ReplayDraft replay_draft(CompilerPool& compilers, const capturing::Snapshot& snapshot,
                         const SourceView* source, const std::string& data);

}  // namespace warpsmith
