#include "app/sweep/shift.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "app/output/progress.hpp"
#include "app/signals.hpp"
#include "dsl/text.hpp"

namespace warpsmith {
namespace {

double unix_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

class Keeper {
 public:
  Keeper(const SweepPlan& plan, const TunerOptions& options, const Bench& bench, CompilerPool& compilers,
         const fs::path& path)
      : plan_(plan), corpus_(path, Corpus::Access::write), tuner_(options, bench, compilers, corpus_) {}

  Shift work(const std::string& device) && {
    const auto start = Clock::now();
    recall(device);
    enlist();
    search();
    std::vector<EntryResult> results;
    for (std::size_t i = 0; i < row_of_.size(); ++i)
      attempt(rows_[row_of_[i]], [&] { results.push_back(close(i)); });
    for (auto& row : rows_) row.process.clear();
    save_all();
    TuneResult tuned = tuner_.summary(std::move(results));
    tuned.seconds = seconds_since(start);
    return {std::move(rows_), std::move(tuned)};
  }

 private:
  void recall(const std::string& device) {
    const auto stored = Journal(corpus_).sweep_rows();
    for (const auto& job : plan_.jobs) {
      for (const auto& entry : job.entries) {
        SweepRow row{plan_.id, std::ssize(rows_), device, entry.name};
        const auto known = std::ranges::find_if(stored, [&](const SweepRow& old) {
          return old.sweep == row.sweep && old.position == row.position && old.device == device;
        });
        if (known != stored.end()) row = *known;
        seconds_ = std::max(seconds_, row.seconds);
        row.state = "waiting";
        row.note.clear();
        row.process = fmt::format("{} {}", host_name(), getpid());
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
    Journal(corpus_).store(row);
  }

  void save_all() {
    for (auto& row : rows_) save(row);
  }

  // Only a failure of the corpus ends the sweep.
  void attempt(SweepRow& row, const std::function<void()>& work) {
    try {
      work();
    } catch (const sql::Failure&) {
      throw;
    } catch (const std::runtime_error& error) {
      row.state = "failed";
      row.note = error.what();
      progress_.say(fmt::format("{} failed: {}", row.name, row.note));
    }
    save(row);
  }

  void enlist() {
    std::size_t position = 0;
    for (const auto& job : plan_.jobs) {
      for (const auto& entry : job.entries) {
        if (stop_signal != 0) return;
        attempt(rows_[position], [&] {
          const std::size_t campaign = tuner_.enlist(job, entry);
          row_of_.push_back(position);
          SweepRow& row = rows_[position];
          if (row.inherited < 0) row.inherited = std::ssize(tuner_.campaigns()[campaign].outcomes());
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
    row.variants = std::max<std::int64_t>(0, std::ssize(campaign.outcomes()) - row.inherited);
    row.best_us = campaign.best_us();
    row.state = campaign.exhausted() ? "converged" : "searching";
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
      if (progress_.due()) progress_.show(progress_line(schedule, campaign));
      if (seconds_since(saved) < save_seconds) return;
      saved = Clock::now();
      for (std::size_t i = 0; i < row_of_.size(); ++i) {
        const std::string state = rows_[row_of_[i]].state;
        if (update(i).state != state) save(rows_[row_of_[i]]);
      }
    });
    seconds_ = before + tuner_.summary({}).search_seconds;
    if (stop_signal == 0) seconds_left_ = 0;
    save_all();
  }

  EntryResult close(std::size_t campaign) {
    SweepRow& row = update(campaign);
    if (stop_signal == 0) progress_.show(fmt::format("{}: verifying the leaders", row.name));
    EntryResult result = tuner_.close(campaign);
    if (stop_signal != 0) return result;
    row.state = result.best ? "done" : "failed";
    row.best_us = result.best ? result.front[*result.best].time_us : 0;
    if (!result.best)
      row.note = result.failures.empty() ? join(result.notes, "; ")
                                         : "no variant works: " + result.failures.front().reason;
    return result;
  }

  const SweepPlan& plan_;
  Corpus corpus_;
  Tuner tuner_;
  Progress progress_;
  std::vector<SweepRow> rows_;
  /// For each campaign.
  std::vector<std::size_t> row_of_;
  double seconds_ = 0;
  double seconds_left_ = 0;
};

}  // namespace

Shift work_shift(const SweepPlan& plan, const TunerOptions& options, const Bench& bench,
                 const std::string& device, CompilerPool& compilers, const fs::path& corpus) {
  return Keeper(plan, options, bench, compilers, corpus).work(device);
}

// A process on another machine cannot be asked, and one entry's closing can be silent for minutes.
bool running(const SweepRow& row) {
  constexpr double longest_silence = 900;
  const auto space = row.process.rfind(' ');
  if (space == std::string::npos) return false;
  if (row.process.substr(0, space) != host_name()) return unix_time() - row.heartbeat < longest_silence;
  const auto process = static_cast<pid_t>(parse_integer(row.process.substr(space + 1)).value_or(0));
  return process > 0 && (kill(process, 0) == 0 || errno == EPERM);
}

}  // namespace warpsmith
