#include "app/tuning/campaign.hpp"

#include <algorithm>
#include <set>

#include "app/tuning/verdict.hpp"
#include "corpus/transfer.hpp"

namespace warpsmith {

Campaign::Campaign(const Entry& entry, std::unique_ptr<Evaluator> evaluator, CompilerPool& compilers,
                   Corpus& corpus, const CampaignOptions& options)
    : entry_(entry),
      evaluator_(std::move(evaluator)),
      compilers_(compilers),
      corpus_(corpus),
      setting_key_(evaluator_->setting().key()),
      spaces_(evaluator_->spaces()),
      search_(spaces_, *options.strategy, search_options(options)),
      options_(options) {
  corpus.add(evaluator_->setting());
  for (const auto& kernel : entry.templates) {
    corpus.add(StoredTemplate::of(kernel));
    template_hashes_.push_back(kernel.hash());
  }
  reuse_outcomes();
  for (std::size_t i = 0; i < spaces_.size(); ++i) {
    if (const auto& origin = spaces_[i].origin(); origin && search_.claim({i, *origin}))
      defaults_.push_back({i, *origin});
  }
}

SearchOptions Campaign::search_options(const CampaignOptions& options) {
  SearchOptions search{.seed = options.seed, .steer = options.steer};
  if (entry_.max_error) {
    search.max_error = *entry_.max_error;
  } else if (!entry_.op.cublaslt.empty()) {
    const auto standings = evaluator_->contest({}, Stage::opening);
    search.max_error =
        default_max_error(standings.value_or(Standings{}).entrants, nullptr).value_or(no_error_limit);
  }
  if (options.cold || !options.strategy->adaptive) return search;
  const auto experience = experience_for(corpus_, evaluator_->setting(), entry_.templates);
  for (std::size_t i = 0; i < spaces_.size(); ++i) {
    Priors& priors = search.priors.emplace_back();
    if (!spaces_[i].origin()) continue;
    for (const auto& [origin, times] : experience[i]) {
      priors.push_back(std::make_shared<const Prior>(spaces_[i], times));
      transfer_.outcomes += times.size();
      if (std::ranges::find(transfer_.sources, origin) == transfer_.sources.end())
        transfer_.sources.push_back(origin);
    }
  }
  return search;
}

// Slowest first, so that the search sees a history of progress and does not take itself to have converged.
void Campaign::reuse_outcomes() {
  auto records = corpus_.records(setting_key_);
  std::ranges::reverse(records);
  for (auto& record : records) {
    const auto index = static_cast<std::size_t>(std::ranges::find(template_hashes_, record.template_hash) -
                                                template_hashes_.begin());
    if (index == spaces_.size()) continue;
    const auto point = spaces_[index].point_of(record.genes);
    if (!point || !spaces_[index].valid(*point)) continue;
    observe({index, *point}, record.outcome);
    note_verified(record.outcome);
    leaders_.add(performance_of(record.outcome));
    outcomes_.emplace(Variant{index, *point}, std::move(record.outcome));
  }
}

void Campaign::observe(const Variant& variant, const Outcome& outcome) {
  const bool steers = options_.steer && !outcome.counters.empty();
  search_.observe(variant, performance_of(outcome),
                  steers ? diagnose(evaluator_->setting(), outcome).cures() : std::vector<Cure>{});
}

void Campaign::note_verified(const Outcome& outcome) {
  if (outcome.checks.full) verified_.add(performance_of(outcome));
}

std::optional<Variant> Campaign::propose() {
  if (defaults_.empty()) return search_.propose();
  Variant variant = std::move(defaults_.front());
  defaults_.pop_front();
  return variant;
}

Finalist Campaign::finalist(const Variant& variant) const {
  return {&entry_.templates[variant.space], spaces_[variant.space].genes_at(variant.point)};
}

Built Campaign::build(const Variant& variant) const {
  const auto [kernel, genes] = finalist(variant);
  return build_variant(compilers_, entry_.op, *kernel, genes, entry_.shape, evaluator_->setting().target);
}

Outcome Campaign::measure(const Variant& variant, const Built& built) {
  if (!built.outcome.ok()) return built.outcome;
  std::vector<Rival> front;
  std::unique_lock lock(verified_mutex_);
  for (const auto& point : verified_.points()) front.push_back({point.error, point.time});
  lock.unlock();
  Outcome outcome = evaluator_->measure(finalist(variant), built, front);
  lock.lock();
  note_verified(outcome);
  const bool parent = outcome.ok() && leaders_.add(performance_of(outcome)) < 1;
  lock.unlock();
  if (parent || (outcome.ok() && options_.count_all))
    outcome.counters = evaluator_->count(finalist(variant), Depth::quick);
  return outcome;
}

Record Campaign::record(const Variant& variant) const {
  auto [kernel, genes] = finalist(variant);
  const std::string& hash = template_hashes_[variant.space];
  return {outcome_id(setting_key_, hash, genes),
          setting_key_,
          kernel->name,
          hash,
          std::move(genes),
          outcomes_.at(variant)};
}

void Campaign::learn(const Variant& variant, const Outcome& outcome, const Plan& plan) {
  outcomes_[variant] = outcome;
  corpus_.store(record(variant), outcome.ok() ? &plan : nullptr);
  tried_.push_back(variant);
  observe(variant, outcome);
}

void Campaign::revise(const Variant& variant, const Outcome& outcome) {
  outcomes_[variant] = outcome;
  corpus_.store(record(variant));
}

Evaluations Campaign::evaluations() const {
  Evaluations counts{.total = tried_.size(), .reused = outcomes_.size() - tried_.size()};
  std::set<std::string> codes;
  for (const auto& variant : tried_) {
    const Outcome& outcome = outcomes_.at(variant);
    ++counts.by_status[static_cast<std::size_t>(outcome.status)];
    if (!outcome.code_hash.empty() && !codes.insert(outcome.code_hash).second) ++counts.same_code;
  }
  return counts;
}

Transfer Campaign::transfer() const { return {transfer_.sources, transfer_.outcomes, search_.advised()}; }

std::optional<Variant> Campaign::default_variant() const {
  for (std::size_t i = 0; i < spaces_.size(); ++i) {
    const auto found = outcomes_.find({i, spaces_[i].origin().value_or(Point{})});
    if (found != outcomes_.end() && found->second.ok()) return found->first;
  }
  return std::nullopt;
}

double Campaign::best_us() const {
  const Frontier& frontier = search_.frontier();
  if (frontier.points().empty()) return 0;
  return std::ranges::min(frontier.points(), {},
                          [&](const Performance& point) {
                            return std::pair(point.error > frontier.max_error(), point.time);
                          })
      .time;
}

}  // namespace warpsmith
