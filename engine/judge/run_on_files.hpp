// A variant on the user's own data, which is read from and written to a folder.
#pragma once

#include "engine/judge/harness.hpp"
#include "engine/protocol.hpp"

namespace warpsmith {

/// Each tensor is NAME.bin, its elements in row-major order. Fails if an input is missing or of another size.
void run_on_files(Harness& harness, const RunOnFiles& request);

}  // namespace warpsmith
