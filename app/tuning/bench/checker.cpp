#include "app/tuning/bench/checker.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "dsl/template_space.hpp"
#include "engine/judge/shrinking.hpp"

namespace warpsmith {

Shape shape_to_check(const DeviceInfo& device, const Entry& entry, const Template& kernel,
                     const Genes& genes) {
  if (!device.emulated()) return entry.shape;
  Tiling tiling;
  for (const auto& gene : kernel.genes) {
    const std::int64_t value = parse_integer(genes.at(gene.name)).value_or(0);
    if (gene.kind == GeneKind::tile) tiling.longest_tile = std::max(tiling.longest_tile, value);
    if (gene.kind == GeneKind::stages) tiling.stages = std::max(tiling.stages, value);
  }
  // A plain kernel's default variant is its reference, and must be valid too.
  std::vector variants{genes};
  if (entry.op.oracle && !entry.narrowing.constraints.empty())
    variants.push_back(entry.default_genes(std::nullopt));
  const auto admits = [&](const Shape& smaller) {
    return std::ranges::all_of(variants, [&](const Genes& each) {
      return applies(kernel, each, smaller, device.target, entry.narrowing.constraints);
    });
  };
  return shrunk_to_emulate(entry.op, entry.shape, admits, tiling);
}

std::string shrunk_note(const Shape& asked, const Shape& checked) {
  return fmt::format("{} is too large to emulate, so it was shrunk to {}", describe(asked),
                     describe(checked));
}

MachineError with_emulator_hint(const UnusableGpu& error) {
  return MachineError{fmt::format("{}. With --device cpu, the emulator is used instead", error.what())};
}

Checker open_checker(CompilerPool& compilers, std::optional<int> device, const Target& emulated) {
  try {
    return {compilers, device.value_or(0), emulated};
  } catch (const UnusableGpu& error) {
    throw with_emulator_hint(error);
  } catch (const MachineError&) {
    if (device) throw;
    return {compilers, cpu_device, emulated};
  }
}

std::vector<std::string> Checker::weaknesses() const {
  std::vector<std::string> found;
  for (const auto& [key, problem] : problems_) {
    if (!problem.weakness.empty()) found.push_back(problem.weakness);
  }
  return found;
}

Outcome Checker::check_shrunk(const Entry& entry, const Template& kernel, const Genes& genes,
                              std::uint64_t seed) {
  const DeviceInfo& device = runner().device();
  const Shape shape = shape_to_check(device, entry, kernel, genes);
  const Built built =
      build_variant(compilers_, entry.op, kernel, genes, shape, device.target, device.emulated());
  return check(entry.op, shape, entry.where, built, seed, default_timeout_seconds);
}

Outcome Checker::check(const Operator& op, const Shape& shape, const Location& written_at, const Built& built,
                       std::uint64_t seed, double timeout_seconds) {
  if (!built.outcome.ok()) return built.outcome;
  // Nothing says how much a plain kernel does for each element.
  const double most_emulated = op.references.empty() ? 4 * emulated_elements : most_emulated_work;
  if (runner().device().emulated() && work_at(op, shape) > most_emulated) {
    return with_build(
        Outcome::failure(Status::skipped,
                         fmt::format("compiles, but is too large to emulate, and cannot be shrunk{}",
                                     shape.empty() ? "" : " below " + describe(shape))),
        built);
  }
  const std::string key = fingerprint({op.hash(), describe(shape), std::to_string(seed)});
  try {
    if (!problems_.contains(key)) problems_.emplace(key, runner().prepare(op, shape, seed, written_at));
  } catch (const DeviceFault& fault) {
    return with_build(Outcome::failure(fault.status, fault.what()), built);
  }
  return with_build(runner().evaluate(problems_.at(key), built.candidate,
                                      {.full = true, .timed = false, .timeout_seconds = timeout_seconds}),
                    built);
}

}  // namespace warpsmith
