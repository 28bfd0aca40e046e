#include "engine/judge/unordered.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace warpsmith {
namespace {

std::vector<double> downloaded(Device& device, const Buffer& doubles) {
  std::vector<double> values(doubles.bytes / sizeof(double));
  device.read(values.data(), doubles.address, doubles.bytes);
  return values;
}

}  // namespace

void sort_doubles(Device& device, const Buffer& doubles) {
  auto values = downloaded(device, doubles);
  const auto numbers_end =
      std::ranges::partition(values, [](double value) { return !std::isnan(value); }).begin();
  std::sort(values.begin(), numbers_end);
  device.write(doubles.address, values.data(), doubles.bytes);
}

void reduce_to_sum(Device& device, const Buffer& doubles, const Buffer& typical) {
  const auto values = downloaded(device, doubles);
  const double sum = std::reduce(values.begin(), values.end());
  device.write(doubles.address, &sum, sizeof sum);
  if (typical.bytes == 0) return;
  const double norm = std::sqrt(std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0));
  device.write(typical.address, &norm, sizeof norm);
}

Buffer as_compared(Harness& harness, const GuardedArray& output, Compared compared) {
  Device& device = harness.device();
  Buffer doubles = device.allocate(output.count * sizeof(double));
  harness.convert(doubles.address, Type::f64, output.address(), output.type, output.count);
  if (compared == Compared::sum) reduce_to_sum(device, doubles, {});
  if (compared == Compared::sorted) sort_doubles(device, doubles);
  return doubles;
}

}  // namespace warpsmith
