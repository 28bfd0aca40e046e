// Writes outcomes in formats that other programs read.
#include <fmt/format.h>

#include <ostream>

#include "base/text.hpp"
#include "corpus/interchange.hpp"
#include "corpus/table.hpp"
#include "dsl/json.hpp"

namespace warpsmith {

namespace {

// KTT reads no result that lacks one of these times, and knows no timeouts.
std::string t4_result(const Record& record) {
  const Outcome& outcome = record.outcome;
  const bool timed_out = outcome.status == Status::timeout;
  const double time_ms = outcome.ok() ? outcome.time_us / 1000 : 0;
  Json configuration = genes_json(record.genes);
  configuration[template_column] = record.template_name;
  return fmt::format(
      R"({{"timestamp":{},"configuration":{},"times":{{"compilation":0,"compilation_time":0,"framework":0,)"
      R"("validation":0,"runtimes":[{}]}},"invalidity":"{}",{}"correctness":{},"measurements":[{}],)"
      R"("objectives":["time"]}})",
      dumped(record.stored_at), dumped(configuration), time_ms,
      t4_verdicts()[static_cast<std::size_t>(timed_out ? Status::crash : outcome.status)],
      timed_out ? R"("timed_out":true,)" : "", outcome.ok() ? 1 : 0,
      outcome.ok() ? fmt::format(R"({{"name":"time","value":{},"unit":"ms"}})", time_ms) : "");
}

std::string csv_row(const Setting& setting, const Record& record) {
  const Outcome& outcome = record.outcome;
  const auto number = [&](double value) { return outcome.ok() ? fmt::format("{:.6g}", value) : ""; };
  std::vector<std::string> cells{record.id,
                                 name_of(setting.source),
                                 setting.device,
                                 setting.operator_name,
                                 describe(setting.shape),
                                 record.template_name,
                                 describe(record.genes),
                                 name_of(outcome.status),
                                 number(outcome.time_us),
                                 number(outcome.error),
                                 outcome.reason};
  for (auto& cell : cells) {
    if (cell.find_first_of("=+-@\t\r") == 0) cell.insert(cell.begin(), '\'');
  }
  return csv_line(std::move(cells));
}

}  // namespace

std::int64_t export_t4(const fs::path& path, const Corpus& corpus, const Setting& setting) {
  auto now = corpus.database().query("SELECT strftime('%Y-%m-%dT%H:%M:%SZ')");
  now.step();
  const Json about{
      {"timeunit", "milliseconds"}, {"operator", setting.operator_name}, {"shape", setting.shape},
      {"device", setting.device},   {"source", setting.source},          {"autotuner", "warpsmith"},
      {"compute_api", "CUDA"},      {"platform", "NVIDIA CUDA"},         {"timestamp", now.text()}};
  std::int64_t written = 0;
  write_output(path, [&](std::ostream& file) {
    file << R"({"schema_version":"1.0.0","metadata":)" << dumped(about) << R"(,"results":[)";
    corpus.for_each_time(setting.key(), [&](const Record& record) {
      if (record.outcome.status != Status::skipped)
        file << (written++ > 0 ? ",\n" : "\n") << t4_result(record);
    });
    file << "\n]}\n";
  });
  return written;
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
    rows.back().genes[template_column] = record.template_name;
  }
  write_recording(path, std::move(rows), std::move(label));
}

void export_csv(const fs::path& path, const Corpus& corpus, const std::vector<Setting>& settings) {
  write_output(path, [&](std::ostream& file) {
    file << "id,source,device,operator,shape,template,genes,status,time_us,error,reason\n";
    for (const auto& setting : settings) {
      corpus.for_each_time(setting.key(), [&](const Record& record) { file << csv_row(setting, record); });
    }
  });
}

}  // namespace warpsmith
