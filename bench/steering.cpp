// warpsmith-steering JOB.yaml RECORDINGS: on spaces that were recorded with counters, the evaluations that
// `auto` needs to come within 5% of the optimum, with steering and without. Each count is charged as a whole
// evaluation.
#include <fmt/format.h>

#include <algorithm>

#include "app/tuning/bench/evaluator.hpp"
#include "app/tuning/bench/replays.hpp"
#include "app/tuning/campaign/verdict.hpp"
#include "engine/diagnosis/diagnosis.hpp"
#include "search/search.hpp"

namespace warpsmith {
namespace {

struct Known {
  Performance performance;
  std::vector<Cure> cures;
};

double evaluations_needed(const std::vector<Space>& spaces, const std::map<Variant, Known>& known,
                          double target, const SearchOptions& options) {
  Search search(spaces, strategy_named({"auto", {}}), options);
  std::vector<Variant> defaults;
  for (std::size_t i = spaces.size(); i-- > 0;) {
    if (const auto& origin = spaces[i].origin(); origin && search.claim({i, *origin}))
      defaults.push_back({i, *origin});
  }
  Frontier leaders;
  for (double cost = 1;; ++cost) {
    const Variant variant = defaults.empty() ? search.propose().value_or(Variant{}) : defaults.back();
    if (!defaults.empty()) defaults.pop_back();
    const auto& [performance, cures] = known.at(variant);
    if (performance.time <= target) return cost;
    const bool counted = options.steer && leaders.add(performance) < 1;
    cost += counted ? 1 : 0;
    search.observe(variant, performance, counted ? cures : std::vector<Cure>{});
  }
}

void compare(const Installation& installation, Entry entry, const fs::path& recordings) {
  constexpr int seeds = 50;
  // An estimate knows some of what the counters would tell, and most templates have none.
  for (auto& kernel : entry.templates) kernel.estimate.reset();
  CompilerPool compilers(Workers{installation});
  const auto evaluator = replay_evaluator(entry, std::make_shared<Replays>(compilers, recordings), 1);
  const auto spaces = evaluator->spaces();
  std::map<Variant, Known> known;
  double optimum = Performance{}.time;
  for (std::size_t i = 0; i < spaces.size(); ++i) {
    for (auto point = spaces[i].next(std::nullopt); point; point = spaces[i].next(point)) {
      const Finalist variant{&entry.templates[i], spaces[i].genes_at(*point)};
      const Built built = build_variant(compilers, entry.op, *variant.kernel, variant.genes, entry.shape,
                                        evaluator->setting().target);
      Outcome outcome = evaluator->measure(variant, built, {});
      outcome.counters = evaluator->count(variant, Depth::quick);
      known[{i, *point}] = {performance_of(outcome), diagnose(evaluator->setting(), outcome).cures()};
      optimum = std::min(optimum, performance_of(outcome).time);
    }
  }
  std::array<double, 2> mean{};
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    for (const bool steer : {false, true})
      mean[steer ? 1 : 0] +=
          evaluations_needed(spaces, known, 1.05 * optimum, {.seed = seed, .steer = steer}) / seeds;
  }
  const auto near = std::ranges::count_if(
      known, [&](const auto& each) { return each.second.performance.time <= 1.05 * optimum; });
  fmt::print("| {} | {} | {} | {:.1f} | {:.1f} | {:.2f}x |\n", entry.name, known.size(), near, mean[0],
             mean[1], mean[0] / mean[1]);
}

}  // namespace
}  // namespace warpsmith

int main(int count, char** arguments) {
  try {
    if (count != 3) throw std::runtime_error("usage: warpsmith-steering JOB.yaml RECORDINGS");
    fmt::print(
        "| replayed space | variants | within 5% | plain | steered | gain |\n|---|---|---|---|---|---|\n");
    const auto installation = warpsmith::Installation::of_this_program();
    for (const auto& entry :
         warpsmith::read_job(arguments[1], warpsmith::Library(installation.templates())).entries)
      warpsmith::compare(installation, entry, arguments[2]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
