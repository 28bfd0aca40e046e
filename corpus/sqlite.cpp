#include "corpus/sqlite.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <cstring>

#include "dsl/errors.hpp"

namespace warpsmith::sql {

namespace {

template <class Error>
struct Marked : Error, Failure {
  using Error::Error;
};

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

bool Statement::step() {
  column_ = 0;
  const int code = sqlite3_step(statement_.get());
  database_.check(code);
  return code == SQLITE_ROW;
}

std::string Statement::text() {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column_));
  const auto size = static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column_++));
  return bytes == nullptr ? "" : std::string(bytes, size);
}
std::int64_t Statement::integer() { return sqlite3_column_int64(statement_.get(), column_++); }
double Statement::real() { return sqlite3_column_double(statement_.get(), column_++); }

Database::Database(const fs::path& path, bool writable) : path_(path), connection_(nullptr, sqlite3_close) {
  constexpr int patience_ms = 60'000;
  sqlite3* opened = nullptr;
  // An absolute path cannot be taken for a URI or for ":memory:". A reader asks to write too, where it may,
  // so that it can clear the write-ahead log away when it leaves.
  const int code = sqlite3_open_v2(fs::absolute(path).c_str(), &opened,
                                   SQLITE_OPEN_READWRITE | (writable ? SQLITE_OPEN_CREATE : 0), nullptr);
  connection_.reset(opened);
  check(code);
  if (writable && sqlite3_db_readonly(opened, "main") == 1)
    throw MachineError(fmt::format("the corpus {} is read-only", path.string()));
  sqlite3_busy_timeout(opened, patience_ms);
}

void Database::execute(const std::string& statements) const {
  check(sqlite3_exec(handle(), statements.c_str(), nullptr, nullptr, nullptr));
}

void Database::roll_back() const { sqlite3_exec(handle(), "ROLLBACK", nullptr, nullptr, nullptr); }

void Database::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return;
  const char* cause = sqlite3_errmsg(handle());
  if (code == SQLITE_NOTADB || code == SQLITE_CORRUPT || code == SQLITE_ERROR || code == SQLITE_CANTOPEN) {
    throw Marked<InputError>(
        fmt::format("{}: error: this cannot be used as a corpus: {}", path_.string(), cause));
  }
  const int cause_in_system = sqlite3_system_errno(handle());
  throw Marked<MachineError>(fmt::format(
      "the corpus {} failed: {}{}; what it held is kept", path_.string(), cause,
      code == SQLITE_IOERR && cause_in_system != 0 ? fmt::format(" ({})", std::strerror(cause_in_system))
                                                   : ""));
}

}  // namespace warpsmith::sql
