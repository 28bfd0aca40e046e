#include "base/target.hpp"

#include <fmt/format.h>

#include <array>

#include "base/source.hpp"
#include "base/text.hpp"

namespace warpsmith {

Target Target::named(const std::string& name) {
  constexpr std::int64_t kib = 1024;
  constexpr std::array<Target, 11> cards{{
      {75, 40, 64 * kib},
      {80, 108, 163 * kib},
      {86, 84, 99 * kib},
      {87, 16, 163 * kib},
      {89, 128, 99 * kib},
      {90, 132, 227 * kib},
      {100, 148, 227 * kib},
      {103, 148, 227 * kib},
      {110, 20, 227 * kib},
      {120, 170, 99 * kib},
      {121, 48, 99 * kib},
  }};
  std::string digits = lowercase(name);
  if (digits.starts_with("sm_")) digits.erase(0, 3);
  if (digits.ends_with('a')) digits.pop_back();
  std::vector<std::string> known;
  for (const auto& card : cards) {
    if (digits == std::to_string(card.arch)) return card;
    known.push_back(card.compiler_name());
  }
  fail({}, fmt::format("unknown architecture '{}'; expected one of: {}", name, join(known, ", ")));
}

std::string Target::name() const { return fmt::format("sm_{}", arch); }

std::string Target::compiler_name() const { return name() + (arch >= 90 ? "a" : ""); }

}  // namespace warpsmith
