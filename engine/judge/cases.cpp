#include "engine/judge/cases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "dsl/render.hpp"
#include "engine/judge/inspection.hpp"
#include "engine/judge/loaded_variant.hpp"
#include "engine/judge/unordered.hpp"

namespace warpsmith {
namespace {

void upload(const Testbed& testbed, const DataFile& file, const Buffer& to, Type type) {
  Harness& harness = testbed.harness();
  Device& device = harness.device();
  const std::string bytes = file.read();
  const std::size_t count = to.bytes / static_cast<std::size_t>(info(type).bytes);
  if (bytes.size() / static_cast<std::size_t>(info(file.type).bytes) != count)
    fail({}, fmt::format("{} does not hold the {} elements that are needed at {}", file.path, count,
                         describe(testbed.shape())));
  const Buffer staged = device.allocate(bytes.size());
  device.write(staged.address, bytes.data(), bytes.size());
  harness.convert(to.address, type, staged.address, file.type, count);
  harness.element(to.address, type, 0);  // waits for it
}

void launch_line(const Testbed& testbed, Case& made, const std::string& entry, std::uint64_t elements) {
  std::vector<int> varying;
  for (const auto& dim : testbed.op().dims) {
    if (dim.varies) varying.push_back(static_cast<int>(testbed.shape().at(dim.name)));
  }
  bool sample_output = made.inputs.sampling != Sampling::none;
  bool sample_temps = made.inputs.sampling == Sampling::temps_too;
  std::vector<void*> arguments;
  arguments.reserve(2 * made.values.size() + varying.size() + 2);
  for (auto& buffer : made.values) arguments.push_back(&buffer.address);
  for (auto& buffer : made.reference) arguments.push_back(&buffer.address);
  for (auto& value : varying) arguments.push_back(&value);
  arguments.insert(arguments.end(), {&sample_output, &sample_temps});
  testbed.references().module().launch(entry, testbed.harness().device().spread(elements), arguments);
}

void compute_references(Testbed& testbed, Case& made) {
  Harness& harness = testbed.harness();
  const Operator& op = testbed.op();
  if (testbed.has_oracle()) {
    const Contestant oracle = testbed.references().enter(testbed);
    testbed.set_scene(oracle, made, Poison::nan);
    oracle.launch();
  }
  for (std::size_t i = 0; i < op.tensors.size(); ++i) {
    const Tensor& tensor = op.tensors[i];
    if (tensor.expected && tensor.written()) {
      upload(testbed, *tensor.expected, made.reference[i], Type::f64);
    } else if (testbed.has_oracle() && tensor.written()) {
      harness.convert(made.reference[i].address, Type::f64, testbed.array(tensor.name).address(), tensor.type,
                      testbed.array(tensor.name).count);
    }
  }

  for (std::size_t line = 0; line < op.references.size(); ++line) {
    const Buffer& result = made.reference[op.tensor_index(op.references[line].tensor)];
    launch_line(testbed, made, reference_entry(line), result.bytes / sizeof(double));
  }
}

// Each reads the values that were drawn for it, so the new ones go elsewhere.
void compute_inputs(const Testbed& testbed, Case& made) {
  const Operator& op = testbed.op();
  for (std::size_t line = 0; line < op.computed.size(); ++line) {
    const std::size_t index = op.tensor_index(op.computed[line].tensor);
    if (std::ranges::count(made.inputs.drawn, index) > 0) continue;
    const GuardedArray& like = testbed.array(op.tensors[index].name);
    const Buffer doubles =
        std::exchange(made.reference[index], testbed.harness().device().allocate(like.bytes));
    launch_line(testbed, made, computing_entry(line), like.count);
    testbed.harness().element(made.reference[index].address, like.type, 0);  // waits for it
    made.values[index] = std::exchange(made.reference[index], doubles);
  }
}

// A plain kernel may mean its infinities. A NaN there is more likely an element that was never written.
abi::NotFinite allowed_values(const Operator& op, const Inputs& inputs) {
  if (std::ranges::any_of(inputs.recipes, &abi::Recipe::masked)) return abi::NotFinite::any;
  return op.references.empty() ? abi::NotFinite::infinities : abi::NotFinite::none;
}

}  // namespace

Case make_case(Testbed& testbed, const Inputs& inputs) {
  Harness& harness = testbed.harness();
  const Operator& op = testbed.op();
  Device& device = harness.device();
  const double reference_seconds = testbed.has_oracle() ? 60 : 600;
  const Watchdog::Watch watch(
      harness.watchdog(), reference_seconds,
      Refusal{Blame::input, fmt::format("{}: error: the reference ran for more than {} s at {}",
                                        op.source().path, reference_seconds, describe(testbed.shape()))});
  const std::size_t count = op.tensors.size();
  Case made{inputs, std::vector<Buffer>(count),    std::vector<Buffer>(count), std::vector<Buffer>(count),
            "",     op.tolerance * inputs.leniency};
  if (inputs.sampling == Sampling::none)
    made.inputs.sampling = sampling_for(op, testbed.shape(), device.info());
  for (std::size_t i = 0; i < count; ++i) {
    const Tensor& tensor = op.tensors[i];
    if (tensor.role != Role::in)
      made.reference[i] = device.allocate(reference_bytes(op, tensor, testbed.shape(), made.inputs.sampling));
    if (!tensor.read()) continue;
    const GuardedArray& like = testbed.array(tensor.name);
    made.values[i] = device.allocate(like.bytes);
    if (tensor.values) {
      upload(testbed, *tensor.values, made.values[i], like.type);
    } else {
      harness.generate(made.values[i].address, like.type, like.count,
                       static_cast<std::uint64_t>(like.extents.back()), inputs.recipes[i]);
    }
  }
  compute_inputs(testbed, made);
  compute_references(testbed, made);

  for (std::size_t i = 0; i < count; ++i) {
    if (!op.tensors[i].judged()) continue;
    const GuardedArray& output = testbed.array(op.tensors[i].name);
    const std::uint64_t row = output.typical_row();
    if (op.tensors[i].compared == Compared::sorted) sort_doubles(device, made.reference[i]);
    made.typical[i] = device.allocate((output.count / row + 1) * sizeof(double));
    harness.typical_sizes(made.reference[i].address, output.count, row, info(output.type).largest,
                          allowed_values(op, inputs), made.typical[i].address);
    const abi::Tally tally = harness.tallies().front();
    if (op.tensors[i].compared == Compared::sum) reduce_to_sum(device, made.reference[i], made.typical[i]);
    if (tally.faults == 0) continue;
    const std::uint64_t index = worst_index(tally);
    made.unusable =
        fmt::format("the reference gives {} = {:g}, which is no finite {}", output.element_name(index),
                    harness.element(made.reference[i].address, Type::f64, index), info(output.type).name);
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (op.tensors[i].role == Role::temp) made.reference[i] = {};
  }
  return made;
}

Case make_sampled_case(Testbed& testbed, Inputs inputs, Sampling& sampling) {
  inputs.sampling = sampling;
  Case made = make_case(testbed, inputs);
  if (made.unusable.empty() || sampling != Sampling::temps_too) return made;
  inputs.sampling = sampling = Sampling::last_output;
  return make_case(testbed, inputs);
}

double sensitivity(Testbed& testbed, const Case& given, int draw) {
  Harness& harness = testbed.harness();
  const Operator& op = testbed.op();
  Inputs inputs = given.inputs;
  for (std::size_t i = 0; i < op.tensors.size(); ++i)
    inputs.recipes[i].wobble = op.tensors[i].type == Type::f32 ? draw : 0;
  const Case wobbled = make_case(testbed, inputs);
  if (!wobbled.unusable.empty()) return 0;
  for (std::size_t i = 0; i < op.tensors.size(); ++i) {
    if (op.tensors[i].judged())
      harness.compare(comparison(testbed, given, i, wobbled.reference[i].address, Type::f64));
  }
  double worst = 0;
  for (const auto& tally : harness.tallies()) worst = std::max(worst, worst_error(tally));
  return worst;
}

std::uint64_t checksum(Harness& harness, const Case& given) {
  for (const auto* buffers : {&given.values, &given.reference, &given.typical}) {
    for (const auto& buffer : *buffers) harness.checksum(buffer);
  }
  std::uint64_t sum = 0;
  for (const auto& tally : harness.tallies()) sum += tally.faults;
  return sum;
}

}  // namespace warpsmith
