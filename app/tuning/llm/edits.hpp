// Changes to a text as a model writes them: blocks that each quote some lines and give their replacement.
#pragma once

#include <optional>
#include <string>

namespace warpsmith {

/// Tells a model how to write them.
extern const char* const edit_form;

/// `text` after each of the reply's edits in turn; nothing if the reply has none. Throws InputError with a
/// reason that is meant for the model too.
std::optional<std::string> with_edits(std::string text, const std::string& reply);

}  // namespace warpsmith
