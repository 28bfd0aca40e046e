// Turns an operator as it was declared, with its family's parts and its own, into one that stands alone.
#pragma once

#include "dsl/operator.hpp"

namespace warpsmith {

/// Each returns whether the value changed.
bool choose_type(Operator& op, const Word& name, const Word& type);
bool choose_parameter(Operator& op, const Word& name, const Word& number);
/// Makes the choices, and adds those that change anything to the operator's text.
void record_choices(Operator& op, const Choices& choices);

/// Writes out types and lets, places views, drops what is absent, and gives each hooked output its reference.
void finish_operator(Operator& op);

}  // namespace warpsmith
