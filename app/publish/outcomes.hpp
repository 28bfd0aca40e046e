// A corpus's outcomes, as a file for other programs.
#pragma once

#include "corpus/corpus.hpp"

namespace warpsmith {

/// The file's ending picks the format. `what` is an operator's name, empty for all, or an outcome's id, which
/// stands for its whole setting. Returns how many were written.
std::int64_t export_outcomes(const Corpus& corpus, const std::string& what, const fs::path& output);

}  // namespace warpsmith
