// Numbers and tables as a person reads them.
#pragma once

#include <string>
#include <vector>

#include "base/statistics.hpp"

namespace warpsmith {

/// "177.2 us", "1.396 ms"
std::string format_time(double microseconds);
/// "97.5%"
std::string format_percent(double fraction);
/// "42s", "3m05s", "8h00m"
std::string format_duration(double seconds);
/// "1.02x (1.01 to 1.03)", or "no measurable difference (0.99 to 1.01)"
std::string format_speedup(const Ratio& ratio);
using Rows = std::vector<std::vector<std::string>>;
/// Columns aligned, each line indented.
std::string format_table(const Rows& rows);
/// A label, and text that is wrapped beside it.
std::string format_paragraph(const std::string& label, const std::string& text);
/// Without control characters, which could drive a terminal.
std::string printable(std::string text);

}  // namespace warpsmith
