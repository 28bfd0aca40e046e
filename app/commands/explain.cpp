// warpsmith explain: one variant's verdict, its place on the roofline, and what to change.
#include <fmt/format.h>

#include "app/commands/commands.hpp"
#include "app/tuning/closing.hpp"
#include "app/tuning/verdict.hpp"
#include "dsl/text.hpp"

namespace warpsmith {
namespace {

std::pair<Word, Word> assignment(const std::string& text, const char* form) {
  const auto equals = text.find('=');
  if (equals == std::string::npos) fail({}, fmt::format("write {}, not '{}'", form, text));
  return {{std::string(trimmed(text.substr(0, equals))), {}},
          {std::string(trimmed(text.substr(equals + 1))), {}}};
}

// The entry with these genes fixed. The others keep their defaults, as far as the constraints let them.
Entry with_genes(Entry entry, const std::vector<std::string>& settings) {
  for (const auto& text : settings) {
    auto [gene, value] = assignment(text, "--set GENE=VALUE");
    std::erase_if(entry.narrowing.overrides,
                  [&](const Override& old) { return lowercase(old.gene.text) == lowercase(gene.text); });
    entry.narrowing.overrides.push_back({std::move(gene), {std::move(value)}});
  }
  check_narrowing(entry.narrowing, entry.op, entry.templates);
  static_cast<void>(entry.spaces(std::nullopt));
  return entry;
}

void advise(Explanation& explanation, const Template& kernel) {
  for (const auto& finding : explanation.diagnosis.findings) {
    auto& changes = explanation.changes.emplace_back();
    for (const auto& cure : finding.cures) {
      for (const auto& gene : kernel.genes) {
        if (gene.kind != cure.kind) continue;
        const std::string& own = explanation.record.genes.at(gene.name);
        std::vector<std::string> values;
        for (const auto& value : gene.values) {
          const bool any_way = cure.direction == 0 || gene.symbolic();
          if (any_way ? value.text() != own
                      : (value.number - parse_integer(own).value_or(0)) * cure.direction > 0)
            values.push_back(value.text());
        }
        if (!values.empty()) changes.push_back({gene.name, std::move(values)});
      }
    }
  }
}

}  // namespace

Entry sole_entry(const fs::path& file, const std::vector<std::string>& dims) {
  Job job = read_job(file);
  if (job.entries.size() != 1 || job.entries.front().templates.size() != 1)
    fail({}, fmt::format("{} has several shapes or templates; give one template, or a job with one of each",
                         file.string()));
  Entry entry = std::move(job.entries.front());
  const auto names = names_of(entry.op.dims);
  for (const auto& text : dims) {
    const auto [dim, value] = assignment(text, "--shape DIM=VALUE");
    const auto index = find_name(names, dim.text);
    const auto number = parse_integer(value.text);
    if (!index) fail({}, fmt::format("unknown dim '{}'{}", dim.text, suggestion(dim.text, names)));
    if (!number) fail({}, fmt::format("dim {} takes a whole number, not '{}'", dim.text, value.text));
    entry.shape[names[*index]] = *number;
  }
  entry.op.check_shape(entry.shape, {});
  return entry;
}

Explanation explain_variant(const Entry& entry, const Genes& genes, CompilerPool& compilers, Checker& checker,
                            const LiveOptions& live) {
  const Template& kernel = entry.templates.front();
  const DeviceInfo& device = checker.runner().device();
  Explanation explanation{
      .setting = {.device = device.name,
                  .target = device.target,
                  .operator_name = entry.op.name,
                  .shape = entry.shape},
      .record = {.template_name = kernel.name, .template_hash = kernel.hash(), .genes = genes}};
  Outcome& outcome = explanation.record.outcome;
  if (device.emulated()) {
    const Built real = build_variant(compilers, entry.op, kernel, genes, entry.shape, device.target);
    outcome = real.outcome;
    if (outcome.ok()) outcome = with_build(checker.check_shrunk(entry, kernel, genes, live.seed), real);
    explanation.notes.emplace_back(
        "there is no GPU, so nothing was timed or counted; this comes from the emulator and the compiler's "
        "report");
  } else {
    const auto evaluator = live_evaluator(entry, compilers, checker.runners(), live);
    explanation.setting = evaluator->setting();
    explanation.record.setting = explanation.setting.key();
    explanation.record.id = outcome_id(explanation.record.setting, kernel.hash(), genes);
    outcome = evaluator->verify({&kernel, genes});
    if (outcome.ok())
      explanation.timing =
          time_alone(*evaluator, entry, explanation.record, entry.default_genes(device.target));
    explanation.notes = evaluator->notes();
  }
  if (outcome.ok() || outcome.status == Status::skipped)
    explanation.diagnosis = diagnose(explanation.setting, outcome);
  advise(explanation, kernel);
  return explanation;
}

Explanation explain(const ExplainOptions& options) {
  const Entry entry = sole_entry(options.file, options.dims);
  const Entry chosen = with_genes(entry, options.genes);
  CompilerPool compilers;
  Checker checker = open_checker(compilers, options.device, {});
  const Genes genes = chosen.default_genes(checker.runner().device().target);
  Explanation explanation = explain_variant(entry, genes, compilers, checker, options.live);
  if (explanation.record.id.empty()) return explanation;

  const Template& kernel = entry.templates.front();
  Corpus corpus(options.corpus, Corpus::Access::write);
  corpus.add(explanation.setting);
  corpus.add(StoredTemplate::of(kernel));
  corpus.store(explanation.record);
  return explanation;
}

}  // namespace warpsmith
