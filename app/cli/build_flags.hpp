// The options that `init` and `capture` share.
#pragma once

#include "app/cli/flags.hpp"
#include "app/jobs/plain/draft.hpp"

namespace warpsmith {

inline void declare_build_flags(Flags& flags, BuildFlags& build) {
  flags.list("-I,--include", "DIR", "A folder of headers, as for nvcc", build.include_folders);
  flags.list("-D,--define", "NAME[=VALUE]", "A macro, as for nvcc", build.macros);
}

}  // namespace warpsmith
