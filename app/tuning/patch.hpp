// A plain kernel's winner as a patch to its user's own files, or as a new file if a model rewrote it.
#pragma once

#include "app/jobs/job.hpp"
#include "corpus/corpus.hpp"
#include "corpus/result.hpp"

namespace warpsmith {

/// Empty if the variant changes nothing in the source.
std::string patch_for(const Entry& entry, const Genes& genes, const Target& target);

/// A variant of a rewrite, as a .cu file that says how to launch it.
std::string source_for(const Entry& entry, const Template& rewrite, const Genes& genes, const Target& target);

/// Writes JOB.patch or JOB.rewritten.cu in the folder, or one for each entry of a job that has several, and
/// notes that in the result.
void save_winners(const Job& job, const Corpus& corpus, const fs::path& folder, TuneResult& tuned);

}  // namespace warpsmith
