#include "engine/judge/contest.hpp"

#include <fmt/format.h>

#include <deque>
#include <numeric>

#include "base/random.hpp"
#include "engine/judge/loaded_variant.hpp"

namespace warpsmith {
namespace {

void run_rounds(std::vector<Sampler>& samplers, int rounds, bool under_load) {
  // Slow kernels get fewer rounds, but never too few for an interval.
  constexpr int fewest_rounds = 7;
  constexpr double enough_seconds = 6;
  const auto start = Clock::now();
  Rng rng(static_cast<std::uint64_t>(start.time_since_epoch().count()));
  std::vector<std::size_t> order(samplers.size());
  std::iota(order.begin(), order.end(), 0);
  // Round 0 loads the code and is not kept.
  for (int round = 0; round <= rounds && (round <= fewest_rounds || seconds_since(start) < enough_seconds);
       ++round) {
    rng.shuffle(order);
    for (const auto index : order) {
      auto& [entrant, sample] = samplers[index];
      if (!entrant.failure.empty()) continue;
      try {
        const Trial trial = sample(static_cast<std::size_t>(round), under_load);
        entrant.failure = trial.fault;
        entrant.error = std::max(entrant.error, trial.error);
        if (round > 0) entrant.samples_us.push_back(trial.time_us);
      } catch (const MachineError& error) {
        entrant.failure = error.what();
      }
    }
  }
}

}  // namespace

Standings hold_contest(Arena& arena, Torch& torch, const Contest& contest) {
  Judge& judge = arena.judge;
  Testbed& testbed = judge.testbed();
  Standings standings;
  std::vector<Sampler> samplers;
  std::deque<LoadedVariant> variants;
  for (const auto& candidate : contest.candidates) {
    LoadedVariant& variant = variants.emplace_back(testbed.harness().device(), candidate);
    Lineup entered = judge.line_up([&](const Testbed& each) { return variant.enter(each); });
    samplers.push_back({{}, [&, lineup = std::move(entered)](std::size_t turn, bool under_load) mutable {
                          variant.forget();
                          return judge.time(lineup, turn, under_load, contest.timeout_seconds);
                        }});
  }
  const auto add = [&](const char* library, const char* remedy,
                       const std::function<std::vector<Sampler>()>& find) {
    try {
      for (auto& sampler : find()) samplers.push_back(std::move(sampler));
    } catch (const MachineError& error) {
      standings.missing.push_back(fmt::format("{} was not timed ({}); {}", library, error.what(), remedy));
    }
  };
  if (contest.libraries) {
    add("cuBLASLt", "install it, or set CUDA_HOME", [&] {
      if (!arena.libraries) arena.libraries = cublaslt_baselines(judge);
      return *arena.libraries;
    });
  }
  if (contest.torch && !testbed.op().torch.empty()) {
    add("PyTorch", "install it, or set WARPSMITH_PYTHON", [&] { return torch.baselines(judge); });
  }
  if (contest.copy) samplers.push_back(copy_baseline(judge));

  run_rounds(samplers, contest.rounds, contest.under_load);
  for (auto& sampler : samplers) standings.entrants.push_back(std::move(sampler.entrant));
  return standings;
}

}  // namespace warpsmith
