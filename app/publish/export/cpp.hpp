// The C++ face of an export. Users' names reach it only as identifiers that the DSL has checked, or as
// escaped strings.
#pragma once

#include "app/publish/export/package.hpp"

namespace warpsmith {

std::string cpp_header(const Package& package);
/// The launch table and the cubins as data, and the one function that hands them to the launcher.
std::string cpp_source(const Package& package);
std::string cmake_lists(const Package& package);

}  // namespace warpsmith
