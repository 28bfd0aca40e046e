// Files that hold a tensor's values: NumPy's .npy, and bare elements.
#pragma once

#include "dsl/operator.hpp"

namespace warpsmith {

inline constexpr std::uintmax_t max_data_bytes = 2ULL << 30U;

/// `extents` gets the array's shape.
DataFile read_npy(const fs::path& path, const Location& named_at, std::vector<Expr>& extents);
DataFile read_raw(const fs::path& path, Type type, const Location& named_at);

}  // namespace warpsmith
