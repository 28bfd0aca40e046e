#include "engine/floor.hpp"

#include <algorithm>

namespace warpsmith {
namespace {

bool has_settled_inputs(const Operator& op) { return std::ranges::any_of(op.tensors, &Tensor::settled); }

}  // namespace

Traffic traffic_of(const Operator& op, const Shape& shape) {
  Traffic traffic;
  for (const auto& tensor : op.tensors) {
    const auto bytes = [&](const std::optional<Expr>& elements) {
      const std::int64_t all = tensor.elements_at(shape);
      return static_cast<double>(
          std::clamp<std::int64_t>(elements.value_or(all).at(shape).value_or(all), 0, all) *
          info(tensor.type).bytes);
    };
    // An output that starts out as one constant need not be read, and one from a recorded launch may not be.
    const Distribution law = tensor.distribution.at(shape);
    const bool filled = tensor.written() && (tensor.expected || (law.uniform && law.first == law.second));
    if (tensor.read() && !filled) traffic.read += bytes(tensor.reads);
    if (tensor.written()) traffic.written += bytes(tensor.writes);
  }
  return traffic;
}

Roofline roofline_of(const Operator& op, const Shape& shape, const Ceilings& ceilings) {
  const Traffic traffic = traffic_of(op, shape);
  const auto rate = [&](Unit unit) { return ceilings.flops[static_cast<std::size_t>(unit)]; };
  // One TF32 product and two corrections in bf16, unless the ordinary f32 units are quicker than that.
  const bool splits = op.unit() == Unit::tf32 && rate(Unit::f32) > 0;
  return {traffic.read + traffic.written, static_cast<double>(op.flops.at(shape).value_or(0)),
          std::max(ceilings.copy_bandwidth, ceilings.read_bandwidth), rate(op.unit()),
          splits ? std::clamp(rate(Unit::tf32) / rate(Unit::f32), 1.0, 2.0) : 1};
}

Floor floor_of(const Operator& op, const Shape& shape, const Ceilings& ceilings, const Probes& probes) {
  if (ceilings.copy_bandwidth == 0) return {};
  const Roofline roofline = roofline_of(op, shape, ceilings);
  const double seconds =
      roofline.flops / (probes.sustained_flops > 0 ? probes.sustained_flops : roofline.peak_flops);
  // In a chain, a kernel reads its settled inputs while the one before it ends, which can hide a launch's
  // cost.
  const double hidden_us =
      has_settled_inputs(op)
          ? std::clamp(probes.moving_us - 1e6 * roofline.bytes / roofline.bandwidth, 0.0, probes.launch_us)
          : 0;
  const double arithmetic_us = probes.launch_us - hidden_us + 1e6 * seconds;
  const double moving_us = probes.moving_us - hidden_us;
  if (moving_us >= arithmetic_us || seconds == 0) return {moving_us, Bound::memory};
  return {arithmetic_us, op.unit() == Unit::f32 || op.unit() == Unit::f64 ? Bound::fma : Bound::tensor};
}

// By size and not by a measurement, so that a job always meets its earlier outcomes again.
Timing usual_timing(const Operator& op, const Shape& shape) {
  // A graph repeats its launches on what they left, and a plain kernel's count would then run past its
  // arrays.
  const auto may_count = [](const Tensor& tensor) {
    return tensor.role == Role::inout && info(tensor.type).integer;
  };
  if (op.references.empty() && std::ranges::any_of(op.tensors, may_count)) return Timing::cold;
  if (has_settled_inputs(op)) return Timing::graph;
  const Roofline work = roofline_of(op, shape, {});
  const bool on_tensor_cores = op.unit() != Unit::f32 && op.unit() != Unit::f64;
  return work.bytes <= 0x1p24 && work.flops <= (on_tensor_cores ? 0x1p32 : 0x1p28) ? Timing::graph
                                                                                   : Timing::cold;
}

}  // namespace warpsmith
