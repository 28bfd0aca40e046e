#include "app/tuning/sweep/shift.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace warpsmith {
namespace {

class Keeper {
 public:
  Keeper(const Session& session, const SweepPlan& plan, const TunerOptions& options, const Bench& bench,
         CompilerPool& compilers, const fs::path& path)
      : session_(session),
        plan_(plan),
        corpus_(path, Corpus::Access::write),
        tuner_(session, options, bench, compilers, corpus_) {}

  Shift work(const std::string& device) && {
    const auto start = Clock::now();
    recall(device);
    enlist();
    search();
    tuner_.cover_ranges();
    for (std::size_t i = 0; i < row_of_.size(); ++i) attempt(rows_[row_of_[i]], [&] { close(i); });
    for (auto& row : rows_) row.process.clear();
    save_all();
    TuneResult tuned = tuner_.summary();
    tuned.seconds = seconds_since(start);
    return {std::move(rows_), std::move(tuned)};
  }

 private:
  void recall(const std::string& device) {
    const auto stored = sweep_rows(corpus_);
    for (const auto& job : plan_.jobs) {
      for (const auto& entry : job.entries) {
        SweepRow row{plan_.id, std::ssize(rows_), device, entry.name};
        const auto known = std::ranges::find_if(stored, [&](const SweepRow& old) {
          return old.sweep == row.sweep && old.position == row.position && old.device == device;
        });
        if (known != stored.end()) row = *known;
        seconds_ = std::max(seconds_, row.seconds);
        row.state = SweepState::waiting;
        row.note.clear();
        row.process = this_process();
        rows_.push_back(std::move(row));
      }
    }
    if (!plan_.budget.counts_variants) seconds_left_ = std::max(0.0, plan_.budget.amount - seconds_);
    save_all();
  }

  void save(SweepRow& row) {
    row.seconds = seconds_;
    row.seconds_left = seconds_left_;
    row.heartbeat = unix_time();
    store_sweep_row(corpus_, row);
  }

  void save_all() {
    for (auto& row : rows_) save(row);
  }

  void attempt(SweepRow& row, const std::function<void()>& work) {
    if (const auto failure = attempt_entry(work)) {
      row.state = SweepState::failed;
      row.note = *failure;
      session_.tell(Progress::Kind::note, fmt::format("{} failed: {}", row.name, row.note));
    }
    save(row);
  }

  void enlist() {
    std::size_t position = 0;
    for (const auto& job : plan_.jobs) {
      for (const auto& entry : job.entries) {
        if (session_.stopped()) return;
        attempt(rows_[position], [&] {
          const std::size_t campaign = tuner_.enlist(job, entry);
          row_of_.push_back(position);
          SweepRow& row = rows_[position];
          if (row.inherited < 0) row.inherited = std::ssize(tuner_.campaigns()[campaign].ledger().outcomes());
          update(campaign);
        });
        ++position;
      }
    }
  }

  // The count of variants comes from the outcomes themselves, so no kill can put the two out of step.
  SweepRow& update(std::size_t index) {
    const Campaign& campaign = tuner_.campaigns()[index];
    SweepRow& row = rows_[row_of_[index]];
    row.variants = std::max<std::int64_t>(0, std::ssize(campaign.ledger().outcomes()) - row.inherited);
    row.best_us = campaign.best_us();
    row.state = campaign.exhausted() ? SweepState::converged : SweepState::searching;
    return row;
  }

  void search() {
    constexpr double save_seconds = 1;
    Budget left = plan_.budget;
    if (!left.counts_variants) left.amount -= seconds_;
    for (const auto& row : rows_) left.amount -= left.counts_variants ? static_cast<double>(row.variants) : 0;
    const double before = seconds_;
    auto saved = Clock::now();
    tuner_.search(left, [&](const Schedule& schedule, std::size_t campaign) {
      seconds_ = before + schedule.seconds();
      seconds_left_ = schedule.seconds_left();
      save(update(campaign));

      if (seconds_since(saved) < save_seconds) return;
      saved = Clock::now();
      for (std::size_t i = 0; i < row_of_.size(); ++i) {
        const SweepState state = rows_[row_of_[i]].state;
        if (update(i).state != state) save(rows_[row_of_[i]]);
      }
    });
    seconds_ = before + tuner_.search_seconds();
    if (!session_.stopped()) seconds_left_ = 0;
    save_all();
  }

  void close(std::size_t campaign) {
    SweepRow& row = update(campaign);
    const EntryResult& result = tuner_.close(campaign);
    if (session_.stopped()) return;
    row.state = result.best ? SweepState::done : SweepState::failed;
    row.best_us = result.best ? result.front[*result.best].time_us : 0;
    if (!result.best)
      row.note = result.failures.empty() ? join(result.notes, "; ")
                                         : "no variant works: " + result.failures.front().reason;
  }

  const Session& session_;
  const SweepPlan& plan_;
  Corpus corpus_;
  Tuner tuner_;

  std::vector<SweepRow> rows_;
  /// For each campaign.
  std::vector<std::size_t> row_of_;
  double seconds_ = 0;
  double seconds_left_ = 0;
};

}  // namespace

Shift work_shift(const Session& session, const SweepPlan& plan, const TunerOptions& options,
                 const Bench& bench, const std::string& device, CompilerPool& compilers,
                 const fs::path& corpus) {
  return Keeper(session, plan, options, bench, compilers, corpus).work(device);
}

}  // namespace warpsmith
