// NVRTC compiles device code alone, and a user's file often has a `main` and its helpers too.
#pragma once

#include <string>

namespace warpsmith {

/// Blanks the functions outside classes that only the host could call. Lines keep their numbers, and
/// directives stay. A function whose heading has one of the file's own macros is kept, since that may stand
/// for `__device__`.
std::string without_host_functions(std::string source);

}  // namespace warpsmith
