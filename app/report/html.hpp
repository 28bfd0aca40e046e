// Text as HTML, and the report's charts as inline SVG. Colours come from the page's style, so they suit light
// and dark.
#pragma once

#include <string>
#include <vector>

namespace warpsmith {

/// Safe between tags and in quoted attributes.
std::string escaped(const std::string& text);

struct Mark {
  double x = 0;
  double y = 0;
  /// Shown under the pointer.
  std::string title;
};

struct Series {
  /// For the legend.
  std::string name;
  /// A class of the page's style: "own", "other" or "faint".
  std::string tone;
  bool line = false;
  std::vector<Mark> marks;
};

/// Both axes are logarithmic; marks that are not above zero are left out.
std::string chart(const std::string& title, const std::string& x_name, const std::string& y_name,
                  const std::vector<Series>& series);

/// Two stacked parts, each a share of the full width.
std::string bar(double first, double second);

}  // namespace warpsmith
