#include "engine/cuda/ceilings.hpp"

#include <algorithm>

#include "base/statistics.hpp"

namespace warpsmith {
namespace {

constexpr unsigned threads = 256;

double least_seconds(Device& device, const std::function<void()>& work) {
  constexpr int samples = 5;
  double least = device.time(work);
  for (int i = 1; i < samples; ++i) least = std::min(least, device.time(work));
  return least * 1e-6;
}

double median_us(Device& device, const std::function<void()>& work) {
  std::vector<double> samples(7);
  work();
  for (auto& sample : samples) sample = device.time(work);
  return median(samples);
}

double flop_rate(Device& device, Module& module, const std::string& kernel) {
  constexpr double long_enough_us = 1000;
  const Geometry geometry{.grid = {static_cast<unsigned>(device.info().target.sms) * 12, 1, 1},
                          .block = {threads, 1, 1}};
  const Buffer result = device.allocate(sizeof(double));
  int rounds = 4;
  const auto work = [&] { module.call(kernel, geometry, rounds, result.address); };
  work();
  while (device.time(work) < long_enough_us) rounds *= 2;
  const double seconds = least_seconds(device, work);
  double flops_per_thread = 0;
  device.read(&flops_per_thread, result.address, sizeof flops_per_thread);
  return flops_per_thread * geometry.grid[0] * threads / seconds;
}

}  // namespace

double time_traffic(Device& device, const std::string& image, const Traffic& traffic) {
  constexpr std::uint64_t chunk = 16;
  // Beyond this, the time is in proportion to the bytes.
  const double most_bytes = std::min(0x1p30, static_cast<double>(device.info().memory_bytes) / 16);
  const double scale = std::max(1.0, std::max(traffic.read, traffic.written) / most_bytes);
  const auto reads = static_cast<std::uint64_t>(traffic.read / scale) / chunk + 1;
  const auto writes = static_cast<std::uint64_t>(traffic.written / scale) / chunk + 1;
  const Buffer from = device.allocate(reads * chunk);
  const Buffer to = device.allocate(writes * chunk);
  device.fill(from.address, 0xa5, from.bytes);

  const auto module = device.load(image);
  double least = std::numeric_limits<double>::infinity();
  for (const unsigned per_thread : {1U, 2U, 4U}) {
    const std::uint64_t blocks = (std::max(reads, writes) - 1) / threads / per_thread + 1;
    const auto steps = [&](std::uint64_t chunks) {
      return static_cast<unsigned>((chunks - 1) / blocks / threads + 1);
    };
    const Geometry geometry{.grid = {static_cast<unsigned>(blocks), 1, 1}, .block = {threads, 1, 1}};
    least = std::min(least, median_us(device, [&] {
                       module->call("move_memory", geometry, from.address, reads, steps(reads), to.address,
                                    writes, steps(writes));
                     }));
  }
  if (std::max(reads, writes) < std::min(reads, writes) * 101 / 100)
    least = std::min(least, median_us(device, [&] {
                       device.copy(to.address, from.address, std::min(from.bytes, to.bytes));
                     }));
  return least * scale;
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
  ceilings.launch_us = median_us(device, [&] { module->call("do_nothing", {}); });
  const double half = flop_rate(device, *module, "peak_half");
  ceilings.flops = {flop_rate(device, *module, "peak_f64"), flop_rate(device, *module, "peak_f32"),
                    flop_rate(device, *module, "peak_tf32"), half, half};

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
