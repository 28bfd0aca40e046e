// Writes outcomes in formats that other programs read.
#include <fmt/format.h>

#include "base/text.hpp"
#include "corpus/interchange.hpp"
#include "corpus/table.hpp"
#include "dsl/json.hpp"

namespace warpsmith {

std::string as_t4(const Setting& setting, const std::vector<Record>& records) {
  const auto& verdicts = t4_verdicts();
  Json results = Json::array();
  for (const auto& record : records) {
    const Outcome& outcome = record.outcome;
    Json configuration = genes_json(record.genes);
    configuration[Recording::template_column] = record.template_name;
    Json measurements = Json::array();
    if (outcome.ok())
      measurements.push_back({{"name", "time"}, {"value", outcome.time_us / 1000}, {"unit", "ms"}});
    results.push_back({{"timestamp", record.stored_at},
                       {"configuration", configuration},
                       {"times", Json::object()},
                       {"invalidity", verdicts[static_cast<std::size_t>(outcome.status)]},
                       {"correctness", outcome.ok() ? 1 : 0},
                       {"measurements", measurements},
                       {"objectives", Json::array({"time"})}});
  }
  const Json about{{"timeunit", "milliseconds"},
                   {"operator", setting.operator_name},
                   {"shape", setting.shape},
                   {"device", setting.device},
                   {"source", setting.source}};
  return Json{{"schema_version", "1.0.0"}, {"metadata", about}, {"results", results}}.dump(
             1, ' ', false, Json::error_handler_t::replace) +
         "\n";
}

void export_recording(const fs::path& path, const Setting& setting, const std::vector<Record>& records,
                      RecordingLabel label) {
  label = {setting.device,
           setting.target,
           setting.compiler,
           setting.operator_name,
           fingerprint({setting.op.text}),
           setting.shape,
           {},
           setting.floor_us,
           setting.bound,
           label.noise,
           std::move(label.baselines),
           {},
           setting.roofline,
           setting.timing};
  std::map<std::string, std::string> newest;
  for (const auto& record : records) {
    if (record.stored_at < newest[record.template_name]) continue;
    newest[record.template_name] = record.stored_at;
    label.templates[record.template_name] = record.template_hash;
  }
  std::vector<RecordedRow> rows;
  for (const auto& record : records) {
    if (label.templates[record.template_name] != record.template_hash || record.outcome.inconclusive)
      continue;
    rows.push_back({record.genes, record.outcome.status, record.outcome.time_us, record.outcome.error,
                    record.outcome.counters});
    rows.back().genes[Recording::template_column] = record.template_name;
  }
  write_recording(path, std::move(rows), std::move(label));
}

void export_csv(const fs::path& path, const Corpus& corpus, const std::vector<Setting>& settings) {
  std::vector<std::vector<std::string>> table{{"id", "source", "device", "operator", "shape", "template",
                                               "genes", "status", "time_us", "error", "reason"}};
  for (const auto& setting : settings) {
    for (const auto& record : corpus.records(setting.key())) {
      const Outcome& outcome = record.outcome;
      const auto number = [&](double value) { return outcome.ok() ? fmt::format("{:.6g}", value) : ""; };
      table.push_back({record.id, name_of(setting.source), setting.device, setting.operator_name,
                       describe(setting.shape), record.template_name, describe(record.genes),
                       name_of(outcome.status), number(outcome.time_us), number(outcome.error),
                       outcome.reason});
      for (auto& cell : table.back()) {
        if (cell.find_first_of("=+-@\t\r") == 0) cell.insert(0, "'");
      }
    }
  }
  write_table(path, table);
}

}  // namespace warpsmith
