// A sweep on one kind of card. It keeps its progress in the corpus, so that it can be stopped at any moment
// and go on with what is left of the budget.
#pragma once

#include "app/sweep/plan.hpp"
#include "app/tuning/tuner.hpp"

namespace warpsmith {

struct Shift {
  /// A row for each entry. The results are those of the entries that were closed.
  std::vector<SweepRow> rows;
  TuneResult tuned;
};

/// `device` names the cards in the corpus. An entry that fails does not stop the others.
Shift work_shift(const SweepPlan& plan, const TunerOptions& options, const Bench& bench,
                 const std::string& device, CompilerPool& compilers, const fs::path& corpus);

/// Whether the sweep that wrote the row is still running.
bool running(const SweepRow& row);

}  // namespace warpsmith
