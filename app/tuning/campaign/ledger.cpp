#include "app/tuning/campaign/ledger.hpp"

#include <algorithm>

namespace warpsmith {

Ledger::Ledger(const Entry& entry, const Evaluator& evaluator, Corpus& corpus)
    : corpus_(corpus), setting_key_(evaluator.setting().key()) {
  auto spaces = evaluator.spaces();
  corpus.add(evaluator.setting());
  templates_.reserve(spaces.size() + max_adopted);
  spaces_.reserve(spaces.size() + max_adopted);
  for (std::size_t i = 0; i < spaces.size(); ++i) add(entry.templates[i], std::move(spaces[i]));
}

void Ledger::add(Template kernel, Space space) {
  corpus_.add(StoredTemplate::of(kernel));
  template_hashes_.push_back(kernel.hash());
  templates_.push_back(std::move(kernel));
  spaces_.push_back(std::move(space));
}

bool Ledger::adopt(Template kernel, Space space) {
  if (templates_.size() == templates_.capacity() || std::ranges::count(template_hashes_, kernel.hash()) > 0)
    return false;
  add(std::move(kernel), std::move(space));
  return true;
}

std::vector<Variant> Ledger::recall(std::size_t first) {
  std::vector<Variant> recalled;
  for (auto& record : corpus_.records(setting_key_)) {
    const auto index = static_cast<std::size_t>(std::ranges::find(template_hashes_, record.template_hash) -
                                                template_hashes_.begin());
    if (index < first || index == spaces_.size() || record.outcome.inconclusive) continue;
    const auto point = spaces_[index].point_of(record.genes);
    if (!point || !spaces_[index].valid(*point)) continue;
    outcomes_.emplace(recalled.emplace_back(Variant{index, *point}), std::move(record.outcome));
  }
  std::ranges::reverse(recalled);
  return recalled;
}

void Ledger::learn(const Variant& variant, const Outcome& outcome, const Plan& plan) {
  outcomes_[variant] = outcome;
  corpus_.store(record(variant), outcome.ok() ? &plan : nullptr);
  tried_.insert(variant);
}

void Ledger::revise(const Variant& variant, const Outcome& outcome) {
  outcomes_[variant] = outcome;
  corpus_.store(record(variant));
}

Finalist Ledger::finalist(const Variant& variant) const {
  return {&templates_[variant.space], spaces_[variant.space].genes_at(variant.point)};
}

Record Ledger::record(const Variant& variant) const {
  auto [kernel, genes] = finalist(variant);
  const std::string& hash = template_hashes_[variant.space];
  return {outcome_id(setting_key_, hash, genes),
          setting_key_,
          kernel->name,
          hash,
          std::move(genes),
          outcomes_.at(variant)};
}

std::optional<Variant> Ledger::default_variant() const {
  for (std::size_t i = 0; i < spaces_.size(); ++i) {
    const auto found = outcomes_.find({i, spaces_[i].origin().value_or(Point{})});
    if (found != outcomes_.end() && found->second.ok()) return found->first;
  }
  return std::nullopt;
}

Evaluations Ledger::evaluations() const {
  Evaluations counts{.total = tried_.size(), .reused = outcomes_.size() - tried_.size()};
  std::set<std::string> codes;
  for (const auto& variant : tried_) {
    const Outcome& outcome = outcomes_.at(variant);
    ++counts.by_status[static_cast<std::size_t>(outcome.status)];
    if (!outcome.code_hash.empty() && !codes.insert(outcome.code_hash).second) ++counts.same_code;
  }
  return counts;
}

}  // namespace warpsmith
