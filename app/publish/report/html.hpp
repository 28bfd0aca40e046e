// Text as HTML, and the report's charts as inline SVG. Colours come from the page's style, so they suit light
// and dark.
#pragma once

#include <string>
#include <vector>
#include "base/format.hpp"
#include "base/names.hpp"

namespace warpsmith {

/// Safe between tags and in quoted attributes.
std::string escaped(const std::string& text);

/// Cells are HTML already. An empty title or header is left out, and so is a table with no rows.
std::string table(const std::string& title, const std::vector<std::string>& header, const Rows& rows);

/// The classes of the page's style.
enum class Tone : std::uint8_t { own, other, faint };
constexpr auto enum_names(Tone /*tag*/) { return std::array{"own", "other", "faint"}; }

struct Mark {
  double x = 0;
  double y = 0;
  /// Shown under the pointer.
  std::string title;
};

struct Series {
  /// For the legend.
  std::string name;
  Tone tone = Tone::own;
  bool line = false;
  std::vector<Mark> marks;
};

/// Both axes are logarithmic; marks that are not above zero are left out.
std::string chart(const std::string& title, const std::string& x_name, const std::string& y_name,
                  const std::vector<Series>& series);

/// Two stacked parts, each a share of the full width.
std::string bar(double first, double second);

}  // namespace warpsmith
