// A corpus as one HTML page that needs no network. Every text goes through `escaped`.
#pragma once

#include "base/installation.hpp"
#include "corpus/corpus.hpp"

namespace warpsmith {

/// Returns how many entries it shows.
std::size_t write_report(const Installation& installation, const Corpus& corpus, const fs::path& output);

/// Whether `write_report` wrote it.
bool is_report(const fs::path& file);

}  // namespace warpsmith
