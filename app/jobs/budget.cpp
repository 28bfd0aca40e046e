#include "app/jobs/budget.hpp"

#include <fmt/format.h>

#include <map>

#include "base/text.hpp"

namespace warpsmith {

double parse_seconds(const Word& text) {
  static const std::map<std::string, double> units{
      {"ms", 1e-3}, {"s", 1},       {"sec", 1},      {"secs", 1},    {"second", 1},   {"seconds", 1},
      {"m", 60},    {"min", 60},    {"mins", 60},    {"minute", 60}, {"minutes", 60}, {"h", 3600},
      {"hr", 3600}, {"hour", 3600}, {"hours", 3600}, {"d", 86400},   {"day", 86400},  {"days", 86400}};
  constexpr double year = 365 * 86400.0;
  constexpr const char* numerals = "0123456789.";
  const std::string written = lowercase(trimmed(text.text)) + (parse_real(text.text) ? "s" : "");
  double seconds = 0;
  bool valid = true;
  for (std::size_t at = 0; valid && at < written.size();) {
    const std::size_t unit_at = std::min(written.find_first_not_of(numerals, at), written.size());
    const std::size_t end = std::min(written.find_first_of(numerals, unit_at), written.size());
    const auto number = parse_real(written.substr(at, unit_at - at));
    const auto unit = units.find(std::string(trimmed(written.substr(unit_at, end - unit_at))));
    valid = number && unit != units.end();
    if (valid) seconds += number.value_or(0) * unit->second;
    at = end;
  }
  if (!valid || seconds <= 0 || seconds > year) {
    fail(text.where, fmt::format("'{}' is not a duration above zero and up to a year, such as 90s, 10m or 8h",
                                 text.text));
  }
  return seconds;
}

Budget parse_budget(const Word& text) {
  if (!parse_real(text.text)) return {parse_seconds(text), false};
  const std::int64_t count = parse_integer(text.text).value_or(0);
  if (count < 1)
    fail(text.where,
         fmt::format("a budget is a count of variants from 1 up, or a duration such as 90s; not '{}'",
                     text.text));
  return {static_cast<double>(count), true};
}

}  // namespace warpsmith
