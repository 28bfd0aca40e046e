// What is kept of a campaign that has closed: its result in the corpus, and a recording if one was asked for.
#pragma once

#include "app/tuning/campaign/campaign.hpp"

namespace warpsmith {

/// Empty unless the job is a workload.
Workload workload_of(const Job& job);

/// With the machine code of its best.
void keep_result(const Corpus& corpus, const Campaign& campaign, const EntryResult& result);
void keep_recording(const fs::path& path, const Campaign& campaign, const EntryResult& result);

}  // namespace warpsmith
