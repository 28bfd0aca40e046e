// NVRTC and the emulator take device code alone, and a user's file often has a `main` and its helpers too.
#pragma once

#include <string>
#include <vector>

namespace warpsmith {

/// Whether standard.cuh stands in for this header.
bool is_standard_header(std::string_view header);

std::vector<std::string> included_headers(std::string_view source);

/// Puts standard.cuh in place of the standard headers, and blanks the functions outside classes that only the
/// host could call. Lines keep their numbers. A function whose heading has one of the file's own macros is
/// kept, since that may stand for `__device__`.
std::string device_code_of(std::string_view source);

/// Empties the kernels that this one does not launch, which would only cost time to compile.
std::string without_other_kernels(std::string_view source, std::string_view kernel);

}  // namespace warpsmith
