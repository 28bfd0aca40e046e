// Which variants an export ships: for each card and shape, the best that is verified and within the job's
// limits.
#pragma once

#include "app/jobs/job.hpp"
#include "app/publish/export/package.hpp"
#include "engine/workers.hpp"

namespace warpsmith {

/// Without jobs, of every entry that the corpus has a result for. The workers rebuild a variant whose
/// machine code was not stored.
std::vector<ExportedOperator> select_variants(const Corpus& corpus, const std::vector<Job>& jobs,
                                              const Workers& workers);

}  // namespace warpsmith
