// The templates that a language model wrote for an entry, drawn as a tree with each step's gain and cost.
#pragma once

#include "corpus/corpus.hpp"

namespace warpsmith {

/// Empty if no model was asked in the winner's setting, and none wrote the winner.
std::string family_tree(const Corpus& corpus, const Record& winner);

}  // namespace warpsmith
