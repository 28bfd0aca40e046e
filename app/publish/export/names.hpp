// Names that C++, CMake or Python keep for themselves.
#pragma once

#include <string>

namespace warpsmith {

/// With an underscore after it, if it is a keyword.
std::string cpp_name(const std::string& name);

/// Fails unless it can name a namespace, a CMake target and a Python package.
void check_package_name(const std::string& name);

}  // namespace warpsmith
