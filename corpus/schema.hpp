// The corpus's tables. A new file and an old one go through the same migrations, so they end up alike.
// docs/corpus.md has the format.
#pragma once

#include "corpus/sqlite.hpp"

namespace warpsmith {

inline constexpr int corpus_format = 2;

/// 0 for a file with no tables yet. Refuses a database that is foreign, or newer than this program.
int format_of(const sql::Database& database);

/// To today's format, in one transaction.
void migrate(const sql::Database& database);

}  // namespace warpsmith
