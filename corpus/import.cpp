// Other tuners' results, from their files into the corpus.
#include <fmt/format.h>

#include <set>

#include "base/text.hpp"
#include "corpus/foreign_json.hpp"
#include "corpus/recording_table.hpp"
#include "corpus/table.hpp"

namespace warpsmith {
namespace {

[[noreturn]] void refuse(const fs::path& path, const std::string& cause) {
  throw InputError(fmt::format("{}: error: {}", path.string(), cause));
}

ForeignResults read_recorded_results(const fs::path& path, std::string text) {
  const RecordingLabel label = read_label(path).value_or(RecordingLabel{});
  ForeignResults results{label.operator_name, label.device, label.shape};
  read_recorded_rows(make_source(path.string(), std::move(text)), std::nullopt, [&](RecordedRow row) {
    row.genes.insert(label.fixed.begin(), label.fixed.end());
    results.rows.add(row);
  });
  return results;
}

}  // namespace

ForeignResults read_results(const fs::path& path) {
  std::string text = read_data_text(path);
  if (trimmed(text).starts_with('<')) refuse(path, "XML is not read; have KTT save its results as JSON");
  ForeignResults results = trimmed(text).starts_with('{') ? read_json_results(path, std::move(text))
                                                          : read_recorded_results(path, std::move(text));
  if (results.rows.size() == 0) refuse(path, "there are no results in it");
  const std::string name = path.filename();
  if (results.operator_name.empty()) results.operator_name = name.substr(0, name.find('.', 1));
  if (results.device.empty()) results.device = "the GPU of " + name.substr(0, name.find('.', 1));
  return results;
}

std::int64_t import_results(Corpus& corpus, const ForeignResults& results) {
  // There is no operator's text to tell settings apart, so its name stands in for the judge's hash.
  const Setting setting{.source = Provenance::imported,
                        .device = results.device,
                        .target = {0, 0, 0},
                        .runtime = fingerprint({results.operator_name}),
                        .operator_name = results.operator_name,
                        .shape = results.shape};
  const std::string key = setting.key();
  return corpus.atomically([&] {
    corpus.add(setting);
    std::set<std::string> templates;
    corpus.store_times(results.rows.size(), [&](std::size_t index) {
      RecordedRow row = results.rows.at(index);
      const auto named = row.genes.extract(template_column);
      const std::string name = named ? named.mapped() : results.operator_name;
      const std::string hash = fingerprint({"imported", name});
      if (templates.insert(hash).second) corpus.add(StoredTemplate{name, hash, {}, {}});
      const Outcome outcome{.status = row.status,
                            .reason = row.status == Status::ok ? "" : "it failed in the imported run",
                            .time_us = row.time_us,
                            .error = row.error};
      return Record{outcome_id(key, hash, row.genes), key, name, hash, std::move(row.genes), outcome};
    });
  });
}

}  // namespace warpsmith
