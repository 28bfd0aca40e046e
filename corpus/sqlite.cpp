#include "corpus/sqlite.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <cstring>

#include "base/errors.hpp"

namespace warpsmith::sql {

namespace {

template <class Error>
struct Marked : Error, Failure {
  using Error::Error;
};

// As a URI, no path can be taken for ":memory:" or for options.
std::string uri_of(const fs::path& path) {
  std::string uri = "file://";
  for (const char letter : fs::absolute(path).string())
    uri += letter == '%' || letter == '?' || letter == '#' ? fmt::format("%{:02x}", letter)
                                                           : std::string(1, letter);
  return uri;
}

}  // namespace

Statement::Statement(const Database& database, const std::string& text)
    : database_(database), statement_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* prepared = nullptr;
  database.check(sqlite3_prepare_v2(database.handle(), text.c_str(), -1, &prepared, nullptr));
  statement_.reset(prepared);
}

void Statement::bind_next(const std::string& value) {
  database_.check(sqlite3_bind_text64(statement_.get(), ++parameter_, value.data(), value.size(),
                                      SQLITE_TRANSIENT, SQLITE_UTF8));
}
void Statement::bind_next(std::int64_t value) {
  database_.check(sqlite3_bind_int64(statement_.get(), ++parameter_, value));
}
void Statement::bind_next(double value) {
  database_.check(sqlite3_bind_double(statement_.get(), ++parameter_, value));
}

void Statement::bind_next(const Blob& value) {
  database_.check(sqlite3_bind_blob64(statement_.get(), ++parameter_,
                                      value.bytes.empty() ? "" : value.bytes.data(), value.bytes.size(),
                                      SQLITE_TRANSIENT));
}

Statement& Statement::reset() {
  sqlite3_reset(statement_.get());
  parameter_ = 0;
  return *this;
}

bool Statement::step() {
  column_ = 0;
  const int code = sqlite3_step(statement_.get());
  database_.check(code);
  if (code == SQLITE_DONE) database_.check_unchanged();
  return code == SQLITE_ROW;
}

std::string Statement::text() {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column_));
  const auto size = static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column_++));
  return bytes == nullptr ? "" : std::string(bytes, size);
}
std::int64_t Statement::integer() { return sqlite3_column_int64(statement_.get(), column_++); }
double Statement::real() { return sqlite3_column_double(statement_.get(), column_++); }

Database::Database(const fs::path& path, Mode mode, const fs::path& name)
    : path_(path),
      name_(name.empty() ? path : name),
      uri_(uri_of(path) + (mode == Mode::frozen ? "?immutable=1" : "")),
      connection_(nullptr, sqlite3_close) {
  constexpr int patience_ms = 60'000;
  if (mode == Mode::frozen) frozen_at_ = fs::last_write_time(path);
  sqlite3* opened = nullptr;
  const int access = mode == Mode::frozen ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  const int code = sqlite3_open_v2(uri_.c_str(), &opened, access | SQLITE_OPEN_URI, nullptr);
  connection_.reset(opened);
  check(code);
  if (mode == Mode::write && sqlite3_db_readonly(opened, "main") == 1)
    throw MachineError(fmt::format("the corpus {} is read-only", name_.string()));
  sqlite3_busy_timeout(opened, patience_ms);
}

void Database::execute(const std::string& statements) const {
  check(sqlite3_exec(handle(), statements.c_str(), nullptr, nullptr, nullptr));
}

void Database::transaction(const std::function<void()>& changes) const {
  execute("BEGIN IMMEDIATE");
  try {
    changes();
    execute("COMMIT");
  } catch (...) {
    sqlite3_exec(handle(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Database::checkpoint_on_close(bool wanted) const {
  check(sqlite3_db_config(handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, wanted ? 0 : 1, nullptr));
}

void Database::check_unchanged() const {
  if (frozen_at_ && fs::last_write_time(path_) != *frozen_at_)
    throw Marked<MachineError>(
        fmt::format("the corpus {} changed while it was read; try again", name_.string()));
}

void Database::refuse(const std::string& cause) const {
  check_unchanged();
  throw Marked<InputError>(
      fmt::format("{}: error: this cannot be used as a corpus: {}", name_.string(), cause));
}

void Database::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return;
  const char* cause = sqlite3_errmsg(handle());
  if (code == SQLITE_NOTADB || code == SQLITE_CORRUPT || code == SQLITE_ERROR || code == SQLITE_CANTOPEN)
    refuse(cause);
  if (code == SQLITE_BUSY)
    throw Busy(fmt::format("the corpus {} is locked by another process", name_.string()));
  const int cause_in_system = sqlite3_system_errno(handle());
  throw Marked<MachineError>(fmt::format(
      "the corpus {} failed: {}{}; what it held is kept", name_.string(), cause,
      code == SQLITE_IOERR && cause_in_system != 0 ? fmt::format(" ({})", std::strerror(cause_in_system))
                                                   : ""));
}

}  // namespace warpsmith::sql
