#include "engine/judge/testbed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "dsl/render.hpp"
#include "dsl/text.hpp"
#include "engine/judge/loaded_variant.hpp"

namespace warpsmith {
namespace {

// A row of a few elements has no typical size: they may all be near zero by chance. Such rows are taken
// together.
std::uint64_t typical_row(const std::vector<std::int64_t>& extents) {
  constexpr std::int64_t shortest = 8;
  // One warp sums a row, so a flat array is taken in pieces.
  constexpr std::int64_t longest_piece = 1 << 16;
  const std::int64_t row = extents.size() == 1 ? std::min(extents[0], longest_piece) : extents.back();
  return static_cast<std::uint64_t>(row < shortest ? row * 4 * shortest : row);
}

// An overrun of a few rows must still land in the guard. The size is a multiple of 1 KiB, to keep the tensor
// aligned.
std::size_t guard_size(std::int64_t row_bytes) {
  constexpr std::int64_t kib = 1024;
  return static_cast<std::size_t>(std::clamp((8 * row_bytes / kib + 1) * kib, 64 * kib, 4096 * kib));
}

std::string name_element(const std::string& name, const std::vector<std::int64_t>& extents,
                         std::uint64_t index) {
  std::vector<std::string> parts(extents.size());
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    parts[axis] = std::to_string(index % static_cast<std::uint64_t>(extents[axis]));
    index /= static_cast<std::uint64_t>(extents[axis]);
  }
  return fmt::format("{}[{}]", name, join(parts, ", "));
}

}  // namespace

GuardedArray::GuardedArray(Device& device, const Array& array, const Shape& shape)
    : name(array.name),
      type(array.type),
      extents(array.extents_at(shape)),
      count(static_cast<std::uint64_t>(array.elements_at(shape))),
      bytes(static_cast<std::size_t>(array.bytes_at(shape))),
      guard_bytes(guard_size(extents.back() * info(type).bytes)),
      buffer(device.allocate(bytes + 2 * guard_bytes)) {}

std::string GuardedArray::element_name(std::uint64_t index) const {
  return name_element(name, extents, index);
}

double judge_bytes(const Operator& op, const Shape& shape) {
  double bytes = 0;
  for (const auto& tensor : op.tensors) {
    const auto own = static_cast<double>(tensor.bytes_at(shape));
    if (tensor.role == Role::temp) {
      bytes += own;
      continue;
    }
    // The tensor itself, and the inputs and doubles of two standing cases and one passing one.
    bytes += own + (tensor.read() ? 3 * own : 0) +
             (tensor.role == Role::in ? 0 : 3 * 8 * static_cast<double>(tensor.elements_at(shape)));
  }
  return bytes;
}

Testbed::Testbed(Harness& harness, const Operator& op, LoadedVariant& references, Shape shape)
    : harness_(harness), op_(op), references_(references), shape_(std::move(shape)) {
  for (const auto& tensor : op.tensors) {
    if (tensor.role != Role::temp) arrays_.emplace_back(harness.device(), tensor, shape_);
  }
}

const GuardedArray& Testbed::array(const std::string& name) const {
  return *std::ranges::find(arrays_, name, &GuardedArray::name);
}

void Testbed::upload(const DataFile& file, const Buffer& to, Type type) {
  Device& device = harness_.device();
  const std::string bytes = file.read();
  const std::size_t count = to.bytes / static_cast<std::size_t>(info(type).bytes);
  if (bytes.size() / static_cast<std::size_t>(info(file.type).bytes) != count)
    fail({}, fmt::format("{} does not hold the {} elements that are needed at {}", file.path, count,
                         describe(shape_)));
  const Buffer staged = device.allocate(bytes.size());
  device.write(staged.address, bytes.data(), bytes.size());
  harness_.convert(to.address, type, staged.address, file.type, count);
  harness_.element(to.address, type, 0);  // waits for it
}

