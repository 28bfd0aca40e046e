// A sweep on one kind of card. It keeps its progress in the corpus, so that it can be stopped at any moment
// and go on with what is left of the budget.
#pragma once

#include "app/jobs/sweep_plan.hpp"
#include "app/tuning/campaign/tuner.hpp"
#include "corpus/sweeps.hpp"

namespace warpsmith {

struct Shift {
  /// A row for each entry. The results are those of the entries that were closed.
  std::vector<SweepRow> rows;
  TuneResult tuned;
};

/// `device` names the cards in the corpus. An entry that fails does not stop the others.
Shift work_shift(const Session& session, const SweepPlan& plan, const TunerOptions& options,
                 const Bench& bench, const std::string& device, CompilerPool& compilers,
                 const fs::path& corpus);

}  // namespace warpsmith
