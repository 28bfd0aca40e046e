// warpsmith corpus merge, import and export: outcomes between one store and other files.
#include "corpus/interchange.hpp"

#include <fmt/format.h>

#include "app/commands/commands.hpp"
#include "dsl/text.hpp"

namespace warpsmith {
namespace {

Moved export_template(const fs::path& path, const std::string& what, const fs::path& output) {
  const auto leaders = show_corpus(path, what).leaders;
  if (leaders.size() != 1)
    fail({}, fmt::format("there are {} winners; name the one that you want by its id", leaders.size()));
  write_bytes(
      output,
      Corpus(path, Corpus::Access::read).stored_template(leaders.front().best.template_hash).source.text);
  return {"written, by their template, to " + output.string(), 1, 1};
}

}  // namespace

Moved merge_corpora(const fs::path& into, const std::vector<fs::path>& others) {
  // Every file is looked at before anything is written.
  Moved moved{"added to " + into.string()};
  for (const auto& other : others) moved.read += Corpus(other, Corpus::Access::read).count();
  Corpus corpus(into, Corpus::Access::write);
  for (const auto& other : others) moved.outcomes += corpus.merge(other);
  return moved;
}

Moved import_file(const ImportOptions& options) {
  ForeignResults results = read_results(options.file);
  if (!options.operator_name.empty()) results.operator_name = options.operator_name;
  if (!options.card.empty()) results.device = options.card;
  Corpus corpus(options.corpus, Corpus::Access::write);
  return {fmt::format("added to {}, as hints for operator {} from {}", options.corpus.string(),
                      results.operator_name, results.device),
          import_results(corpus, results), std::ssize(results.rows)};
}

Moved export_outcomes(const fs::path& path, const std::string& what, const fs::path& output) {
  const std::string name = lowercase(output.filename().string());
  const bool table = name.ends_with(".csv");
  if (name.ends_with(".kern")) return export_template(path, what, output);
  if (!table && !name.ends_with(".json") && !name.ends_with(".csv.gz")) {
    fail({},
         fmt::format("{} must end in .json (T4), .csv (a table), .csv.gz (a recording) or .kern (a template)",
                     output.string()));
  }
  const Corpus corpus(path, Corpus::Access::read);
  auto summaries = corpus.settings(what);
  if (summaries.empty() && !what.empty()) {
    const std::string key = record_with_id(corpus, what, ", and no operator of that name").setting;
    summaries = corpus.settings(corpus.setting(key).operator_name);
    std::erase_if(summaries, [&](const SettingSummary& summary) { return summary.setting.key() != key; });
  }
  Moved moved{"written to " + output.string()};
  std::vector<Setting> settings;
  for (const auto& summary : summaries) {
    settings.push_back(summary.setting);
    moved.read = moved.outcomes += summary.outcomes;
  }
  if (table) {
    export_csv(output, corpus, settings);
    return moved;
  }
  if (settings.size() != 1) {
    fail({}, fmt::format("this format holds one operator at one shape on one device, and there are {}; "
                         "name an operator, or the id of any outcome of the one that you want",
                         settings.size()));
  }
  const auto records = corpus.records(settings.front().key());
  if (name.ends_with(".json")) {
    write_bytes(output, as_t4(settings.front(), records));
  } else {
    export_recording(output, settings.front(), records);
  }
  return moved;
}

}  // namespace warpsmith
