#include "corpus/table.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/tokenizer.hpp>
#include <cstring>

#include "base/text.hpp"

namespace warpsmith {
namespace {

std::string read_maybe_gzipped(const fs::path& path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  const auto refuse = [&](const char* cause) {
    throw InputError(fmt::format("{}: error: {}", path.string(), cause));
  };
  if (!file) refuse(std::strerror(errno));
  std::string bytes;
  std::vector<char> chunk(1U << 16U);
  for (int got = 1; got > 0;) {
    got = gzread(file.get(), chunk.data(), static_cast<unsigned>(chunk.size()));
    // After every read, because some versions of zlib forget at the next one that the file ended early.
    int code = Z_OK;
    gzerror(file.get(), &code);
    if (code != Z_OK) refuse(code == Z_ERRNO ? std::strerror(errno) : "it is truncated or damaged");
    bytes.append(chunk.data(), static_cast<std::size_t>(std::max(got, 0)));
    if (bytes.size() > max_table_bytes) refuse("it is larger than the limit of 256 MiB");
  }
  return bytes;
}

std::string gzipped(std::string text) {
  constexpr int gzip_window = 15 + 16;
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY);
  std::string bytes(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_out = static_cast<uInt>(bytes.size());
  deflate(&stream, Z_FINISH);
  bytes.resize(stream.total_out);
  deflateEnd(&stream);
  return bytes;
}

}  // namespace

Source read_data_file(const fs::path& path) { return make_source(path.string(), read_maybe_gzipped(path)); }

std::string read_data_text(const fs::path& path) { return normalise_text(read_maybe_gzipped(path)); }

void read_table(const Source& source, const std::function<void(TableRow)>& visit) {
  const std::string& text = source->text;
  std::string separator;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    const std::string line = text.substr(start, end - start);
    if (line.find_first_not_of(" \t,;\"") == std::string::npos || line.starts_with("sep=")) continue;
    // A title above the header has one cell.
    if (separator.empty() && line.find_first_of(",;\t") > line.find_last_not_of(",;\t")) continue;
    if (separator.empty())
      separator =
          std::ranges::max({',', ';', '\t'}, {}, [&](char mark) { return std::ranges::count(line, mark); });
    TableRow row{{}, {source, start, line.size()}};
    for (const auto& cell : boost::tokenizer<boost::escaped_list_separator<char>>(
             line, boost::escaped_list_separator<char>("", separator, "\"")))
      row.cells.emplace_back(trimmed(cell));
    // Where the separator is a semicolon, the comma is the decimal mark.
    for (auto& cell : row.cells) {
      if (separator == ";" && cell.find_first_not_of("0123456789,eE+-") == std::string::npos)
        std::ranges::replace(cell, ',', '.');
    }
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    visit(std::move(row));
  }
}

std::string csv_line(std::vector<std::string> cells) {
  for (auto& cell : cells) {
    if (cell.find_first_of(",;\"\t\n") != std::string::npos)
      cell = '"' + boost::replace_all_copy(cell, "\"", "\"\"") + '"';
  }
  return join(cells, ",") + "\n";
}

void write_table(const fs::path& path, const std::vector<std::vector<std::string>>& rows) {
  std::string text;
  for (const auto& row : rows) text += csv_line(row);
  write_output(path, lowercase(path.extension().string()) == ".csv" ? text : gzipped(text));
}

}  // namespace warpsmith
