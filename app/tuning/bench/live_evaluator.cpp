// Outcomes that are measured on a GPU.
#include <algorithm>

#include "app/jobs/plain/signature.hpp"
#include "app/tuning/bench/evaluator.hpp"
#include "base/text.hpp"

namespace warpsmith {
namespace {

class LiveEvaluator final : public Evaluator {
 public:
  LiveEvaluator(const Entry& entry, CompilerPool& compilers, RunnerPool& runners, const LiveOptions& options)
      : entry_(entry),
        compilers_(compilers),
        runners_(runners),
        options_(options),
        mismatch_(check_arguments(compilers, entry, runners.first().device().target)),
        problem_(runners.first().prepare(entry.op, entry.shape, options.seed, entry.where,
                                         entry.timing.value_or(usual_timing(entry.op, entry.shape)))) {
    Runner& runner = runners.first();
    const DeviceInfo& device = runner.device();
    const Toolchain toolchain = compilers.toolchain();
    const Floor& floor = problem_.floor;
    setting_ = {Provenance::measured,
                device.name,
                device.target,
                toolchain.compiler,
                toolchain.options,
                toolchain.runtime,
                entry.op.name,
                entry.op.source(),
                entry.shape,
                device.driver,
                floor.time_us,
                floor.bound,
                roofline_of(entry.op, entry.shape, runner.ceilings()),
                problem_.timing};
  }

  [[nodiscard]] const Setting& setting() const override { return setting_; }
  [[nodiscard]] std::vector<Space> spaces() const override { return entry_.spaces(setting_.target); }
  [[nodiscard]] double noise() const override { return time_tie - 1; }

  [[nodiscard]] std::vector<std::string> notes() const override {
    std::vector notes{runners_.first().missing_counters(), problem_.weakness, mismatch_};
    std::erase(notes, "");
    return notes;
  }

  // Other genes often give the same machine code and launch, which is measured once. The same genes come
  // again only to have their time taken again.
  Outcome measure(const Finalist& variant, const Built& built, const std::vector<Rival>& front) override {
    const std::uint64_t asker = hash64(variant.kernel->name + describe(variant.genes));
    std::unique_lock lock(mutex_);
    const auto known = by_code_.find(built.outcome.code_hash);
    if (known != by_code_.end() && known->second.first != asker && !known->second.second.disturbed)
      return with_build(known->second.second, built);
    lock.unlock();
    const auto runner = runners_.borrow();
    Outcome outcome = evaluate(*runner, variant, built,
                               {.front = front, .defers_battery = defers_battery(entry_, *variant.kernel)});
    outcome.disturbed = outcome.ok() && runner->disturbed();
    lock.lock();
    if (!outcome.inconclusive) by_code_[built.outcome.code_hash] = {asker, outcome};
    return outcome;
  }

  Counters count(const Finalist& variant, Depth depth) override {
    if (!options_.counters) return {};
    const Built built = build(variant);
    return built.outcome.ok() ? runners_.borrow()->count(problem_, built.candidate, depth) : Counters{};
  }

  Outcome verify(const Finalist& variant) override { return evaluate(variant, {.full = true}); }

  Outcome verify_nearby(const Finalist& variant) override {
    return evaluate(variant, {.full = true, .stretched = false});
  }

  std::optional<Standings> contest(const std::vector<Finalist>& finalists, Stage stage) override {
    const bool final = stage == Stage::final;
    Contest contest{.problem = problem_,
                    .libraries = stage != Stage::selection,
                    .torch = final && options_.torch,
                    .copy = final && setting_.bound == Bound::memory,
                    .under_load = final,
                    .timeout_seconds = options_.timeout_seconds.value_or(usual_timeout({}))};
    if (!final) contest.rounds = stage == Stage::opening ? 1 : 15;
    for (const auto& finalist : finalists) {
      Built built = build(finalist);
      if (!built.outcome.ok())
        throw MachineError("a finalist could not be built again: " + built.outcome.reason);
      contest.candidates.push_back(std::move(built.candidate));
    }
    auto standings = runners_.borrow()->contest(contest);
    if (standings && !options_.torch && !entry_.op.torch.empty())
      standings->missing.emplace_back("PyTorch was not timed: it is switched off");
    return standings;
  }

  std::optional<Standings> contest_at(const Shape& shape, const std::vector<Finalist>& /*finalists*/,
                                      std::vector<Candidate> code) override {
    Contest contest{.problem = problem_,
                    .candidates = std::move(code),
                    .rounds = 7,
                    .timeout_seconds = options_.timeout_seconds.value_or(usual_timeout({}))};
    contest.problem.shape = shape;
    contest.problem.passing = true;
    return runners_.borrow()->contest(contest);
  }

 private:
  Built build(const Finalist& variant) {
    return build_variant(compilers_, entry_.op, *variant.kernel, variant.genes, entry_.shape,
                         setting_.target);
  }

  Outcome evaluate(const Finalist& variant, const Policy& policy) {
    const Built built = build(variant);
    return built.outcome.ok() ? evaluate(*runners_.borrow(), variant, built, policy) : built.outcome;
  }

  Outcome evaluate(Runner& runner, const Finalist& variant, const Built& built, Policy policy) const {
    const double usual = usual_timeout(policy.front);
    policy.timeout_seconds = options_.timeout_seconds.value_or(usual);
    policy.torch_follows = options_.torch && !entry_.op.torch.empty();
    Outcome outcome = runner.evaluate(problem_, built.candidate, policy);
    // A run with more patience may well see it end.
    if (outcome.status == Status::timeout && policy.timeout_seconds < usual) outcome.inconclusive = true;
    if (variant.kernel->shipped) outcome.checks.limits.clear();
    return with_build(outcome, built);
  }

  // Once something works, a run that takes hundreds of times as long is not worth waiting for, hung or not.
  [[nodiscard]] double usual_timeout(const std::vector<Rival>& front) const {
    if (front.empty()) return std::max(default_timeout_seconds, 2000e-6 * setting_.floor_us);
    return std::max(2.0, 300e-6 * std::ranges::max(front, {}, &Rival::time_us).time_us);
  }

  const Entry& entry_;
  CompilerPool& compilers_;
  RunnerPool& runners_;
  LiveOptions options_;
  std::string mismatch_;
  Problem problem_;
  Setting setting_;
  std::mutex mutex_;
  /// With a hash of the variant that was measured.
  std::map<std::string, std::pair<std::uint64_t, Outcome>> by_code_;
};

}  // namespace

std::unique_ptr<Evaluator> live_evaluator(const Entry& entry, CompilerPool& compilers, RunnerPool& runners,
                                          const LiveOptions& options) {
  return std::make_unique<LiveEvaluator>(entry, compilers, runners, options);
}

}  // namespace warpsmith
