// A .cu file with its own headers written into it, so that one text says all that is compiled.
#pragma once

#include <vector>

#include "base/source.hpp"

namespace warpsmith {

inline constexpr std::size_t max_included_bytes = 8U << 20U;

struct WholeSource {
  std::string text;
  /// The .cu file, then its headers.
  std::vector<fs::path> files;
};

/// Headers are looked for beside the file that names them, then in `folders`. The toolkit's are left to the
/// compiler.
WholeSource with_includes(const Source& source, const std::vector<fs::path>& folders);

}  // namespace warpsmith
