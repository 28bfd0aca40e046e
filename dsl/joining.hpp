// What a template gets from the operator that it is bound to: names, types, and facts about it.
#pragma once

#include "dsl/template.hpp"

namespace warpsmith {

/// Fails unless the template serves the operator. Returns the operator's names that the template must not
/// declare.
Scope join_operator(Template& kernel, const Operator& op);

/// The scratch, tensor or view that a TMA descriptor is for.
const Array& mapped_array(const Template& kernel, const Operator& op, const TmaDeclaration& map);
/// Of a view, as TMA sees it: with its last two axes swapped if it is transposed.
Window mapped_window(const View& view);

}  // namespace warpsmith
