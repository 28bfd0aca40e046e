// One run on one kind of card, for `tune` and `sweep` alike: campaigns are enlisted, searched under one
// budget, and closed.
#pragma once

#include "app/tuning/bench/bench.hpp"
#include "app/tuning/llm/rewriters.hpp"

namespace warpsmith {

/// Settings that override a job's own.
struct TunerOptions {
  std::optional<Budget> budget;
  std::optional<std::uint64_t> seed;
  std::optional<std::string> strategy;
  std::optional<double> timeout_seconds;
  fs::path record;
  fs::path replay;
  /// Compiler processes.
  std::size_t jobs = 1;
  bool cold = false;
  bool no_torch = false;
  bool no_counters = false;
  bool steer = false;
};

class Tuner {
 public:
  using Observer = std::function<void(const Schedule&, std::size_t campaign)>;

  Tuner(const Session& session, TunerOptions options, Bench bench, CompilerPool& compilers, Corpus& corpus);

  /// Both must outlive it. Returns the campaign's number.
  std::size_t enlist(const Job& job, const Entry& entry);
  /// `learnt` is called after each outcome is stored. A campaign whose device fails it ends, and the others
  /// go on.
  void search(const Budget& budget, const Observer& learnt);
  /// After the search: makes the entries of each range share a few variants.
  void cover_ranges();
  /// Stores the result in the corpus too. Throws what ended the campaign, if anything did.
  const EntryResult& close(std::size_t campaign);

  /// The counts of the whole run, and the results of the campaigns that were closed.
  [[nodiscard]] TuneResult summary() const;
  [[nodiscard]] const std::deque<Campaign>& campaigns() const { return campaigns_; }
  [[nodiscard]] double search_seconds() const { return search_seconds_; }

 private:
  /// What is kept beside each campaign.
  struct Enlisted {
    const Job* job = nullptr;
    double budget_share = 0;
    std::optional<EntryResult> result;
  };

  /// The numbers of the campaigns of each range.
  [[nodiscard]] std::vector<std::vector<std::size_t>> ranges() const;
  [[nodiscard]] std::vector<Campaign*> campaigns_of(const std::vector<std::size_t>& numbers);

  const Session& session_;
  TunerOptions options_;
  Bench bench_;
  CompilerPool& compilers_;
  Corpus& corpus_;
  std::deque<Campaign> campaigns_;
  std::vector<Enlisted> enlisted_;
  double search_seconds_ = 0;
  /// Last, so that its threads end before the campaigns.
  Rewriters rewriters_;
};

/// Does one entry's work. Returns what went wrong, unless that is the corpus, whose failure ends the whole
/// run.
std::optional<std::string> attempt_entry(const std::function<void()>& work);

}  // namespace warpsmith
