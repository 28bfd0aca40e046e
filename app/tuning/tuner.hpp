// One run on one kind of card, for `tune` and `sweep` alike: campaigns are enlisted, searched under one
// budget, and closed.
#pragma once

#include "app/llm/arm.hpp"
#include "app/tuning/schedule.hpp"

namespace warpsmith {

/// The command line's settings, which override a job's own.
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

/// What evaluates the entries: like GPUs, or recordings.
struct Bench {
  std::function<std::unique_ptr<Evaluator>(const Entry&, const LiveOptions&)> evaluator_for;
  /// How many variants it can measure at once.
  std::size_t devices = 1;
  /// Of one device; 0 for recordings.
  double memory_bytes = 0;
  bool replayed = false;
};

Bench live_bench(CompilerPool& compilers, RunnerPool& runners);
Bench replay_bench(CompilerPool& compilers, const fs::path& recordings);

/// Throws MachineError, naming --replay, if there is no such GPU.
Runner open_gpu_runner(CompilerPool& compilers, int device);

class Tuner {
 public:
  using Observer = std::function<void(const Schedule&, std::size_t campaign)>;

  Tuner(TunerOptions options, Bench bench, CompilerPool& compilers, Corpus& corpus)
      : options_(std::move(options)), bench_(std::move(bench)), compilers_(compilers), corpus_(corpus) {}

  /// Both must outlive it. Returns the campaign's number.
  std::size_t enlist(const Job& job, const Entry& entry);
  /// `learnt` is called after each outcome is stored. A campaign whose device fails it ends, and the others
  /// go on.
  void search(const Budget& budget, const Observer& learnt);
  /// Stores the result in the corpus too.
  EntryResult close(std::size_t campaign);
  /// The counts and shares of the whole run, around these results.
  [[nodiscard]] TuneResult summary(std::vector<EntryResult> results) const;

  [[nodiscard]] const std::deque<Campaign>& campaigns() const { return campaigns_; }

 private:
  struct Recent {
    Clock::time_point when;
    std::size_t campaign;
    Variant variant;
  };

  [[nodiscard]] RewritingArm* arm_of(std::size_t campaign) const;
  void doubt_recent(std::size_t campaign, const Variant& variant);
  bool await_rewrite(Schedule& schedule);

  TunerOptions options_;
  Bench bench_;
  CompilerPool& compilers_;
  Corpus& corpus_;
  std::deque<Campaign> campaigns_;
  /// For each campaign: its job, the first campaign of its workload, and its share of the budget.
  std::vector<const Job*> jobs_;
  std::vector<std::size_t> groups_;
  std::vector<double> shares_;
  double search_seconds_ = 0;
  std::deque<Recent> recent_;
  std::map<const Job*, std::unique_ptr<RewritingArm>> arms_;
};

}  // namespace warpsmith
