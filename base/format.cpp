#include "base/format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

namespace warpsmith {

std::string format_time(double microseconds) {
  if (microseconds < 1e3) return fmt::format("{:.1f} us", microseconds);
  return microseconds < 1e6 ? fmt::format("{:.3f} ms", microseconds / 1e3)
                            : fmt::format("{:.3f} s", microseconds / 1e6);
}

std::string format_percent(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }

std::string format_duration(double seconds) {
  const auto whole = std::llround(std::min(seconds, 1e12));
  if (whole < 60) return fmt::format("{}s", whole);
  return whole < 3600 ? fmt::format("{}m{:02}s", whole / 60, whole % 60)
                      : fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string format_speedup(const Ratio& ratio) {
  const std::string claim =
      ratio.measurable() ? fmt::format("{:.3f}x", ratio.value) : "no measurable difference";
  return fmt::format("{} ({:.3f} to {:.3f})", claim, ratio.low, ratio.high);
}

std::string format_table(const Rows& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      text += fmt::format("  {:<{}}", row[i], i + 1 < row.size() ? widths[i] : 1);
    text += '\n';
  }
  return text;
}

std::string format_paragraph(const std::string& label, const std::string& text) {
  constexpr std::size_t indent = 13;
  constexpr std::size_t width = 110;
  std::string done;
  std::string line = fmt::format("  {:<{}}", label, indent - 2);
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (line.size() > indent && line.size() + word.size() >= width) {
      done += line + '\n';
      line.assign(indent, ' ');
    }
    line += ' ' + word;
  }
  return done + line + '\n';
}

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' ' && letter != '\n'; }, '?');
  return text;
}

}  // namespace warpsmith
