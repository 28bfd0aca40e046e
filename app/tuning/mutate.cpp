#include "app/tuning/mutate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/tuning/explain.hpp"
#include "app/tuning/llm/manual.hpp"
#include "app/tuning/llm/rewrite.hpp"
#include "app/tuning/patch.hpp"
#include "base/text.hpp"

namespace warpsmith {

Mutation mutate(const Session& session, const MutateOptions& options) {
  const Job job = sole_entry_job(session, options.file, {});
  const Entry& entry = job.entries.front();
  const Template& parent = entry.templates.front();
  const Move move = options.move.value_or(is_long(parent) ? Move::edit : Move::rewrite);
  if (move == Move::cross || move == Move::port)
    fail({},
         fmt::format("the move '{}' takes a second template, so only tune and sweep make it", name_of(move)));
  if (parent.plain && std::ranges::any_of(entry.plain.files, [&](const fs::path& own) {
        return own == fs::weakly_canonical(options.output);
      }))
    fail({}, fmt::format("{} is the kernel's own source, and a rewrite has no host code; name a new file",
                         options.output.string()));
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
  brief.manual = manual_for(session.installation, device.target, options.llm.manual);
  brief.move = move;
  brief.max_error = entry.max_error;
  brief.op = entry.op;
  brief.setting = {.device = device.emulated() ? "" : device.name,
                   .target = device.target,
                   .compiler = compilers.toolchain().compiler,
                   .operator_name = entry.op.name,
                   .op = entry.op.source(),
                   .shape = entry.shape};
  brief.parent = {parent, entry.default_genes(device.target)};
  brief.name = is_identifier(stem) ? stem : parent.name + "_rewritten";
  const auto build = [&](const Template& kernel, const Genes& genes) {
    return build_variant(compilers, entry.op, kernel, genes, entry.shape, device.target);
  };
  if (device.emulated()) {
    brief.parent.outcome = build(parent, brief.parent.genes).outcome;
  } else {
    const auto evaluator = live_evaluator(entry, compilers, checker.runners(), {.torch = false});
    const Explanation explanation = explain_measured(entry, brief.parent.genes, *evaluator, corpus);
    brief.setting = explanation.setting;
    brief.parent.outcome = explanation.record.outcome;
    brief.effects = gene_effects(survey(corpus, brief.setting.key(), sample_size(1)).sample, parent.hash());
  }
  const std::string essence = essence_of(parent);
  brief.topic = topic_of(brief.setting, essence, move);
  Originals originals;
  originals.add(essence, parent.name);
  const Rewrite rewrite = request_rewrite(
      provider, session.library(), brief, originals, [&](const Template& kernel, const Genes& genes) {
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
    const Template& child = *rewrite.accepted;
    const Space space = space_of(child, entry.shape, device.target);
    write_output(options.output,
                 child.plain ? source_for(entry, child, space.genes_at(space.origin().value_or(Point{})),
                                          device.target)
                             : child.source().text);
  }
  return {rewrite.accepted ? options.output.string() : "",
          device.emulated() ? "" : device.name,
          rewrite.exchanges,
          rewrite.parsed,
          rewrite.compiled,
          rewrite.outage};
}

}  // namespace warpsmith