void Testbed::compute_references(Case& made) {
  Device& device = harness_.device();
  if (op_.oracle) {
    const Contestant oracle = references_.enter(*this);
    set_scene(oracle, made, Poison::nan);
    oracle.launch();
  }
  for (std::size_t i = 0; i < op_.tensors.size(); ++i) {
    const Tensor& tensor = op_.tensors[i];
    if (tensor.expected && tensor.written()) {
      upload(*tensor.expected, made.reference[i], Type::f64);
    } else if (op_.oracle && tensor.written()) {
      harness_.convert(made.reference[i].address, Type::f64, array(tensor.name).address(), tensor.type,
                       array(tensor.name).count);
    }
  }

  std::vector<int> varying;
  for (const auto& dim : op_.dims) {
    if (dim.varies) varying.push_back(static_cast<int>(shape_.at(dim.name)));
  }
  std::vector<void*> arguments;
  arguments.reserve(2 * op_.tensors.size() + varying.size());
  for (auto& buffer : made.values) arguments.push_back(&buffer.address);
  for (auto& buffer : made.reference) arguments.push_back(&buffer.address);
  for (auto& value : varying) arguments.push_back(&value);
  for (std::size_t line = 0; line < op_.references.size(); ++line) {
    const Buffer& result = made.reference[op_.tensor_index(op_.references[line].tensor)];
    references_.module().launch(reference_entry(line), device.spread(result.bytes / sizeof(double)),
                                arguments);
  }
}

Case Testbed::make_case(const Inputs& inputs) {
  Device& device = harness_.device();
  const double reference_seconds = op_.oracle ? 60 : 600;
  const Watchdog::Watch watch(
      harness_.watchdog(), reference_seconds,
      Refusal{true, fmt::format("{}: error: the reference ran for more than {} s at {}", op_.source().path,
                                reference_seconds, describe(shape_))});
  const std::size_t count = op_.tensors.size();
  Case made{inputs, std::vector<Buffer>(count),     std::vector<Buffer>(count), std::vector<Buffer>(count),
            "",     op_.tolerance * inputs.leniency};
  for (std::size_t i = 0; i < count; ++i) {
    const Tensor& tensor = op_.tensors[i];
    if (tensor.role != Role::in)
      made.reference[i] =
          device.allocate(static_cast<std::size_t>(tensor.elements_at(shape_)) * sizeof(double));
    if (!tensor.read()) continue;
    const GuardedArray& like = array(tensor.name);
    made.values[i] = device.allocate(like.bytes);
    if (tensor.values) {
      upload(*tensor.values, made.values[i], like.type);
    } else {
      harness_.generate(made.values[i].address, like.type, like.count,
                        static_cast<std::uint64_t>(like.extents.back()), inputs.recipes[i]);
    }
  }
  compute_references(made);

  for (std::size_t i = 0; i < count; ++i) {
    if (!op_.tensors[i].written()) continue;
    const GuardedArray& output = array(op_.tensors[i].name);
    const std::uint64_t row = typical_row(output.extents);
    made.typical[i] = device.allocate((output.count / row + 1) * sizeof(double));
    harness_.typical_sizes(made.reference[i].address, output.count, row, info(output.type).largest,
                           made.typical[i].address);
    const abi::Tally tally = harness_.tallies().front();
    if (tally.faults == 0) continue;
    const std::uint64_t index = worst_index(tally);
    made.unusable =
        fmt::format("the reference gives {} = {:g}, which is no finite {}", output.element_name(index),
                    harness_.element(made.reference[i].address, Type::f64, index), info(output.type).name);
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (op_.tensors[i].role == Role::temp) made.reference[i] = {};
  }
  return made;
}

abi::Comparison Testbed::comparison(const Case& given, std::size_t tensor, Address values, Type type) const {
  const GuardedArray& output = array(op_.tensors[tensor].name);
  return {.values = values,
          .type = static_cast<int>(type),
          .rounding = static_cast<int>(output.type),
          .reference = given.reference[tensor].address,
          .typical = given.typical[tensor].address,
          .count = output.count,
          .row = typical_row(output.extents),
          .tolerance = given.tolerance,
          .negligible =
              std::max(op_.absolute_tolerance, given.tolerance == 0 ? 0 : info(output.type).negligible)};
}

