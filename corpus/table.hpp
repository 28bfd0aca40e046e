// CSV files, gzipped or plain, as spreadsheets save them too.
#pragma once

#include <functional>
#include <vector>

#include "base/source.hpp"

namespace warpsmith {

inline constexpr std::size_t max_table_bytes = 256U << 20U;

struct TableRow {
  std::vector<std::string> cells;
  Location where;
};

/// A text file of up to `max_table_bytes`, gzipped or plain.
Source read_data_file(const fs::path& path);
/// The same as UTF-8 that the caller may change.
std::string read_data_text(const fs::path& path);

/// Calls `visit` with each row that is not blank. The separator is a comma, a semicolon or a tab.
void read_table(const Source& source, const std::function<void(TableRow)>& visit);

/// With its line's end.
std::string csv_line(std::vector<std::string> cells);

/// Gzipped unless the name ends in .csv.
void write_table(const fs::path& path, const std::vector<std::vector<std::string>>& rows);

}  // namespace warpsmith
