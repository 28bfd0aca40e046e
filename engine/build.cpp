#include "engine/build.hpp"

#include <algorithm>

#include "dsl/render.hpp"
#include "dsl/text.hpp"
#include "engine/wire.hpp"

namespace warpsmith {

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
  if (const auto obstacle = rendered.plan.obstacle(shape, target))
    return failed(Status::crash, "cannot be launched: " + *obstacle);

  Binary binary = compilers.compile({rendered.source, Backend::gpu, target});
  if (binary.status != Status::ok) return failed(binary.status, binary.reason);
  Built built{{.resources = binary.resources}, {std::move(binary.image), std::move(rendered.plan)}};
  built.outcome.code_hash = fingerprint({encode(built.candidate)});
  const Plan& plan = built.candidate.plan;
  for (const auto& launch : plan.launches) {
    built.outcome.resources.shared_bytes =
        std::max(built.outcome.resources.shared_bytes, binary.resources.shared_bytes + launch.shared_bytes);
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
  if (!emulated) return built;

  const auto skipped = [&](const std::string& need) {
    return Built{with_build(Outcome::failure(Status::skipped, "compiles for " + target.compiler_name() +
                                                                  ", but only a GPU can run it: " + need),
                            built),
                 {}};
  };
  if (!plan.maps.empty()) return skipped("it uses TMA");
  if (std::ranges::any_of(plan.launches,
                          [](const Launch& launch) { return launch.cluster != Launch{}.cluster; }))
    return skipped("it uses clusters");
  Binary for_cpu = compilers.compile({rendered.source, Backend::cpu_traced, target});
  if (for_cpu.status != Status::ok) return skipped(for_cpu.reason);
  built.candidate.image = std::move(for_cpu.image);
  return built;
}

Outcome with_build(Outcome outcome, const Built& built) {
  outcome.resources = built.outcome.resources;
  outcome.code_hash = built.outcome.code_hash;
  return outcome;
}

}  // namespace warpsmith
