// Enums that are written by name. Beside each stands a function `enum_names`, which lists the names in the
// enumerators' order.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace warpsmith {

template <class Enum>
concept Named = std::is_enum_v<Enum> && requires { enum_names(Enum{}); };

template <Named Enum>
std::string name_of(Enum value) {
  return enum_names(value).at(static_cast<std::size_t>(value));
}

template <Named Enum>
std::vector<std::string> all_names() {
  const auto names = enum_names(Enum{});
  return {names.begin(), names.end()};
}

/// In any letter case.
template <Named Enum>
std::optional<Enum> enum_named(std::string_view name) {
  const auto index = find_name(all_names<Enum>(), name);
  return index ? std::optional(static_cast<Enum>(*index)) : std::nullopt;
}

}  // namespace warpsmith
