#include "engine/cuda/ceilings.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/statistics.hpp"
#include "engine/stopwatch.hpp"

namespace warpsmith {
namespace {

constexpr unsigned threads = 256;

double least_seconds(Device& device, const std::function<void()>& work) {
  constexpr int samples = 5;
  double least = device.time(work);
  for (int i = 1; i < samples; ++i) least = std::min(least, device.time(work));
  return least * 1e-6;
}

double median_us(Stopwatch stopwatch, const std::function<void(std::size_t leg)>& call) {
  std::vector<double> samples(7);
  stopwatch.sample(call, false);
  for (auto& sample : samples) sample = stopwatch.sample(call, false);
  return median(samples);
}

// The time of `work` once it has run for long enough to meet the power limit.
double sustained_seconds(Device& device, const std::function<void()>& work) {
  constexpr double load_seconds = 1;
  constexpr int calls = 20;
  std::vector<double> samples;
  for (const auto stop = after(load_seconds); Clock::now() < stop;)
    samples.push_back(device.time([&] {
      for (int call = 0; call < calls; ++call) work();
    }));
  return 1e-6 * median({samples.begin() + std::ssize(samples) / 2, samples.end()}) / calls;
}

double flop_rate(Device& device, Module& module, Unit unit, bool sustained = false) {
  constexpr std::array kernels{"peak_f64", "peak_f32", "peak_tf32", "peak_half", "peak_half", "peak_fp8"};
  const std::string kernel = kernels.at(static_cast<std::size_t>(unit));
  constexpr double long_enough_us = 1000;
  const Geometry geometry{.grid = {static_cast<unsigned>(device.info().target.sms) * 12, 1, 1},
                          .block = {threads, 1, 1}};
  const Buffer result = device.allocate(sizeof(double));
  int rounds = 4;
  const auto work = [&] { module.call(kernel, geometry, rounds, result.address); };
  work();
  while (device.time(work) < long_enough_us) rounds *= 2;
  const double seconds = sustained
                             ? sustained_seconds(device, work)
                             : 1e-6 * median_us({device, Timing::cold, 0}, [&](std::size_t) { work(); });
  double flops_per_thread = 0;
  device.read(&flops_per_thread, result.address, sizeof flops_per_thread);
  return flops_per_thread * geometry.grid[0] * threads / seconds;
}

// Of the fastest of several plain kernels.
double time_traffic(Device& device, Module& module, const Traffic& traffic, Timing timing) {
  constexpr std::uint64_t chunk = 16;
  // Beyond this, the time is in proportion to the bytes.
  const double most_bytes = std::min(0x1p30, static_cast<double>(device.info().memory_bytes) / 16);
  const double scale = std::max(1.0, std::max(traffic.read, traffic.written) / most_bytes);
  const auto reads = static_cast<std::uint64_t>(traffic.read / scale) / chunk + 1;
  const auto writes = static_cast<std::uint64_t>(traffic.written / scale) / chunk + 1;
  const Stopwatch stopwatch(device, timing, traffic.read + traffic.written);
  std::vector<Buffer> from;
  std::vector<Buffer> to;
  while (from.size() < stopwatch.legs()) {
    from.push_back(device.allocate(reads * chunk));
    to.push_back(device.allocate(writes * chunk));
    device.fill(from.back().address, 0xa5, reads * chunk);
  }

  double least = std::numeric_limits<double>::infinity();
  for (const unsigned per_thread : {1U, 2U, 4U}) {
    const std::uint64_t blocks = (std::max(reads, writes) - 1) / threads / per_thread + 1;
    const auto steps = [&](std::uint64_t chunks) {
      return static_cast<unsigned>((chunks - 1) / blocks / threads + 1);
    };
    const Geometry geometry{.grid = {static_cast<unsigned>(blocks), 1, 1}, .block = {threads, 1, 1}};
    least = std::min(least, median_us(stopwatch, [&](std::size_t leg) {
                       module.call("move_memory", geometry, from[leg].address, reads, steps(reads),
                                   to[leg].address, writes, steps(writes));
                     }));
  }
  if (std::max(reads, writes) < std::min(reads, writes) * 101 / 100) {
    least = std::min(least, median_us(stopwatch, [&](std::size_t leg) {
                       device.copy(to[leg].address, from[leg].address, std::min(reads, writes) * chunk);
                     }));
  }
  return least * scale;
}

}  // namespace

Probes measure_probes(Device& device, const MeasureProbes& request) {
  const auto module = device.load(request.image);

  // No work can start before its first operands have come, or end before its last results have gone.
  const double least_bytes = 16.0 * threads * device.info().target.sms;
  return {time_traffic(
              device, *module,
              {std::min(least_bytes, request.traffic.read), std::min(least_bytes, request.traffic.written)},
              request.timing),
          time_traffic(device, *module, request.traffic, request.timing),
          request.sustained ? flop_rate(device, *module, request.unit, true) : 0};
}

double time_control(Device& device, const std::string& image) {
  constexpr int rounds = 1024;
  const auto module = device.load(image);
  const Geometry geometry{.grid = {static_cast<unsigned>(device.info().target.sms) * 12, 1, 1},
                          .block = {threads, 1, 1}};
  const Buffer result = device.allocate(sizeof(double));
  std::vector<double> samples(3);
  for (auto& sample : samples)
    sample = device.time([&] { module->call("peak_f32", geometry, rounds, result.address); });
  return median(samples);
}

Ceilings measure_ceilings(Device& device, const std::string& image) {
  const auto module = device.load(image);
  Ceilings ceilings{.l2_bytes = static_cast<double>(device.info().l2_bytes)};
  const double half = flop_rate(device, *module, Unit::bf16);
  ceilings.flops = {flop_rate(device, *module, Unit::f64),
                    flop_rate(device, *module, Unit::f32),
                    flop_rate(device, *module, Unit::tf32),
                    half,
                    half,
                    flop_rate(device, *module, Unit::fp8)};

  const std::size_t bytes =
      std::min<std::size_t>(1U << 30U, static_cast<std::size_t>(device.info().memory_bytes) >> 24U << 20U);
  const Buffer from = device.allocate(bytes);
  const Buffer to = device.allocate(bytes);
  device.fill(from.address, 0xa5, bytes);
  const auto stream = [&](const char* kernel, std::size_t bytes_per_thread) {
    const Geometry geometry{.grid = {static_cast<unsigned>(bytes / bytes_per_thread / threads), 1, 1},
                            .block = {threads, 1, 1}};
    return least_seconds(
        device, [&] { module->call(kernel, geometry, from.address, to.address, std::uint64_t{bytes / 16}); });
  };
  const double driver_copy = least_seconds(device, [&] { device.copy(to.address, from.address, bytes); });
  ceilings.copy_bandwidth =
      2.0 * static_cast<double>(bytes) / std::min(driver_copy, stream("copy_memory", 16));
  ceilings.read_bandwidth = static_cast<double>(bytes) / stream("read_memory", 64);
  return ceilings;
}

}  // namespace warpsmith
