#include "dsl/cuda/edits.hpp"

#include <algorithm>

namespace warpsmith::cuda_text {

std::string edited(std::string_view source, std::vector<Edit> edits) {
  std::ranges::stable_sort(
      edits, {}, [](const Edit& edit) { return std::pair(edit.old_text.data(), !edit.old_text.empty()); });
  std::string text;
  const char* copied = source.data();
  for (const auto& [old_text, new_text] : edits) {
    if (old_text.data() < copied) continue;
    text.append(copied, static_cast<std::size_t>(old_text.data() - copied)).append(new_text);
    for (std::size_t i = 0; i < old_text.size(); ++i) {
      if (old_text[i] == '\n') text += i > 0 && old_text[i - 1] == '\\' ? " \\\n" : "\n";
    }
    copied = old_text.data() + old_text.size();
  }
  return text.append(copied, source.data() + source.size());
}

}  // namespace warpsmith::cuda_text
