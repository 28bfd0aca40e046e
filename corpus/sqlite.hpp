// SQLite's connection and statement as RAII types, with failures as errors that name the file.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "dsl/files.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace warpsmith::sql {

/// Marks the errors that come from a database, whichever kind they are of.
struct Failure {};

/// Bytes that are not text.
struct Blob {
  std::string_view bytes;
};

class Database;

class Statement {
 public:
  Statement(const Database& database, const std::string& text);

  /// Values are always bound, never written into the text.
  template <class... Value>
  Statement& bind(const Value&... values) {
    (bind_next(values), ...);
    return *this;
  }

  /// Whether there is another row.
  bool step();

  /// Each reads the next column of the row.
  std::string text();
  std::int64_t integer();
  double real();

 private:
  void bind_next(const std::string& value);
  void bind_next(std::int64_t value);
  void bind_next(int value) { bind_next(std::int64_t{value}); }
  void bind_next(double value);
  void bind_next(const Blob& value);

  const Database& database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  int parameter_ = 0;
  int column_ = 0;
};

class Database {
 public:
  Database(const fs::path& path, bool writable);

  void execute(const std::string& statements) const;

  template <class... Value>
  [[nodiscard]] Statement query(const std::string& text, const Value&... values) const {
    Statement statement(*this, text);
    statement.bind(values...);
    return statement;
  }

  /// The first column of the first row, or 0.
  template <class... Value>
  [[nodiscard]] std::int64_t scalar(const std::string& text, const Value&... values) const {
    Statement statement = query(text, values...);
    return statement.step() ? statement.integer() : 0;
  }

  /// Throws InputError for a file that is damaged or not a database, and MachineError for the rest.
  void check(int code) const;
  /// Does nothing outside a transaction.
  void roll_back() const;
  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] sqlite3* handle() const { return connection_.get(); }

 private:
  fs::path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace warpsmith::sql
