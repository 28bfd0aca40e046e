// One entry's templates, and what became of each variant that was tried. It keeps the corpus in step.
#pragma once

#include <set>
#include "app/tuning/bench/evaluator.hpp"
#include "corpus/result.hpp"
#include "search/search.hpp"

namespace warpsmith {

/// For one thread at a time, but for `finalist`, which any thread may call.
class Ledger {
 public:
  static constexpr std::size_t max_adopted = 100;

  Ledger(const Entry& entry, const Evaluator& evaluator, Corpus& corpus);

  /// One more template. Returns false, and does nothing, if it has that one or is full.
  bool adopt(Template kernel, Space space);
  /// Takes in what the corpus knows of the templates from this one on. Returns those variants, slowest first.
  std::vector<Variant> recall(std::size_t first);

  void learn(const Variant& variant, const Outcome& outcome, const Plan& plan);
  /// Replaces an outcome with what later checks or timing found.
  void revise(const Variant& variant, const Outcome& outcome);

  [[nodiscard]] const std::vector<Template>& templates() const { return templates_; }
  [[nodiscard]] const std::vector<Space>& spaces() const { return spaces_; }
  [[nodiscard]] const std::map<Variant, Outcome>& outcomes() const { return outcomes_; }
  [[nodiscard]] Finalist finalist(const Variant& variant) const;
  [[nodiscard]] Record record(const Variant& variant) const;
  /// The first of the templates' defaults that works.
  [[nodiscard]] std::optional<Variant> default_variant() const;
  [[nodiscard]] Evaluations evaluations() const;

 private:
  void add(Template kernel, Space space);

  Corpus& corpus_;
  std::string setting_key_;
  /// These never move, so that other threads can read them while more are added.
  std::vector<Template> templates_;
  std::vector<std::string> template_hashes_;
  std::vector<Space> spaces_;
  std::map<Variant, Outcome> outcomes_;
  /// Those that are new in this run.
  std::set<Variant> tried_;
};

}  // namespace warpsmith
