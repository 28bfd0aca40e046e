// The JSON files of other tuners: T4 results, KTT's own results, and Kernel Tuner's caches.
#pragma once

#include "corpus/interchange.hpp"

namespace warpsmith {

/// It holds one result at a time as JSON, so a file takes little more memory than its text.
ForeignResults read_json_results(const fs::path& path, std::string text);

}  // namespace warpsmith
