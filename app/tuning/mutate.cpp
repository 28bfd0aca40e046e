#include "app/tuning/mutate.hpp"

#include <fmt/format.h>

#include "app/tuning/explain.hpp"
#include "app/tuning/llm/rewrite.hpp"
#include "base/text.hpp"

namespace warpsmith {

Mutation mutate(const Session& session, const MutateOptions& options) {
  const Job job = sole_entry_job(session, options.file, {});
  const Entry& entry = job.entries.front();
  const Template& parent = entry.templates.front();
  if (parent.plain) fail({}, "only templates are rewritten, not plain CUDA");
  options.llm.check({});
  Provider provider(options.llm, [&] { return session.stopped(); });
  if (fs::is_directory(options.output))
    fail({}, fmt::format("{} is a folder; -o names the new template's file", options.output.string()));
  Corpus corpus(options.corpus, Corpus::Access::write);

  CompilerPool compilers(session.workers({&job, 1}));
  Checker checker = open_checker(compilers, options.device, {});
  const DeviceInfo& device = checker.runner().device();
  const std::string stem = options.output.stem();
  Brief brief;
  brief.op = entry.op;
  brief.setting = {.device = device.name,
                   .target = device.target,
                   .operator_name = entry.op.name,
                   .op = entry.op.source(),
                   .shape = entry.shape};
  brief.parent = parent;
  brief.genes = entry.default_genes(device.target);
  brief.name = is_identifier(stem) ? stem : parent.name + "_rewritten";
  const auto build = [&](const Template& kernel, const Genes& genes) {
    return build_variant(compilers, entry.op, kernel, genes, entry.shape, device.target);
  };
  if (device.emulated()) {
    brief.outcome = build(parent, brief.genes).outcome;
  } else {
    const auto evaluator = live_evaluator(entry, compilers, checker.runners(), {.torch = false});
    const Explanation explanation = explain_measured(entry, brief.genes, *evaluator, corpus);
    brief.setting = explanation.setting;
    brief.outcome = explanation.record.outcome;
  }
  const Rewrite rewrite =
      request_rewrite(provider, session.library(), brief, [&](const Template& kernel, const Genes& genes) {
        const Built built = build(kernel, genes);
        return device.emulated()
                   ? built.outcome
                   : checker.check(entry.op, entry.shape, entry.where, built, 1, default_timeout_seconds);
      });
  if (rewrite.exchanges.empty())
    throw MachineError(fmt::format("{} cannot be asked: {}", provider.name(), rewrite.outage));

  corpus.add(StoredTemplate::of(parent));
  for (const auto& exchange : rewrite.exchanges) Journal(corpus).store(exchange);
  if (rewrite.accepted) {
    corpus.add(StoredTemplate::of(*rewrite.accepted));
    write_output(options.output, rewrite.accepted->source().text);
  }
  return {rewrite.accepted ? options.output.string() : "",
          device.emulated() ? "" : device.name,
          rewrite.exchanges,
          rewrite.parsed,
          rewrite.compiled,
          rewrite.outage};
}

}  // namespace warpsmith