Trial Testbed::run(const Contestant& contestant, const Case& given, Poison poison, bool timed,
                   double timeout_seconds) {
  const std::string scene = fmt::format(", on {} inputs at {}", given.inputs.name, describe(shape_));
  const Watchdog::Watch watch(
      harness_.watchdog(), timeout_seconds,
      Fault{Status::timeout, fmt::format("still running after {:.3g} s{}", timeout_seconds, scene)});
  try {
    set_scene(contestant, given, poison);
    double time_us = 0;
    if (timed) {
      time_us = harness_.device().time(contestant.launch);
    } else {
      contestant.launch();
    }
    Trial trial = inspect(contestant, given, poison);
    trial.time_us = time_us;
    if (!trial.fault.empty()) trial.fault += scene;
    return trial;
  } catch (const DeviceFault& fault) {
    throw DeviceFault(fault.what() + scene, fault.status);
  }
}

void Testbed::set_scene(const Contestant& contestant, const Case& given, Poison poison) {
  Device& device = harness_.device();
  const auto pattern = static_cast<std::uint8_t>(poison);
  const auto poison_around = [&](const GuardedArray& array, bool inside) {
    if (inside) {
      device.fill(array.buffer.address, pattern, array.buffer.bytes);
      return;
    }
    device.fill(array.buffer.address, pattern, array.guard_bytes);
    device.fill(array.address() + array.bytes, pattern, array.guard_bytes);
  };
  for (std::size_t i = 0; i < op_.tensors.size(); ++i) {
    const Tensor& tensor = op_.tensors[i];
    if (tensor.role == Role::temp) continue;
    const GuardedArray& target = array(tensor.name);
    poison_around(target, !tensor.read() && poison != Poison::leftovers);
    if (tensor.read()) device.copy(target.address(), given.values[i].address, target.bytes);
  }
  for (const auto& scratch : contestant.scratch) poison_around(scratch, poison != Poison::leftovers);
  if (contestant.stage) contestant.stage();
  device.disturb(pattern, harness_.next_round());
}

Trial Testbed::inspect(const Contestant& contestant, const Case& given, Poison poison) {
  // Each queued check comes with what to make of its tally. The likeliest causes of other faults are queued
  // first.
  Trial trial;
  std::vector<std::function<std::string(const abi::Tally&)>> explanations;
  for (const auto* arrays : {&std::as_const(arrays_), &contestant.scratch}) {
    for (const auto& array : *arrays) {
      const auto size = static_cast<std::uint64_t>(info(array.type).bytes);
      harness_.changes(array.buffer.address, static_cast<std::uint8_t>(poison), array.guard_bytes);
      explanations.emplace_back([&array, size](const abi::Tally& tally) {
        return fmt::format("wrote outside {}, at element -{}", array.name,
                           (array.guard_bytes - worst_index(tally) + size - 1) / size);
      });
      harness_.changes(array.address() + array.bytes, static_cast<std::uint8_t>(poison), array.guard_bytes);
      explanations.emplace_back([&array, size](const abi::Tally& tally) {
        return fmt::format("wrote outside {}, at element {} of its {}", array.name,
                           array.count + worst_index(tally) / size, array.count);
      });
    }
  }
  for (std::size_t i = 0; i < op_.tensors.size(); ++i) {
    if (op_.tensors[i].role != Role::in) continue;
    const GuardedArray& input = array(op_.tensors[i].name);
    harness_.changes(input.address(), given.values[i].address, input.bytes);
    explanations.emplace_back([&input](const abi::Tally& tally) {
      return fmt::format(
          "changed its input {}",
          input.element_name(worst_index(tally) / static_cast<std::uint64_t>(info(input.type).bytes)));
    });
  }
  const std::size_t first_output = explanations.size();
  for (std::size_t i = 0; i < op_.tensors.size(); ++i) {
    if (!op_.tensors[i].written()) continue;
    const GuardedArray& output = array(op_.tensors[i].name);
    harness_.compare(comparison(given, i, output.address(), output.type));
    explanations.emplace_back(
        [&, i](const abi::Tally& tally) { return describe_wrong(given, i, tally, poison); });
  }

  const auto tallies = harness_.tallies();
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    const abi::Tally& tally = tallies[i];
    if (tally.faults != 0 && trial.fault.empty()) {
      trial.fault = explanations[i](tally);
      trial.inaccurate = i >= first_output;
    }
    if (i < first_output) continue;
    trial.worst = std::max(trial.worst, worst_error(tally));
    if (tally.squared_size > 0)
      trial.error = std::max(trial.error, std::sqrt(tally.squared_error / tally.squared_size));
  }
  return trial;
}

