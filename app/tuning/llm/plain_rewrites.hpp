// What is particular to rewriting a kernel in plain CUDA: the model sees its device code alone, and the new
// kernel must take the old one's place in its user's program.
#pragma once

#include "dsl/template.hpp"

namespace warpsmith {

/// In place of the manual.
extern const char* const plain_guide;

/// A user's source without its host functions and its runs of empty lines.
std::string shown_source(const std::string& source);

/// Disarms each line that only includes one of the toolkit's headers, so that any #include that is left can
/// be refused.
std::string without_toolkit_includes(const std::string& text);

/// Fails unless the rewrite is plain too, with its parent's arguments and compiler options.
void check_same_call(const Template& rewrite, const Template& parent);

}  // namespace warpsmith
