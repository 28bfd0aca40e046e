#include "engine/judge/inspection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "engine/judge/unordered.hpp"

namespace warpsmith {
namespace {

// An output with a tolerance of its own gets the same allowances as the others.
double tolerance_of(const Operator& op, std::size_t tensor, const Case& given) {
  const double own = op.tensors[tensor].tolerance.value_or(op.tolerance);
  return own == 0 ? 0 : given.tolerance + (own - op.tolerance) * given.inputs.leniency;
}

std::string describe_wrong(const Testbed& testbed, const Case& given, std::size_t tensor,
                           const abi::Tally& tally, Poison poison) {
  Harness& harness = testbed.harness();
  const Operator& op = testbed.op();
  const GuardedArray& output = testbed.array(op.tensors[tensor].name);
  const std::uint64_t index = worst_index(tally);
  const std::string others =
      tally.faults > 1 ? fmt::format(" ({} of {} elements are wrong)", tally.faults, output.count) : "";
  std::vector<std::uint8_t> bits(static_cast<std::size_t>(info(output.type).bytes));
  harness.device().read(bits.data(), output.address() + index * bits.size(), bits.size());
  if (std::ranges::all_of(bits,
                          [&](std::uint8_t byte) { return byte == static_cast<std::uint8_t>(poison); })) {
    return fmt::format("{} was never written, or comes from poisoned memory{}", output.element_name(index),
                       others);
  }
  const double got = harness.element(output.address(), output.type, index);
  const double want = harness.element(given.reference[tensor].address, Type::f64, index);
  const double tolerance = tolerance_of(op, tensor, given);
  const std::string measure =
      tolerance > 0 && std::isfinite(got)
          ? fmt::format(": an error of {:.2g}, above {:.2g}", worst_error(tally), tolerance)
          : "";
  return fmt::format("{} is {:.9g}, but should be {:.9g}{}{}", output.element_name(index), got, want, measure,
                     others);
}

std::string describe_unordered(const Testbed& testbed, const Case& given, std::size_t tensor,
                               const abi::Tally& tally, const Buffer& doubles) {
  const Tensor& output = testbed.op().tensors[tensor];
  const std::uint64_t index = worst_index(tally);
  return fmt::format("{} is {:.9g}, but should be {:.9g}",
                     output.compared == Compared::sum
                         ? "the sum of " + output.name
                         : fmt::format("once sorted, {}[{}]", output.name, index),
                     testbed.harness().element(doubles.address, Type::f64, index),
                     testbed.harness().element(given.reference[tensor].address, Type::f64, index));
}

// The limit on a whole output's error, which an error of the same few percent in every element passes though
// each is within the tolerance. A few elements have no whole to speak of.
double whole_limit(const Operator& op, const GuardedArray& output, const Case& given) {
  constexpr std::uint64_t fewest = 256;
  const TypeInfo& type = info(output.type);
  const Tensor& tensor = op.tensors[op.tensor_index({output.name, {}})];
  if (tensor.compared == Compared::sum) return INFINITY;
  const auto own = tensor.tolerance;
  if (!given.inputs.usual || own.value_or(op.tolerance) == 0 || type.integer || output.count < fewest)
    return INFINITY;
  const double rounding = std::ldexp(1, type.exponent_bits - type.bits);
  return own ? std::max(*own / 2, rounding)
             : op.whole_tolerance.value_or(std::max(op.tolerance / 2, rounding));
}

}  // namespace

abi::Comparison comparison(const Testbed& testbed, const Case& given, std::size_t tensor, Address values,
                           Type type) {
  const Operator& op = testbed.op();
  const GuardedArray& output = testbed.array(op.tensors[tensor].name);
  const double tolerance = tolerance_of(op, tensor, given);
  const bool summed = op.tensors[tensor].compared == Compared::sum;
  return {.values = values,
          .type = static_cast<int>(type),
          .rounding = static_cast<int>(summed ? Type::f64 : output.type),
          .reference = given.reference[tensor].address,
          .typical = given.typical[tensor].address,
          .count = summed ? 1 : output.count,
          .row = output.typical_row(),
          .tolerance = tolerance,
          .negligible = std::max(op.absolute_tolerance, tolerance == 0 ? 0 : info(output.type).negligible)};
}

Trial inspect(const Testbed& testbed, const Contestant& contestant, const Case& given, Poison poison) {
  Harness& harness = testbed.harness();
  const Operator& op = testbed.op();
  // Each queued check comes with what to make of its tally. The likeliest causes of other faults are queued
  // first.
  Trial trial;
  std::vector<std::function<std::string(const abi::Tally&)>> explanations;
  for (const auto* arrays : {&testbed.arrays(), &contestant.scratch}) {
    for (const auto& array : *arrays) {
      const auto size = static_cast<std::uint64_t>(info(array.type).bytes);
      harness.changes(array.buffer.address, testbed.guard_of(array, poison), array.guard_bytes);
      explanations.emplace_back([&array, size](const abi::Tally& tally) {
        return fmt::format("wrote outside {}, at element -{}", array.name,
                           (array.guard_bytes - worst_index(tally) + size - 1) / size);
      });
      harness.changes(array.address() + array.bytes, testbed.guard_of(array, poison), array.guard_bytes);
      explanations.emplace_back([&array, size](const abi::Tally& tally) {
        return fmt::format("wrote outside {}, at element {} of its {}", array.name,
                           array.count + worst_index(tally) / size, array.count);
      });
    }
  }
  for (std::size_t i = 0; i < op.tensors.size(); ++i) {
    if (op.tensors[i].role != Role::in) continue;
    const GuardedArray& input = testbed.array(op.tensors[i].name);
    harness.changes(input.address(), given.values[i].address, input.bytes);
    explanations.emplace_back([&input](const abi::Tally& tally) {
      return fmt::format(
          "changed its input {}",
          input.element_name(worst_index(tally) / static_cast<std::uint64_t>(info(input.type).bytes)));
    });
  }
  const std::size_t first_output = explanations.size();
  std::vector<const GuardedArray*> outputs;
  for (std::size_t i = 0; i < op.tensors.size(); ++i) {
    if (!op.tensors[i].judged()) continue;
    const GuardedArray& output = testbed.array(op.tensors[i].name);
    outputs.push_back(&output);
    if (op.tensors[i].compared != Compared::elements) {
      const Buffer doubles = as_compared(harness, output, op.tensors[i].compared);
      harness.compare(comparison(testbed, given, i, doubles.address, Type::f64));
      explanations.emplace_back([&, i, doubles](const abi::Tally& tally) {
        return describe_unordered(testbed, given, i, tally, doubles);
      });
      continue;
    }
    harness.compare(comparison(testbed, given, i, output.address(), output.type));
    explanations.emplace_back(
        [&, i](const abi::Tally& tally) { return describe_wrong(testbed, given, i, tally, poison); });
  }

  const auto tallies = harness.tallies();
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    const abi::Tally& tally = tallies[i];
    if (tally.faults != 0 && trial.fault.empty()) {
      trial.fault = explanations[i](tally);
      trial.inaccurate = i >= first_output;
    }
    if (i < first_output) continue;
    trial.worst = std::max(trial.worst, worst_error(tally));
    const double error = tally.squared_size > 0 ? std::sqrt(tally.squared_error / tally.squared_size) : 0;
    trial.error = std::max(trial.error, error);
    const GuardedArray& output = *outputs[i - first_output];
    if (const double limit = whole_limit(op, output, given); error > limit && trial.fault.empty()) {
      trial.fault = fmt::format(
          "each element of {} is within the tolerance, but the whole is off by {:.2g}, above {:.2g}",
          output.name, error, limit);
    }
  }
  return trial;
}

