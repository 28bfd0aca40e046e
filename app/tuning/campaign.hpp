// The search for one entry of a job: what has been tried, what is stored, and what to try next.
#pragma once

#include <deque>
#include <set>

#include "app/tuning/evaluator.hpp"
#include "app/tuning/result.hpp"
#include "search/search.hpp"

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
};

/// `build` may run on many threads and `measure` on one for each device, while another thread proposes and
/// learns.
class Campaign {
 public:
  static constexpr std::size_t max_adopted = 100;

  Campaign(const Entry& entry, std::unique_ptr<Evaluator> evaluator, CompilerPool& compilers, Corpus& corpus,
           const CampaignOptions& options);

  /// Each template's default first, then what the search proposes.
  std::optional<Variant> propose();
  [[nodiscard]] Built build(const Variant& variant) const;
  Outcome measure(const Variant& variant, const Built& built);
  void learn(const Variant& variant, const Outcome& outcome, const Plan& plan);

  /// Replaces an outcome with what the closing checks or timing found.
  void revise(const Variant& variant, const Outcome& outcome);
  /// Marks an outcome's time as disturbed. It is taken again once the device is calm.
  void doubt(const Variant& variant);
  /// One more template to search, from its default on. It does nothing if the campaign has it, or is full.
  void adopt(Template kernel);
  /// Ends the campaign because its device or compiler has failed it. For any thread.
  void abandon(const std::exception_ptr& cause);
  void throw_if_failed() const;

  /// Whether its last call of `propose` gave nothing.
  [[nodiscard]] bool exhausted() const { return exhausted_; }
  [[nodiscard]] const std::vector<Template>& templates() const { return templates_; }
  [[nodiscard]] const Entry& entry() const { return entry_; }
  [[nodiscard]] Evaluator& evaluator() const { return *evaluator_; }
  [[nodiscard]] const std::vector<Space>& spaces() const { return spaces_; }
  [[nodiscard]] const Search& search() const { return search_; }
  [[nodiscard]] const std::map<Variant, Outcome>& outcomes() const { return outcomes_; }
  [[nodiscard]] Evaluations evaluations() const;
  [[nodiscard]] Transfer transfer() const;
  [[nodiscard]] Finalist finalist(const Variant& variant) const;
  [[nodiscard]] Record record(const Variant& variant) const;
  /// The first of the templates' defaults that works.
  [[nodiscard]] std::optional<Variant> default_variant() const;
  /// The fastest so far, within the error limit if any is; 0 if nothing has worked.
  [[nodiscard]] double best_us() const;

 private:
  SearchOptions search_options(const CampaignOptions& options);
  /// Of the templates from this one on.
  void begin(std::size_t first);
  void queue_shipped();
  void observe(const Variant& variant, const Outcome& outcome);
  void note_verified(const Outcome& outcome);

  const Entry& entry_;
  std::unique_ptr<Evaluator> evaluator_;
  CompilerPool& compilers_;
  Corpus& corpus_;
  std::string setting_key_;
  /// These never move, so that other threads can read them while more are added.
  std::vector<Template> templates_;
  std::vector<std::string> template_hashes_;
  std::vector<Space> spaces_;
  Transfer transfer_;
  Search search_;
  /// Defaults, and variants to time again.
  std::deque<Variant> queued_;
  std::vector<Variant> doubted_;
  std::set<Variant> retaken_;
  bool exhausted_ = false;
  std::map<Variant, Outcome> outcomes_;
  /// Those that are new in this run.
  std::set<Variant> tried_;
  CampaignOptions options_;
  /// Only `measure` touches these once the search runs. The leaders need not be verified in full.
  Frontier verified_;
  Frontier leaders_;
  std::exception_ptr failure_;
  mutable std::mutex mutex_;
};

}  // namespace warpsmith
