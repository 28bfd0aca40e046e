// The search for one entry of a job: what to try next, and how each variant is measured.
#pragma once

#include <deque>
#include <mutex>

#include "app/tuning/campaign/warm_start.hpp"

namespace warpsmith {

struct CampaignOptions {
  const StrategyKind* strategy = nullptr;
  std::uint64_t seed = 1;
  /// Takes no hints from other settings. The setting's own outcomes are still reused.
  bool cold = false;
  /// The counters of each parent steer its mutations.
  bool steer = false;
  /// Every variant's counters are read, for a recording.
  bool count_all = false;
  fs::path shipped_table;
};

/// `build` may run on many threads and `measure` on one for each device, while another thread proposes and
/// learns.
class Campaign {
 public:
  Campaign(const Entry& entry, std::unique_ptr<Evaluator> evaluator, CompilerPool& compilers, Corpus& corpus,
           const CampaignOptions& options);

  /// Each template's default first, then what the search proposes.
  std::optional<Variant> propose();
  [[nodiscard]] Built build(const Variant& variant) const;
  Outcome measure(const Variant& variant, const Built& built);
  void learn(const Variant& variant, const Outcome& outcome, const Plan& plan);

  /// Proposes a variant once more.
  void retake(const Variant& variant) { queued_.push_back(variant); }
  /// Proposes a variant ahead of its search's own, unless it has been proposed.
  void suggest(const Variant& variant);
  /// One more template to search, from its default and from the variant nearest to `inherited`. It does
  /// nothing if the campaign has it, or is full.
  void adopt(Template kernel, const Genes& inherited);
  /// If an adopted template's default is still to be tried, it becomes the next proposal.
  bool put_newcomer_first();
  /// Makes a variant the one to close with, as long as it passes every check.
  void settle(const Variant& variant) { settled_ = variant; }
  [[nodiscard]] const std::optional<Variant>& settled() const { return settled_; }
  void add_waypoint(Waypoint waypoint) { waypoints_.push_back(std::move(waypoint)); }
  [[nodiscard]] const std::vector<Waypoint>& waypoints() const { return waypoints_; }
  /// Ends the campaign because its device or compiler has failed it. For any thread.
  void abandon(const std::exception_ptr& cause);
  void throw_if_failed() const;

  /// Whether its last call of `propose` gave nothing.
  [[nodiscard]] bool exhausted() const { return exhausted_; }
  /// Whether rows of the shipped table are among the variants that it will propose before its search does.
  [[nodiscard]] bool awaits_shipped() const;
  [[nodiscard]] const Entry& entry() const { return entry_; }
  [[nodiscard]] Evaluator& evaluator() const { return *evaluator_; }
  [[nodiscard]] Ledger& ledger() { return ledger_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }
  [[nodiscard]] const Search& search() const { return search_; }
  [[nodiscard]] Transfer transfer() const;
  /// The fastest so far, within the error limit if any is; 0 if nothing has worked.
  [[nodiscard]] double best_us() const;

 private:
  [[nodiscard]] double max_error() const;
  /// Of the templates from this one on.
  void begin(std::size_t first);
  void observe(const Variant& variant, const Outcome& outcome);
  void note_rival(const Variant& variant, const Outcome& outcome);

  const Entry& entry_;
  std::unique_ptr<Evaluator> evaluator_;
  CompilerPool& compilers_;
  CampaignOptions options_;
  Ledger ledger_;
  WarmStart start_;
  Search search_;
  /// Defaults, shipped and suggested variants, and variants to time again.
  std::deque<Variant> queued_;
  bool exhausted_ = false;
  std::optional<Variant> settled_;
  std::vector<Waypoint> waypoints_;

  /// Only `measure` touches these once the search runs. The rivals have passed the battery, unless theirs is
  /// deferred.
  Frontier rivals_;
  Frontier leaders_;
  std::exception_ptr failure_;
  mutable std::mutex mutex_;
};

}  // namespace warpsmith