std::string Testbed::describe_wrong(const Case& given, std::size_t tensor, const abi::Tally& tally,
                                    Poison poison) {
  const GuardedArray& output = array(op_.tensors[tensor].name);
  const std::uint64_t index = worst_index(tally);
  const std::string others =
      tally.faults > 1 ? fmt::format(" ({} of {} elements are wrong)", tally.faults, output.count) : "";
  std::vector<std::uint8_t> bits(static_cast<std::size_t>(info(output.type).bytes));
  harness_.device().read(bits.data(), output.address() + index * bits.size(), bits.size());
  if (std::ranges::all_of(bits,
                          [&](std::uint8_t byte) { return byte == static_cast<std::uint8_t>(poison); })) {
    return fmt::format("{} was never written, or comes from poisoned memory{}", output.element_name(index),
                       others);
  }
  const double got = harness_.element(output.address(), output.type, index);
  const double want = harness_.element(given.reference[tensor].address, Type::f64, index);
  const std::string measure =
      given.tolerance > 0 && std::isfinite(got)
          ? fmt::format(": an error of {:.2g}, above {:.2g}", worst_error(tally), given.tolerance)
          : "";
  return fmt::format("{} is {:.9g}, but should be {:.9g}{}{}", output.element_name(index), got, want, measure,
                     others);
}

double Testbed::sensitivity(const Case& given, int draw) {
  Inputs inputs = given.inputs;
  for (std::size_t i = 0; i < op_.tensors.size(); ++i)
    inputs.recipes[i].wobble = op_.tensors[i].type == Type::f32 ? draw : 0;
  const Case wobbled = make_case(inputs);
  if (!wobbled.unusable.empty()) return 0;
  for (std::size_t i = 0; i < op_.tensors.size(); ++i) {
    if (op_.tensors[i].written())
      harness_.compare(comparison(given, i, wobbled.reference[i].address, Type::f64));
  }
  double worst = 0;
  for (const auto& tally : harness_.tallies()) worst = std::max(worst, worst_error(tally));
  return worst;
}

std::uint64_t Testbed::checksum(const Case& given) {
  for (const auto* buffers : {&given.values, &given.reference, &given.typical}) {
    for (const auto& buffer : *buffers) harness_.checksum(buffer);
  }
  std::uint64_t sum = 0;
  for (const auto& tally : harness_.tallies()) sum += tally.faults;
  return sum;
}

std::string Testbed::trivial_answer(const Case& first, const Case& second) {
  Device& device = harness_.device();
  const Buffer constant = device.allocate(sizeof(double));
  const auto passes = [&](std::size_t output, const std::function<Address(const Case&)>& values, Type type,
                          std::uint64_t stride) {
    for (const Case* given : {&first, &second}) {
      abi::Comparison compared = comparison(*given, output, values(*given), type);
      compared.stride = stride;
      harness_.compare(compared);
    }
    return std::ranges::all_of(harness_.tallies(), [](const abi::Tally& tally) { return tally.faults == 0; });
  };
  const auto answer_for = [&](std::size_t output) -> std::string {
    const double sample = harness_.element(first.reference[output].address, Type::f64, 0);
    const double typical =
        std::copysign(harness_.element(first.typical[output].address, Type::f64, 0), sample);
    for (const double value : {0.0, sample, typical}) {
      device.write(constant.address, &value, sizeof value);
      if (passes(output, [&](const Case&) { return constant.address; }, Type::f64, 0))
        return value == 0 ? "zeros" : fmt::format("the constant {:g}", value);
    }
    for (std::size_t i = 0; i < op_.tensors.size(); ++i) {
      const Tensor& input = op_.tensors[i];
      if (input.read() && input.elements_at(shape_) == op_.tensors[output].elements_at(shape_) &&
          passes(output, [&](const Case& given) { return given.values[i].address; }, input.type, 1)) {
        return "a copy of " + input.name;
      }
    }
    return "";
  };
  std::vector<std::string> answers;
  for (std::size_t i = 0; i < op_.tensors.size(); ++i) {
    if (!op_.tensors[i].written()) continue;
    const std::string answer = answer_for(i);
    if (answer.empty()) return "";
    answers.push_back(fmt::format("{} to {}", answer, op_.tensors[i].name));
  }
  return join(answers, " and ");
}

}  // namespace warpsmith
