// CUDA's names for numbers and for vectors of them, in terms of the element types.
#pragma once

#include "runtime/types.hpp"

namespace warpsmith {

/// "float4" is four f32.
struct Elements {
  Type type = Type::f32;
  std::int64_t width = 1;
};

/// As a job or a compiler writes it: "f32", "unsigned long", "__half2", "uchar4". A bool is a byte.
std::optional<Elements> elements_called(std::string_view name);

}  // namespace warpsmith
