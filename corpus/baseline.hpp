// What a variant was timed beside, as results and recordings keep it.
#pragma once

#include "base/names.hpp"

namespace warpsmith {

enum class BaselineKind : std::uint8_t { library, default_variant, copy };
constexpr auto enum_names(BaselineKind /*tag*/) { return std::array{"library", "default_variant", "copy"}; }

struct Baseline {
  std::string name;
  BaselineKind kind = BaselineKind::library;
  bool full_precision = true;
  double time_us = 0;
  double error = 0;
};

}  // namespace warpsmith
