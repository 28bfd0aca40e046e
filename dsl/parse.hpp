// Text to declarations. These know only the grammar; `read_operator` and `bind_template` check the meaning.
#pragma once

#include "dsl/operator.hpp"
#include "dsl/template.hpp"

namespace warpsmith {

Operator parse_operator(const Source& source);
Template parse_template(const Source& source);
/// The expression that fills `where`.
Expr parse_expression(const Location& where);

}  // namespace warpsmith
