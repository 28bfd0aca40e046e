#include "engine/build.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "dsl/template_space.hpp"
#include "engine/wire.hpp"

namespace warpsmith {
namespace {

// A shape that can be emulated has fewer tiles than a GPU has SMs, so the loop of a persistent block would
// never repeat. It does on a GPU with room for three clusters, or as few more as the variant is valid for.
Rendered render_for_few_sms(const Operator& op, const Template& kernel, const Genes& genes,
                            const Shape& shape, const Target& target, Rendered for_all) {
  Target small = target;
  small.sms = 3;
  for (const auto& launch : for_all.plan.launches)
    small.sms = std::max(small.sms, static_cast<int>(3 * launch.cluster[0]));
  // A cluster that is left alone shares no work with others.
  const auto has_company = [&](const Launch& few, const Launch& all) {
    return few.grid[0].at(shape) > few.cluster[0] || all.grid[0].at(shape) < 4 * all.cluster[0];
  };
  for (; small.sms < target.sms; small.sms *= 2) {
    if (!applies(kernel, genes, shape, small)) continue;
    try {
      Rendered rendered = render(op, kernel, genes, shape, small);
      if (!obstacle_to(rendered.plan, op.signature(), shape, small) &&
          std::ranges::equal(rendered.plan.launches, for_all.plan.launches, has_company))
        return rendered;
    } catch (const InputError&) {
      continue;
    }
  }
  return for_all;
}

}  // namespace

Built compile_rendered(CompilerPool& compilers, Rendered rendered, Backend backend, const Target& target) {
  Binary binary =
      compilers.compile({std::move(rendered.source), backend, target, "", rendered.kernel, rendered.options,
                         backend == Backend::gpu ? std::move(rendered.with_host_code) : ""});
  if (!binary.entry.empty()) rendered.plan.launches.front().entry = binary.entry;
  return {{.status = binary.status,
           .reason = binary.reason,
           .resources = binary.resources,
           .inconclusive = binary.inconclusive},
          {std::move(binary.image), std::move(rendered.plan)}};
}

Built build_variant(CompilerPool& compilers, const Operator& op, const Template& kernel, const Genes& genes,
                    const Shape& shape, const Target& target, bool emulated) {
  const auto failed = [](Status status, std::string reason) {
    return Built{Outcome::failure(status, std::move(reason)), {}};
  };
  Rendered rendered;
  try {
    rendered = render(op, kernel, genes, shape, target);
  } catch (const InputError& error) {
    const std::string message = error.what();
    return failed(Status::compile_error, message.substr(0, message.find('\n')));
  }
  if (const auto obstacle = obstacle_to(rendered.plan, op.signature(), shape, target))
    return failed(Status::crash, "cannot be launched: " + *obstacle);

  Built built = compile_rendered(compilers, rendered, Backend::gpu, target);
  if (!built.outcome.ok()) return built;
  const std::int64_t static_shared = built.outcome.resources.shared_bytes;
  built.outcome.code_hash = fingerprint({encode(built.candidate)});
  const Plan& plan = built.candidate.plan;
  for (const auto& launch : plan.launches) {
    built.outcome.resources.shared_bytes =
        std::max(built.outcome.resources.shared_bytes, static_shared + launch.shared_bytes);
    const auto volume = [&](const std::array<Expr, 3>& sizes) {
      return (sizes[0] * sizes[1] * sizes[2]).at(shape).value_or(0);
    };
    Resources& most = built.outcome.resources;
    if (launch.when.at(shape).value_or(1) != 0 &&
        volume(launch.grid) * volume(launch.block) > most.blocks * most.threads) {
      most.blocks = volume(launch.grid);
      most.threads = volume(launch.block);
    }
  }
  constexpr std::int64_t registers_per_block = 65536;
  if (const Resources& used = built.outcome.resources;
      kernel.plain && used.registers * used.threads > registers_per_block) {
    return failed(Status::crash,
                  fmt::format("cannot be launched: {} threads of {} registers are more than a block may have",
                              used.threads, used.registers));
  }
  if (!emulated) return built;

  const auto skipped = [&](const std::string& need) {
    return Built{with_build(Outcome::failure(Status::skipped, "compiles for " + target.compiler_name() +
                                                                  ", but only a GPU can run it: " + need),
                            built),
                 {}};
  };
  if (kernel.origin) {
    return skipped(
        "a language model wrote it, so it is kept from the host's compiler; read it, then remove its "
        "'origin' line");
  }
  if (kernel.plain && kernel.plain->cooperative) return skipped("its launch is cooperative");
  if (!kernel.plain) rendered = render_for_few_sms(op, kernel, genes, shape, target, std::move(rendered));
  Built for_cpu = compile_rendered(compilers, std::move(rendered), Backend::cpu_traced, target);
  if (for_cpu.outcome.inconclusive) return for_cpu;
  if (!for_cpu.outcome.ok()) return skipped(for_cpu.outcome.reason);
  built.candidate = std::move(for_cpu.candidate);
  return built;
}

Outcome with_build(Outcome outcome, const Built& built) {
  outcome.resources = built.outcome.resources;
  outcome.code_hash = built.outcome.code_hash;
  return outcome;
}

}  // namespace warpsmith
