#include "app/tuning/explain.hpp"

#include <fmt/format.h>
#include <set>

#include "app/tuning/campaign/closing.hpp"
#include "app/tuning/campaign/verdict.hpp"
#include "base/text.hpp"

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

// The nearest few in the cure's direction.
std::vector<std::string> values_to_try(const Gene& gene, const std::string& own, int direction) {
  constexpr std::size_t most = 3;
  const std::int64_t number = parse_integer(own).value_or(0);
  std::vector<GeneValue> values = gene.values;
  std::erase_if(values, [&](const GeneValue& value) {
    return value.text() == own ||
           (direction != 0 && !gene.symbolic() && (value.number - number) * direction < 0);
  });
  if (!gene.symbolic())
    std::ranges::stable_sort(values, {},
                             [&](const GeneValue& value) { return std::abs(value.number - number); });
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < std::min(most, values.size()); ++i) texts.push_back(values[i].text());
  return texts;
}

// Where two findings pull a kind of gene opposite ways, the costlier one decides, and no gene is named twice.
void advise(Explanation& explanation, const Template& kernel) {
  constexpr std::size_t most_genes = 3;
  const Outcome& outcome = explanation.record.outcome;
  if (outcome.ok() || outcome.status == Status::skipped)
    explanation.diagnosis = diagnose(explanation.setting, outcome);
  std::set<GeneKind> settled;
  for (const auto& finding : explanation.diagnosis.findings) {
    auto& changes = explanation.changes.emplace_back();
    for (const auto& cure : finding.cures) {
      if (!settled.insert(cure.kind).second) continue;
      for (const auto& gene : kernel.genes) {
        if (gene.kind != cure.kind || changes.size() == most_genes) continue;
        auto values = values_to_try(gene, explanation.record.genes.at(gene.name), cure.direction);
        if (!values.empty()) changes.push_back({gene.name, std::move(values)});
      }
    }
  }
}

Explanation explain_emulated(const Entry& entry, const Genes& genes, CompilerPool& compilers,
                             Checker& checker, std::uint64_t seed) {
  const Template& kernel = entry.templates.front();
  const DeviceInfo& device = checker.runner().device();
  const Built real = build_variant(compilers, entry.op, kernel, genes, entry.shape, device.target);
  Explanation explanation{.setting = {.device = device.name,
                                      .target = device.target,
                                      .operator_name = entry.op.name,
                                      .shape = entry.shape},
                          .record = {.template_name = kernel.name,
                                     .template_hash = kernel.hash(),
                                     .genes = genes,
                                     .outcome = real.outcome},
                          .notes = {"there is no GPU, so nothing was timed or counted; this comes from the "
                                    "emulator and the compiler's report"}};
  if (real.outcome.ok()) {
    explanation.record.outcome = with_build(checker.check_shrunk(entry, kernel, genes, seed), real);
    if (const Shape shape = shape_to_check(device, entry, kernel, genes); shape != entry.shape)
      explanation.notes.push_back(shrunk_note(entry.shape, shape));
  }
  advise(explanation, kernel);
  return explanation;
}

Job one_shape(const Session& session, const fs::path& file, const std::vector<std::string>& dims) {
  Job job = read_job(file, session.library());
  if (job.entries.size() != 1)
    fail({}, fmt::format("{} has several shapes; give one template, or a job with one shape", file.string()));
  Entry& entry = job.entries.front();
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
  return job;
}

void require_one_template(const Job& job, const fs::path& file) {
  const auto& templates = job.entries.front().templates;
  if (templates.size() != 1)
    fail({}, fmt::format("{} has several templates ({}); give one template, or a job with one", file.string(),
                         join(names_of(templates), ", ")));
}

void keep_template(Entry& entry, const std::string& name) {
  const auto names = names_of(entry.templates);
  const auto index = find_name(names, name);
  if (!index)
    fail({}, fmt::format("{} has no template '{}'{}", entry.op.name, name, suggestion(name, names)));
  Template kept = std::move(entry.templates[*index]);
  entry.templates.assign(1, kept);
}

}  // namespace

Job sole_entry_job(const Session& session, const fs::path& file, const std::vector<std::string>& dims) {
  Job job = one_shape(session, file, dims);
  require_one_template(job, file);
  return job;
}

Explanation explain_measured(const Entry& entry, const Genes& genes, Evaluator& evaluator, Corpus& corpus) {
  const Template& kernel = entry.templates.front();
  const Setting& setting = evaluator.setting();
  Explanation explanation{
      setting,
      {outcome_id(setting.key(), kernel.hash(), genes), setting.key(), kernel.name, kernel.hash(), genes}};
  Record& record = explanation.record;
  for (auto& earlier : corpus.matching(record.id)) {
    if (!earlier.outcome.condemned()) continue;
    record = std::move(earlier);
    explanation.notes.emplace_back(
        "this is the verdict that the corpus holds. A run that passed would not clear it, "
        "so the variant was not run again; change the template");
    return explanation;
  }

  record.outcome = evaluator.verify({&kernel, genes});
  if (record.outcome.ok())
    explanation.timing = time_alone(evaluator, entry, record, entry.default_genes(setting.target));
  explanation.notes = evaluator.notes();
  advise(explanation, kernel);

  corpus.add(setting);
  corpus.add(StoredTemplate::of(kernel));
  corpus.store(record);
  return explanation;
}

Explanation explain(const Session& session, const ExplainOptions& options) {
  Job job = one_shape(session, options.file, options.dims);
  Entry& entry = job.entries.front();
  if (!options.template_name.empty()) keep_template(entry, options.template_name);
  if (lowercase(options.file.extension().string()) != ".op") require_one_template(job, options.file);
  // A mistake in a gene is told before a device is opened.
  static_cast<void>(with_genes(entry, options.genes));
  CompilerPool compilers(session.workers({&job, 1}));
  Checker checker = open_checker(compilers, options.device, {});
  const DeviceInfo& device = checker.runner().device();
  keep_template(entry, entry.templates[entry.first_applicable(device.target)].name);
  const Genes genes = with_genes(entry, options.genes).default_genes(device.target);
  if (device.emulated()) return explain_emulated(entry, genes, compilers, checker, options.live.seed);

  Corpus corpus(options.corpus, Corpus::Access::write);
  return explain_measured(entry, genes, *live_evaluator(entry, compilers, checker.runners(), options.live),
                          corpus);
}

}  // namespace warpsmith
