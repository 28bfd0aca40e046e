#include "engine/judge/baselines.hpp"

#include <algorithm>

#include "base/statistics.hpp"
#include "engine/cuda/cublaslt.hpp"

namespace warpsmith {
namespace {

constexpr double library_timeout_seconds = 120;

Sampler fastest_algorithm(Judge& judge, const MatmulRoutine& routine) {
  Sampler best{{routine.name, EntrantKind::library, routine.full_precision, "it offers no algorithm here"},
               nullptr};
  double best_us = 0;
  for (const auto& algorithm : routine.algorithms) {
    Lineup entered = judge.line_up([&](const Testbed& testbed) {
      const auto address = [&](std::size_t i) {
        return testbed.array(testbed.op().cublaslt[i].text).address();
      };
      return Contestant{std::bind_front(algorithm, address(0), address(1), address(2))};
    });
    auto sample = [&judge, lineup = entered](std::size_t turn, bool under_load = false) mutable {
      return judge.time(lineup, turn, under_load, library_timeout_seconds);
    };
    std::vector<double> samples;
    std::string fault;
    try {
      // The first call loads the code, which cannot be done while a graph is recorded.
      fault = judge.run(entered.legs.front(), 0, library_timeout_seconds).fault;
      while (fault.empty() && !race_is_decided(samples, best_us))
        samples.push_back(sample(samples.size()).time_us);
    } catch (const MachineError& error) {
      fault = error.what();
    }
    if (!fault.empty()) {
      if (best_us == 0) best.entrant.failure = fault;
    } else if (best_us == 0 || median(samples) < best_us) {
      best_us = median(samples);
      best.entrant.failure.clear();
      best.sample = sample;
    }
  }
  return best;
}

}  // namespace

std::vector<Sampler> cublaslt_baselines(Judge& judge) {
  Testbed& testbed = judge.testbed();
  const auto& names = testbed.op().cublaslt;
  if (names.empty()) return {};
  const GuardedArray& x = testbed.array(names[0].text);
  const GuardedArray& w = testbed.array(names[1].text);
  const GuardedArray& y = testbed.array(names[2].text);
  const Matmul matmul{x.type, y.type, x.extents[0], w.extents[0], x.extents[1]};
  std::vector<Sampler> samplers;
  for (const auto& routine : cublaslt_routines(testbed.harness().device(), matmul)) {
    if (routine.full_precision || !routine.algorithms.empty())
      samplers.push_back(fastest_algorithm(judge, routine));
  }
  return samplers;
}

Sampler copy_baseline(Judge& judge) {
  Harness& harness = judge.testbed().harness();
  Device& device = harness.device();
  const Traffic traffic = traffic_of(judge.testbed().op(), judge.testbed().shape());
  const auto bytes = std::max<std::size_t>(4, static_cast<std::size_t>((traffic.read + traffic.written) / 2));
  std::vector<Buffer> from;
  std::vector<Buffer> to;
  while (from.size() < judge.stopwatch().legs()) {
    from.push_back(device.allocate(bytes));
    to.push_back(device.allocate(bytes));
    harness.generate(from.back().address, Type::f32, bytes / 4, 1, {});
  }
  const auto copy = [&device, from, to, bytes](std::size_t leg) {
    device.copy(to[leg].address, from[leg].address, bytes);
  };
  return {{"device copy", EntrantKind::copy},
          [copy, stopwatch = Stopwatch(judge.stopwatch())](std::size_t, bool under_load) mutable {
            return Trial{.time_us = stopwatch.sample(copy, under_load)};
          }};
}

}  // namespace warpsmith
