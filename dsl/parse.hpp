// Text to declarations. These know only the grammar; `read_operator` and `bind_template` check the meaning.
#pragma once

#include "dsl/operator.hpp"
#include "dsl/template.hpp"

namespace warpsmith {

/// The file's last operator, with all that it inherits. `finish_operator` has yet to put the parts together.
Operator parse_operator(const Source& source, const FamilyFinder& find = {}, std::size_t depth = 0);
Template parse_template(const Source& source);
/// What follows the colon of a template's heading. Returns whether it starts with `family`.
bool read_operators(Reader& in, std::vector<Word>& operators);
/// The expression that fills `where`.
Expr parse_expression(const Location& where);

}  // namespace warpsmith
