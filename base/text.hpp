// Small string helpers: letter case, suggestions for misspelt names, numbers and content hashes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

std::string lowercase(std::string_view text);
std::string_view trimmed(std::string_view text);
/// At most `most` bytes from the start of UTF-8 text, ending between two characters.
std::string_view cut_short(std::string_view text, std::size_t most);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// The position of `name`: an exact match, else the only one that differs in letter case alone.
std::optional<std::size_t> find_name(const std::vector<std::string>& names, std::string_view name);

/// "; did you mean 'X'?" if a known name is close, else the known names if they are few.
std::string suggestion(std::string_view name, const std::vector<std::string>& known);

bool is_identifier(std::string_view text);

/// Whether `word` stands in `code` as a whole identifier.
bool mentions(std::string_view code, std::string_view word);

std::optional<std::int64_t> parse_integer(std::string_view text);
/// Finite numbers only.
std::optional<double> parse_real(std::string_view text);

std::uint64_t hash64(std::string_view bytes);
/// Sixteen hex digits that identify the parts; moving text from one part to the next changes them.
std::string fingerprint(const std::vector<std::string_view>& parts);

/// The `name` of each item.
template <class Items>
std::vector<std::string> names_of(const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(item.name);
  return names;
}

}  // namespace warpsmith
