// How far each sweep has come, as a corpus keeps it.
#pragma once

#include "corpus/corpus.hpp"

namespace warpsmith {

enum class SweepState : std::uint8_t { waiting, searching, converged, done, failed };
constexpr auto enum_names(SweepState /*tag*/) {
  return std::array{"waiting", "searching", "converged", "done", "failed"};
}

/// One entry of one sweep on one kind of card.
struct SweepRow {
  /// Identifies the sweep's file, its entries, and the task of a Slurm array.
  std::string sweep;
  std::int64_t position = 0;
  std::string device;
  std::string name;
  SweepState state = SweepState::waiting;
  std::string note;
  /// Outcomes that the entry had when the sweep began, or -1 before that; and those that the sweep has added.
  std::int64_t inherited = -1;
  std::int64_t variants = 0;
  double best_us = 0;
  /// Of the whole sweep on these cards.
  double seconds = 0;
  double seconds_left = 0;
  /// "HOST PID" while the sweep runs, and the Unix time at which it last wrote.
  std::string process;
  double heartbeat = 0;
};

/// Committed before it returns.
void store_sweep_row(const Corpus& corpus, const SweepRow& row);
std::vector<SweepRow> sweep_rows(const Corpus& corpus);

/// For a row's `process`.
std::string this_process();

/// Where a sweep under Slurm keeps its scripts, logs and shards.
fs::path slurm_folder(const fs::path& corpus);

struct SweepStatus {
  bool running = false;
  double seconds = 0;
  double seconds_left = 0;
  std::vector<SweepRow> rows;
};

/// For each sweep and kind of card, in the corpus and its shards; the latest first.
std::vector<SweepStatus> sweep_status(const Corpus& corpus);

}  // namespace warpsmith
