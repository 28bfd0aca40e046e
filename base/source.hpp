// Text that a user wrote, places in it, and errors that point at those places.
#pragma once

#include <memory>
#include <string>

#include "base/errors.hpp"
#include "base/files.hpp"

namespace warpsmith {

inline constexpr std::size_t max_source_bytes = 1U << 20U;

struct SourceFile {
  std::string path;
  std::string text;  // UTF-8 with LF line ends
};
using Source = std::shared_ptr<const SourceFile>;

struct Location {
  Source file;
  std::size_t offset = 0;
  std::size_t length = 0;

  [[nodiscard]] int line() const;
  [[nodiscard]] std::string text() const;
};

/// A name as it stands in a file.
struct Word {
  std::string text;
  Location where;
};

/// UTF-8 with LF line ends, from UTF-8, UTF-16 or Windows-1252 with any line ends and a byte-order mark or
/// none.
std::string normalise_text(std::string bytes);

Source make_source(std::string path, std::string bytes);

/// `named_at` is where the path was written, for the error if the file cannot be read.
Source read_source(const fs::path& path, const Location& named_at = {});

/// A #line for a compiler, so that its errors point into the file.
std::string line_directive(const Location& where);

/// Throws an InputError with file, line, column, the line's text and a caret.
[[noreturn]] void fail(const Location& where, const std::string& message);

}  // namespace warpsmith
