#include "engine/floor.hpp"

#include <algorithm>

namespace warpsmith {

Traffic traffic_of(const Operator& op, const Shape& shape) {
  Traffic traffic;
  for (const auto& tensor : op.tensors) {
    const auto bytes = static_cast<double>(tensor.bytes_at(shape));
    // An output that starts out as one constant need not be read.
    const Distribution law = tensor.distribution.at(shape);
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

Floor floor_of(const Operator& op, const Shape& shape, const Ceilings& ceilings, double moving_us) {
  if (ceilings.copy_bandwidth == 0) return {};
  const Unit unit = op.unit();
  const double seconds =
      static_cast<double>(op.flops.at(shape).value_or(0)) / ceilings.flops[static_cast<std::size_t>(unit)];
  const double arithmetic_us = ceilings.launch_us + 1e6 * seconds;
  if (moving_us >= arithmetic_us || seconds == 0) return {moving_us, Bound::memory};
  return {arithmetic_us, unit == Unit::f32 || unit == Unit::f64 ? Bound::fma : Bound::tensor};
}

}  // namespace warpsmith
