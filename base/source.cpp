#include "base/source.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

#include "base/text.hpp"

namespace warpsmith {
namespace {

// Leaves the bytes alone if they are not in this encoding. Those that are UTF-8 already are not copied.
bool to_utf8(std::string& bytes, std::string_view encoding) {
  iconv_t converter = iconv_open("UTF-8", std::string(encoding).c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return false;
  const bool changes = encoding != "UTF-8";
  std::string text;
  char* in = bytes.data();
  std::size_t in_left = bytes.size();
  for (bool more = true; more;) {
    std::array<char, 4096> chunk{};
    char* out = chunk.data();
    std::size_t out_left = chunk.size();
    more = iconv(converter, &in, &in_left, &out, &out_left) == SIZE_MAX && errno == E2BIG;
    if (changes) text.append(chunk.data(), out);
  }
  iconv_close(converter);
  if (in_left == 0 && changes) bytes = std::move(text);
  return in_left == 0;
}

}  // namespace

int Location::line() const {
  const std::string_view before = std::string_view(file->text).substr(0, offset);
  return 1 + static_cast<int>(std::ranges::count(before, '\n'));
}

std::string Location::text() const { return file ? file->text.substr(offset, length) : ""; }

std::string normalise_text(std::string bytes) {
  const bool wide = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  for (const char* encoding : {wide ? "UTF-16" : "UTF-8", "WINDOWS-1252", "ISO-8859-1"}) {
    if (to_utf8(bytes, encoding)) break;
  }
  std::size_t kept = 0;
  for (std::size_t i = bytes.starts_with("\xef\xbb\xbf") ? 3 : 0; i < bytes.size(); ++i) {
    if (bytes[i] == '\r' && bytes[i + 1] == '\n') continue;
    bytes[kept++] = bytes[i] == '\r' ? '\n' : bytes[i];
  }
  bytes.resize(kept);
  return bytes;
}

Source make_source(std::string path, std::string bytes) {
  auto source = std::make_shared<SourceFile>(SourceFile{std::move(path), normalise_text(std::move(bytes))});
  if (const auto nul = source->text.find('\0'); nul != std::string::npos) {
    throw InputError(
        fmt::format("{}:{}: error: this is not a text file", source->path, Location{source, nul}.line()));
  }
  return source;
}

Source read_source(const fs::path& path, const Location& named_at) {
  const auto refuse = [&](const std::string& cause) {
    fail(named_at, fmt::format("cannot read {}: {}", path.string(), cause));
  };
  std::error_code error;
  const auto size = fs::file_size(path, error);
  if (error) refuse(error.message());
  if (size > max_source_bytes) refuse("it is larger than the limit of 1 MiB");
  auto bytes = read_bytes(path);
  if (!bytes) refuse("it cannot be opened");
  return make_source(path.string(), std::move(bytes).value_or(""));
}

std::string line_directive(const Location& where) {
  std::string name = fs::path(where.file->path).filename();
  std::ranges::replace_if(
      name, [](char letter) { return letter < ' ' || letter == '"' || letter == '\\'; }, '_');
  return fmt::format("#line {} \"{}\"\n", where.line(), name);
}

void fail(const Location& where, const std::string& message) {
  if (!where.file) throw InputError("error: " + message);
  constexpr std::size_t context = 100;  // characters shown on each side, for very long lines
  const std::string& text = where.file->text;
  const std::size_t at = std::min(where.offset, text.size());
  const std::size_t line_start = at == 0 ? 0 : text.rfind('\n', at - 1) + 1;
  const std::size_t first = std::max(line_start, cut_short(text, at - std::min(at, context)).size());
  const std::size_t last = std::min(text.find('\n', at), cut_short(text, at + context).size());
  std::string shown = text.substr(first, last - first);
  std::ranges::replace_if(shown, [](unsigned char letter) { return letter < ' '; }, ' ');
  const std::size_t width = std::max<std::size_t>(1, std::min(where.length, last - at));
  throw InputError(fmt::format("{}:{}:{}: error: {}\n{}\n{}^{}", where.file->path, where.line(),
                               at - line_start + 1, message, shown, std::string(at - first, ' '),
                               std::string(width - 1, '~')));
}

}  // namespace warpsmith
