// One entry's part of the report.
#pragma once

#include "corpus/result.hpp"
#include "corpus/survey.hpp"

namespace warpsmith {

/// `anchor` is what links to it name.
std::string section_of(const Corpus& corpus, const EntryResult& result, const Survey& seen,
                       const std::string& anchor);

}  // namespace warpsmith
