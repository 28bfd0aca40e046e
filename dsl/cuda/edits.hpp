// Changes to a user's source that leave every line at its number.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::cuda_text {

struct Edit {
  /// It points into the source, and is empty where text is only added.
  std::string_view old_text;
  /// '\r' stands for a line break.
  std::string new_text;
};

inline Edit insert_before(std::string_view place, std::string text) {
  return {place.substr(0, 0), std::move(text)};
}
inline Edit insert_after(std::string_view place, std::string text) {
  return {place.substr(place.size()), std::move(text)};
}

/// An edit within text that an earlier one replaces is left out. Line breaks that an edit removes follow its
/// new text.
std::string edited(std::string_view source, std::vector<Edit> edits);

}  // namespace warpsmith::cuda_text