std::string trivial_answer(const Testbed& testbed, const Case& first, const Case& second) {
  Harness& harness = testbed.harness();
  const Operator& op = testbed.op();
  Device& device = harness.device();
  const Buffer constant = device.allocate(sizeof(double));
  const auto passes = [&](std::size_t output, const std::function<Address(const Case&)>& values, Type type,
                          std::uint64_t stride) {
    for (const Case* given : {&first, &second}) {
      abi::Comparison compared = comparison(testbed, *given, output, values(*given), type);
      compared.stride = stride;
      harness.compare(compared);
    }
    return std::ranges::all_of(harness.tallies(), [](const abi::Tally& tally) { return tally.faults == 0; });
  };
  const auto answer_for = [&](std::size_t output) -> std::string {
    const double sample = harness.element(first.reference[output].address, Type::f64, 0);
    const double typical =
        std::copysign(harness.element(first.typical[output].address, Type::f64, 0), sample);
    for (const double value : {0.0, sample, typical}) {
      device.write(constant.address, &value, sizeof value);
      if (passes(output, [&](const Case&) { return constant.address; }, Type::f64, 0))
        return value == 0 ? "zeros" : fmt::format("the constant {:g}", value);
    }
    for (std::size_t i = 0; i < op.tensors.size(); ++i) {
      const Tensor& input = op.tensors[i];
      if (input.read() &&
          input.elements_at(testbed.shape()) == op.tensors[output].elements_at(testbed.shape()) &&
          passes(output, [&](const Case& given) { return given.values[i].address; }, input.type, 1)) {
        return "a copy of " + input.name;
      }
    }
    return "";
  };
  std::vector<std::string> answers;
  for (std::size_t i = 0; i < op.tensors.size(); ++i) {
    if (!op.tensors[i].judged()) continue;
    const std::string answer = answer_for(i);
    if (answer.empty()) return "";
    answers.push_back(fmt::format("{} to {}", answer, op.tensors[i].name));
  }
  return join(answers, " and ");
}

}  // namespace warpsmith
