// Where a launch's shared arrays lie. The space's size limit and the generated code both come from this one
// sum.
#pragma once

#include "dsl/template.hpp"

namespace warpsmith {

/// Expressions in the template's own names.
struct SharedPlacement {
  Expr offset;  // bytes
  Expr pitch;   // elements from one row to the next
  Expr layout;  // a Layout
  Expr run;     // elements that move together
};

struct SharedMemory {
  std::vector<SharedPlacement> arrays;
  Expr bytes;
};

SharedMemory place_shared(const LaunchDeclaration& launch);

}  // namespace warpsmith
