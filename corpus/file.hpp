// Opens a corpus's file. A reader changes nothing, takes no lock and makes no file beside it, so that it can
// read a read-only folder, another user's corpus, or one that a process on another host is writing.
#pragma once

#include "corpus/sqlite.hpp"

namespace warpsmith {

class CorpusFile {
 public:
  enum class Access : std::uint8_t { read, write };

  /// The database has today's format. Writing makes the file if there is none, and migrates an old one. A
  /// file that is foreign, damaged or newer is refused and left as it is. A reader sees what was there when
  /// it opened.
  CorpusFile(const fs::path& path, Access access);

  [[nodiscard]] const sql::Database& database() const { return *database_; }

 private:
  void open_to_read(const fs::path& path);
  void open_to_write(const fs::path& path);

  /// Holds a reader's own copy.
  std::optional<TemporaryFolder> folder_;
  std::unique_ptr<sql::Database> database_;
};

}  // namespace warpsmith
