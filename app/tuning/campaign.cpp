#include "app/tuning/campaign.hpp"

#include <algorithm>
#include <utility>

#include "app/tuning/verdict.hpp"
#include "corpus/transfer.hpp"
#include "dsl/text.hpp"

namespace warpsmith {

namespace {

template <class Item>
std::vector<Item> with_room(std::vector<Item> items) {
  items.reserve(items.size() + Campaign::max_adopted);
  return items;
}

}  // namespace

Campaign::Campaign(const Entry& entry, std::unique_ptr<Evaluator> evaluator, CompilerPool& compilers,
                   Corpus& corpus, const CampaignOptions& options)
    : entry_(entry),
      evaluator_(std::move(evaluator)),
      compilers_(compilers),
      corpus_(corpus),
      setting_key_(evaluator_->setting().key()),
      templates_(with_room(entry.templates)),
      spaces_(with_room(evaluator_->spaces())),
      search_(spaces_, *options.strategy, search_options(options)),
      options_(options) {
  corpus.add(evaluator_->setting());
  begin(0);
  if (!options.cold && options.strategy->adaptive && evaluator_->setting().source == "measured")
    queue_shipped();
}

void Campaign::queue_shipped() {
  Rng rng(options_.seed);
  std::size_t queued = 0;
  for (const auto& [name, genes] : shipped_near(evaluator_->setting())) {
    const auto index = find_name(names_of(templates_), name);
    const auto point = index && spaces_[*index].origin()
                           ? spaces_[*index].repair(spaces_[*index].closest(genes), rng)
                           : std::nullopt;
    if (!index || !point || !search_.claim({*index, *point})) continue;
    queued_.push_back({*index, *point});
    ++queued;
  }
  if (queued > 0) transfer_.sources.emplace_back("the shipped table");
  transfer_.outcomes += queued;
  transfer_.proposals += queued;
}

void Campaign::adopt(Template kernel) {
  if (templates_.size() == templates_.capacity() ||
      std::ranges::find(template_hashes_, kernel.hash()) != template_hashes_.end())
    return;
  templates_.push_back(std::move(kernel));
  search_.add(spaces_.emplace_back(space_of(templates_.back(), entry_.shape, evaluator_->setting().target)));
  begin(templates_.size() - 1);
}

void Campaign::abandon(const std::exception_ptr& cause) {
  const std::scoped_lock lock(mutex_);
  failure_ = cause;
}

void Campaign::throw_if_failed() const {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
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

void Campaign::begin(std::size_t first) {
  for (std::size_t i = first; i < templates_.size(); ++i) {
    corpus_.add(StoredTemplate::of(templates_[i]));
    template_hashes_.push_back(templates_[i].hash());
  }
  // Slowest first, so that the search sees a history of progress and does not take itself to have converged.
  auto records = corpus_.records(setting_key_);
  std::ranges::reverse(records);
  for (auto& record : records) {
    const auto index = static_cast<std::size_t>(std::ranges::find(template_hashes_, record.template_hash) -
                                                template_hashes_.begin());
    if (index < first || index == spaces_.size()) continue;
    const auto point = spaces_[index].point_of(record.genes);
    if (!point || !spaces_[index].valid(*point)) continue;
    observe({index, *point}, record.outcome);
    if (record.outcome.disturbed) queued_.push_back({index, *point});
    const std::scoped_lock lock(mutex_);
    note_verified(record.outcome);
    leaders_.add(performance_of(record.outcome));
    outcomes_.emplace(Variant{index, *point}, std::move(record.outcome));
  }
  for (std::size_t i = first; i < spaces_.size(); ++i) {
    if (const auto& origin = spaces_[i].origin(); origin && search_.claim({i, *origin}))
      queued_.push_back({i, *origin});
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
  std::unique_lock lock(mutex_);
  const bool failed = failure_ != nullptr;
  lock.unlock();
  std::optional<Variant> variant;
  if (!failed && queued_.empty()) {
    variant = search_.propose();
  } else if (!failed) {
    variant = std::move(queued_.front());
    queued_.pop_front();
  }
  exhausted_ = !variant;
  return variant;
}

Finalist Campaign::finalist(const Variant& variant) const {
  return {&templates_[variant.space], spaces_[variant.space].genes_at(variant.point)};
}

Built Campaign::build(const Variant& variant) const {
  const auto [kernel, genes] = finalist(variant);
  return build_variant(compilers_, entry_.op, *kernel, genes, entry_.shape, evaluator_->setting().target);
}

Outcome Campaign::measure(const Variant& variant, const Built& built) {
  if (!built.outcome.ok()) return built.outcome;
  std::vector<Rival> front;
  std::unique_lock lock(mutex_);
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
  tried_.insert(variant);
  observe(variant, outcome);
  if (outcome.disturbed) {
    doubted_.push_back(variant);
  } else if (outcome.ok()) {
    for (auto& doubted : std::exchange(doubted_, {})) {
      if (retaken_.insert(doubted).second) queued_.push_back(std::move(doubted));
    }
  }
}

void Campaign::doubt(const Variant& variant) {
  Outcome outcome = outcomes_.at(variant);
  if (!outcome.ok() || std::exchange(outcome.disturbed, true)) return;
  revise(variant, outcome);
  doubted_.push_back(variant);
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

Transfer Campaign::transfer() const {
  return {transfer_.sources, transfer_.outcomes, transfer_.proposals + search_.advised()};
}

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
