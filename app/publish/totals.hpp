// What a workload's results add up to.
#pragma once

#include "corpus/result.hpp"

namespace warpsmith {

/// The results of each workload, in order of first appearance. Entries that stand alone are left out.
std::vector<std::vector<EntryResult>> by_workload(const std::vector<EntryResult>& results);

double total_us(const std::vector<EntryResult>& results);

/// What to say first of a workload whose dominant entry is still far from its floor; otherwise empty.
std::string headline(const std::vector<EntryResult>& results);

}  // namespace warpsmith
