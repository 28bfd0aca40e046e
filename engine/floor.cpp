#include "engine/floor.hpp"

#include <algorithm>

namespace warpsmith {

Traffic traffic_of(const Operator& op, const Shape& shape) {
  Traffic traffic;
  for (const auto& tensor : op.tensors) {
    const auto bytes = static_cast<double>(tensor.bytes_at(shape));
    // An output that starts out as one constant need not be read.
    const Distribution& law = tensor.distribution;
    const bool filled = tensor.written() && law.uniform && law.first == law.second;
    if (tensor.read() && !filled) traffic.read += bytes;
    if (tensor.written()) traffic.written += bytes;
  }
  return traffic;
}

Roofline roofline_of(const Operator& op, const Shape& shape, const Ceilings& ceilings) {
  const Traffic traffic = traffic_of(op, shape);
  return {traffic.read + traffic.written, static_cast<double>(op.flops.at(shape).value_or(0)),
          std::max(ceilings.copy_bandwidth, ceilings.read_bandwidth),
          ceilings.flops[static_cast<std::size_t>(op.unit())]};
}

Floor floor_of(const Operator& op, const Shape& shape, const Ceilings& ceilings) {
  constexpr double microseconds = 1e6;
  const double bandwidth = std::max(ceilings.copy_bandwidth, ceilings.read_bandwidth);
  if (bandwidth == 0) return {};
  const Traffic traffic = traffic_of(op, shape);
  // The last writes can still be in L2 when the kernel ends.
  const double memory = (traffic.read + std::max(0.0, traffic.written - ceilings.l2_bytes)) / bandwidth;
  const Unit unit = op.unit();
  const double arithmetic =
      static_cast<double>(op.flops.at(shape).value_or(0)) / ceilings.flops[static_cast<std::size_t>(unit)];
  if (memory >= arithmetic) return {memory * microseconds, Bound::memory};
  return {arithmetic * microseconds, unit == Unit::f32 || unit == Unit::f64 ? Bound::fma : Bound::tensor};
}

}  // namespace warpsmith
