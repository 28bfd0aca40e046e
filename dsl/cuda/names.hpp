// A gene whose name is in the user's source: as a macro that it expects, a constant that it sets itself, or
// something else of that name, such as a template's parameter.
#pragma once

#include "dsl/cuda/edits.hpp"
#include "dsl/cuda/outline.hpp"
#include "dsl/gene.hpp"

namespace warpsmith::cuda_text {

/// Where the source gives a name a value that is known when it is compiled: a #define, a constant, an alias
/// of a type, or the default of a template's parameter.
std::vector<Tokens> values_of(const Outline& outline, Token name);

/// Whether the source declares it or defines it.
bool declares(const Outline& outline, Token name);

/// Puts the genes' values in place of the source's own.
std::vector<Edit> setting_edits(const Outline& outline, const Genes& genes);

/// The source, behind a macro for each gene that it or the kernel's name uses. These macros have names of
/// their own, which no header can have.
struct WithMacros {
  std::string source;
  std::string kernel;
};
WithMacros with_macros(std::string_view source, std::string_view kernel, const Genes& genes);

}  // namespace warpsmith::cuda_text
