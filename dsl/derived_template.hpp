// The plain template that an operator gets when nobody has written one: its reference, as kernels.
#pragma once

#include "dsl/operator.hpp"

namespace warpsmith {

/// The text of a .kern file, for a person or a language model to go on from. Null for an operator with hooks,
/// or with an output that has no reference.
Source derived_template(const Operator& op);

}  // namespace warpsmith
