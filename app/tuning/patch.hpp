// A plain kernel's winner as a patch to its user's own files.
#pragma once

#include "app/jobs/job.hpp"
#include "corpus/result.hpp"

namespace warpsmith {

/// Empty if the variant changes nothing in the source.
std::string patch_for(const Entry& entry, const Genes& genes, const Target& target);

/// Writes JOB.patch in the folder, or one for each entry of a job that has several, and notes that in the
/// result.
void save_patches(const Job& job, const fs::path& folder, TuneResult& tuned);

}  // namespace warpsmith
