// The templates that won on other generations of GPUs, which a port starts from.
#pragma once

#include "app/tuning/llm/prompt.hpp"

namespace warpsmith {

/// For each other architecture on which the corpus has measured this operator, the winner at the nearest
/// shape.
std::vector<Specimen> winners_elsewhere(const Corpus& corpus, const Operator& op, const Setting& here);

}  // namespace warpsmith
