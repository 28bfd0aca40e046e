// SQLite's connection and statement as RAII types, with failures as errors that name the file.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/errors.hpp"
#include "base/files.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace warpsmith::sql {

/// Marks the errors that come from a database, whichever kind they are of.
struct Failure {};

/// Another process holds the lock that was needed.
struct Busy : MachineError, Failure {
  using MachineError::MachineError;
};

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

  /// Makes it ready for new values.
  Statement& reset();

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
  enum class Mode : std::uint8_t {
    /// Makes the file if there is none.
    write,
    /// Takes no lock and makes no file. A read fails once the file has changed.
    frozen,
  };

  /// `name` is what errors call it, if that is not its path.
  explicit Database(const fs::path& path, Mode mode = Mode::write, const fs::path& name = {});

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
  [[noreturn]] void refuse(const std::string& cause) const;
  /// Throws MachineError if a frozen file has changed.
  void check_unchanged() const;

  /// Commits all that `changes` does, or none of it.
  void transaction(const std::function<void()>& changes) const;
  /// Whether closing moves the write-ahead log into the file.
  void checkpoint_on_close(bool wanted) const;

  [[nodiscard]] const fs::path& name() const { return name_; }
  /// For ATTACH.
  [[nodiscard]] const std::string& uri() const { return uri_; }
  [[nodiscard]] sqlite3* handle() const { return connection_.get(); }

 private:
  fs::path path_;
  fs::path name_;
  std::string uri_;
  std::optional<fs::file_time_type> frozen_at_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace warpsmith::sql
