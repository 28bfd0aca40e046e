// The sizes at which an operator is run.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace warpsmith {

/// A value for each dim.
using Shape = std::map<std::string, std::int64_t>;

/// "K=64 M=8"
std::string describe(const Shape& shape);

}  // namespace warpsmith
