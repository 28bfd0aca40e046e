#include "corpus/file.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <fstream>
#include <thread>

#include "base/source.hpp"
#include "corpus/schema.hpp"

namespace warpsmith {
namespace {

constexpr int attempts = 20;

void pause_before(int attempt) { std::this_thread::sleep_for(std::chrono::milliseconds(10 * attempt)); }

fs::path log_of(const fs::path& path) { return path.string() + "-wal"; }

// It changes whenever the write-ahead log starts again. Empty if there is no log, or nothing in it.
std::string log_header(const fs::path& path) {
  std::array<char, 32> header{};
  return std::ifstream(log_of(path), std::ios::binary).read(header.data(), header.size())
             ? std::string(header.data(), header.size())
             : "";
}

// While one log lasts, the file changes only in pages that the log holds. So the file, and then the log, make
// a sound copy whatever a writer does meanwhile. Returns false if the log did not last.
bool copied_whole(const fs::path& path, const fs::path& copy) {
  const auto written = fs::last_write_time(path);
  const std::string header = log_header(path);
  for (const std::string ending : {"", "-journal", "-wal"}) {
    const fs::path to = copy.string() + ending;
    std::error_code error;
    fs::remove(to);
    if (fs::copy_file(path.string() + ending, to, error))
      fs::permissions(to, fs::perms::owner_read | fs::perms::owner_write);
    // So it ends when the log is cut short under it.
    if (error == std::errc::io_error && ending == "-wal") return false;
    if (error && error != std::errc::no_such_file_or_directory)
      throw MachineError(
          fmt::format("cannot copy {}{} to read it: {}", path.string(), ending, error.message()));
  }
  return log_header(path) == header && (!header.empty() || fs::last_write_time(path) == written);
}

void check_pages(const sql::Database& database) {
  auto report = database.query("PRAGMA quick_check(1)");
  report.step();
  if (report.text() != "ok") database.refuse("it is damaged");
}

}  // namespace

CorpusFile::CorpusFile(const fs::path& path, Access access) {
  if (access == Access::read) {
    open_to_read(path);
    return;
  }
  // SQLite does not wait when two processes switch a new file to write-ahead logging at once.
  for (int attempt = 1;; ++attempt) {
    try {
      open_to_write(path);
      return;
    } catch (const sql::Busy&) {
      if (attempt == attempts) throw;
      pause_before(attempt);
    }
  }
}

void CorpusFile::open_to_read(const fs::path& path) {
  constexpr std::uintmax_t cheap_to_copy = 16U << 20U;
  std::error_code error;
  if (!fs::is_regular_file(path, error))
    fail({}, fmt::format("there is no corpus at {}; 'warpsmith tune' makes one", path.string()));
  if (!std::ifstream(path))
    fail({}, fmt::format("the corpus {} cannot be read: {}", path.string(), std::strerror(errno)));

  const fs::path real = fs::canonical(path);
  if (fs::file_size(real) > cheap_to_copy && !fs::exists(log_of(real))) {
    database_ = std::make_unique<sql::Database>(real, sql::Database::Mode::frozen, path);
    if (format_of(*database_) == corpus_format) return;
  }
  const fs::path copy = folder_.emplace().path() / "corpus.db";
  for (int attempt = 1; !copied_whole(real, copy); ++attempt) {
    if (attempt == attempts)
      throw MachineError(
          fmt::format("the corpus {} kept changing while it was read; try again", path.string()));
    pause_before(attempt);
  }
  database_ = std::make_unique<sql::Database>(copy, sql::Database::Mode::write, path);
  database_->execute("PRAGMA synchronous = OFF");
  migrate(*database_);
}

void CorpusFile::open_to_write(const fs::path& path) {
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  const bool had_log = fs::exists(log_of(fs::weakly_canonical(path, error)), error);
  database_ = std::make_unique<sql::Database>(path);

  // Until the file is known to be sound, not even the log that a killed run left is moved into it.
  database_->checkpoint_on_close(!had_log);
  static_cast<void>(format_of(*database_));
  check_pages(*database_);
  database_->checkpoint_on_close(true);

  // A commit survives the death of the process without waiting for the disk. A reader's copy starts again
  // whenever the log does, so the log is left to grow to 32 MiB.
  database_->execute(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 8000");
  migrate(*database_);
}

}  // namespace warpsmith
