#include "app/tuning/campaign/campaign.hpp"

#include <algorithm>

#include "app/tuning/campaign/verdict.hpp"
#include "engine/diagnosis/diagnosis.hpp"

namespace warpsmith {

Campaign::Campaign(const Entry& entry, std::unique_ptr<Evaluator> evaluator, CompilerPool& compilers,
                   Corpus& corpus, const CampaignOptions& options)
    : entry_(entry),
      evaluator_(std::move(evaluator)),
      compilers_(compilers),
      options_(options),
      ledger_(entry, *evaluator_, corpus),
      start_(options.cold || !options.strategy->adaptive
                 ? WarmStart{}
                 : warm_start(corpus, entry.op, evaluator_->setting(), ledger_, options.shipped_table,
                              options.seed)),
      search_(
          ledger_.spaces(), *options.strategy,
          {.seed = options.seed, .max_error = max_error(), .priors = start_.priors, .steer = options.steer}) {
  begin(0);
  std::erase_if(start_.shipped, [this](const Variant& variant) { return !search_.claim(variant); });
  queued_.insert(queued_.end(), start_.shipped.begin(), start_.shipped.end());
}

double Campaign::max_error() const {
  if (entry_.max_error) return *entry_.max_error;
  if (entry_.op.cublaslt.empty()) return no_error_limit;
  const Standings standings = evaluator_->contest({}, Stage::opening).value_or(Standings{});
  return usual_max_error(library_baselines(standings.entrants)).value_or(no_error_limit);
}

void Campaign::adopt(Template kernel, const Genes& inherited) {
  Space space = space_of(kernel, entry_.shape, evaluator_->setting().target);
  if (!ledger_.adopt(std::move(kernel), std::move(space))) return;
  search_.add(ledger_.spaces().back());
  const std::size_t index = ledger_.spaces().size() - 1;
  begin(index);
  const Space& own = ledger_.spaces().back();
  Rng rng(options_.seed);
  const auto heir = own.origin() ? own.repair(own.closest(inherited), rng) : std::nullopt;
  if (heir) suggest({index, *heir});
}

void Campaign::suggest(const Variant& variant) {
  if (search_.claim(variant)) queued_.push_back(variant);
}

bool Campaign::awaits_shipped() const {
  return std::ranges::find_first_of(queued_, start_.shipped) != queued_.end();
}

bool Campaign::put_newcomer_first() {
  const auto newcomer = std::ranges::find_if(queued_, [this](const Variant& variant) {
    return variant.space >= entry_.templates.size() &&
           variant.point == ledger_.spaces()[variant.space].origin() && !ledger_.outcomes().contains(variant);
  });
  if (newcomer == queued_.end()) return false;
  std::rotate(queued_.begin(), newcomer, newcomer + 1);
  return true;
}

void Campaign::abandon(const std::exception_ptr& cause) {
  const std::scoped_lock lock(mutex_);
  failure_ = cause;
}

void Campaign::throw_if_failed() const {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

void Campaign::begin(std::size_t first) {
  // Slowest first, so that the search sees a history of progress and does not take itself to have converged.
  for (const auto& variant : ledger_.recall(first)) {
    const Outcome& outcome = ledger_.outcomes().at(variant);
    observe(variant, outcome);
    if (outcome.disturbed) retake(variant);
    const std::scoped_lock lock(mutex_);
    note_rival(variant, outcome);
    leaders_.add(performance_of(outcome));
  }
  for (std::size_t i = first; i < ledger_.spaces().size(); ++i) {
    if (const auto& origin = ledger_.spaces()[i].origin()) suggest({i, *origin});
  }
}

void Campaign::observe(const Variant& variant, const Outcome& outcome) {
  const bool steers = options_.steer && !outcome.counters.empty();
  search_.observe(variant, performance_of(outcome),
                  steers ? diagnose(evaluator_->setting(), outcome).cures() : std::vector<Cure>{});
}

void Campaign::note_rival(const Variant& variant, const Outcome& outcome) {
  if (outcome.checks.full || defers_battery(entry_, *ledger_.finalist(variant).kernel))
    rivals_.add(performance_of(outcome));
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

Built Campaign::build(const Variant& variant) const {
  const auto [kernel, genes] = ledger_.finalist(variant);
  return build_variant(compilers_, entry_.op, *kernel, genes, entry_.shape, evaluator_->setting().target);
}

Outcome Campaign::measure(const Variant& variant, const Built& built) {
  if (!built.outcome.ok()) return built.outcome;
  std::vector<Rival> front;
  std::unique_lock lock(mutex_);
  for (const auto& point : rivals_.points()) front.push_back({point.error, point.time});
  lock.unlock();
  const Finalist finalist = ledger_.finalist(variant);
  Outcome outcome = evaluator_->measure(finalist, built, front);
  lock.lock();
  note_rival(variant, outcome);
  const bool parent = outcome.ok() && leaders_.add(performance_of(outcome)) < 1;
  lock.unlock();
  const bool deferred = !options_.steer && defers_battery(entry_, *finalist.kernel);
  if ((parent && !deferred) || (outcome.ok() && options_.count_all))
    outcome.counters = evaluator_->count(finalist, Depth::quick);
  return outcome;
}

void Campaign::learn(const Variant& variant, const Outcome& outcome, const Plan& plan) {
  ledger_.learn(variant, outcome, plan);
  observe(variant, outcome);
}

Transfer Campaign::transfer() const {
  Transfer all = start_.transfer;
  if (!start_.shipped.empty()) all.sources.emplace_back("the shipped table");
  all.outcomes += start_.shipped.size();
  all.proposals = start_.shipped.size() + search_.advised();
  return all;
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
