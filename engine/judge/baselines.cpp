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
    const auto sample = [&judge, algorithm](std::size_t turn) {
      return judge.run({algorithm, {}}, turn, true, library_timeout_seconds);
    };
    std::vector<double> samples;
    std::string fault;
    try {
      fault = sample(0).fault;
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
  const Matmul matmul{x.type,       y.type,      x.extents[0], w.extents[0],
                      x.extents[1], x.address(), w.address(),  y.address()};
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
  const Buffer from = device.allocate(bytes);
  const Buffer to = device.allocate(bytes);
  harness.generate(from.address, Type::f32, bytes / 4, 1, {});
  return {{"device copy", EntrantKind::copy}, [&device, from, to](std::size_t) {
            return Trial{.time_us = device.time([&] { device.copy(to.address, from.address, from.bytes); })};
          }};
}

}  // namespace warpsmith
