// A helper header as its user needs it: comments and declarations, without bodies.
#pragma once

#include <string>

namespace warpsmith {

/// It goes by lines and indents, so the header must be formatted as the library's are. Private members,
/// directives, the emulator's branches and the internal namespace are left out.
std::string outline_of(const std::string& header);

}  // namespace warpsmith
