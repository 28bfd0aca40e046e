#include "app/publish/report/html.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/source.hpp"

namespace warpsmith {
namespace {

struct Axis {
  /// Logarithms of the values at its ends, and the pixels that those lie at.
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  double from = 0;
  double to = 0;

  void cover(double value) {
    low = std::min(low, std::log10(value));
    high = std::max(high, std::log10(value));
  }

  void add_margins() {
    const double margin = std::max(0.07 * (high - low), 0.02);
    low -= margin;
    high += margin;
  }

  [[nodiscard]] double at(double value) const {
    return from + (std::log10(value) - low) / (high - low) * (to - from);
  }

  // Powers of ten where it spans several; else 1, 2 and 5 of each; else even steps.
  [[nodiscard]] std::vector<double> ticks() const {
    std::vector<double> values;
    const double span = high - low;
    if (span < 0.8) {
      const double wanted = (std::pow(10, high) - std::pow(10, low)) / 5;
      double step = std::pow(10, std::floor(std::log10(wanted)));
      for (const double factor : {2.0, 2.5, 2.0}) step *= step < wanted ? factor : 1;
      for (int i = 0; i < 8; ++i) values.push_back((std::ceil(std::pow(10, low) / step) + i) * step);
    } else {
      for (auto power = static_cast<int>(std::floor(low)); power <= high;
           power += static_cast<int>(span / 6) + 1) {
        for (const double digit : span < 2 ? std::vector{1.0, 2.0, 5.0} : std::vector{1.0})
          values.push_back(digit * std::pow(10, power));
      }
    }
    std::erase_if(values, [&](double value) { return std::log10(value) < low || std::log10(value) > high; });
    return values;
  }
};

bool shown(const Mark& mark) { return mark.x > 0 && mark.y > 0 && std::isfinite(mark.x * mark.y); }

}  // namespace

std::string escaped(const std::string& text) {
  std::string safe;
  for (const char letter : normalise_text(text)) {
    const bool special = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    safe += special ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return safe;
}

std::string table(const std::string& title, const std::vector<std::string>& header, const Rows& rows) {
  if (rows.empty()) return "";
  std::string html = (title.empty() ? "" : "<h3>" + title + "</h3>") + "<table>" +
                     (header.empty() ? "" : "<tr><th>" + join(header, "</th><th>") + "</th></tr>");
  for (const auto& row : rows) html += "<tr><td>" + join(row, "</td><td>") + "</td></tr>\n";
  return html + "</table>\n";
}

std::string chart(const std::string& title, const std::string& x_name, const std::string& y_name,
                  const std::vector<Series>& series) {
  Axis x{.from = 56, .to = 330};
  Axis y{.from = 186, .to = 8};
  for (const auto& each : series) {
    for (const auto& mark : each.marks) {
      if (!shown(mark)) continue;
      x.cover(mark.x);
      y.cover(mark.y);
    }
  }
  if (x.low > x.high) return "";
  x.add_margins();
  y.add_margins();
  std::string svg;
  for (const double tick : x.ticks())
    svg += fmt::format(
        R"(<path class="grid" d="M{0:.1f} 8V186"/><text x="{0:.1f}" y="200" text-anchor="middle">{1:.5g}</text>)",
        x.at(tick), tick);
  for (const double tick : y.ticks())
    svg += fmt::format(
        R"(<path class="grid" d="M56 {0:.1f}H330"/><text x="52" y="{0:.1f}" dy="3" text-anchor="end">{1:.5g}</text>)",
        y.at(tick), tick);
  svg += fmt::format(
      R"svg(<text x="193" y="216" text-anchor="middle">{}</text><text transform="translate(10 97) rotate(-90)" text-anchor="middle">{}</text>)svg",
      escaped(x_name), escaped(y_name));
  std::string legend;
  for (const auto& [name, tone, line, marks] : series) {
    std::string drawn;
    for (const auto& mark : marks) {
      if (!shown(mark)) continue;
      drawn += line ? fmt::format("{:.1f},{:.1f} ", x.at(mark.x), y.at(mark.y))
                    : fmt::format(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="{}">{}</circle>)",
                                  name_of(tone), x.at(mark.x), y.at(mark.y), tone == Tone::faint ? 2 : 4,
                                  mark.title.empty() ? "" : "<title>" + escaped(mark.title) + "</title>");
    }
    if (drawn.empty()) continue;
    svg += line ? fmt::format(R"(<polyline class="{}" points="{}"/>)", name_of(tone), drawn) : drawn;
    legend +=
        fmt::format(R"(<span class="{}">{}</span> {} )", name_of(tone), line ? "━" : "●", escaped(name));
  }
  return fmt::format(
      R"(<figure><figcaption><b>{0}</b><br>{1}</figcaption><svg viewBox="0 0 340 222" role="img" aria-label="{0}">{2}</svg></figure>)",
      escaped(title), legend, svg);
}

std::string bar(double first, double second) {
  return fmt::format(
      R"(<svg class="bar" viewBox="0 0 100 1" preserveAspectRatio="none"><rect class="own" width="{0:.2f}" height="1"/>)"
      R"(<rect class="other" x="{0:.2f}" width="{1:.2f}" height="1"/></svg>)",
      100 * first, 100 * second);
}

}  // namespace warpsmith
