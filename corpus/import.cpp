// Reads other tuners' results.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "corpus/interchange.hpp"
#include "corpus/table.hpp"
#include "dsl/json.hpp"

namespace warpsmith {
namespace {

constexpr double microseconds_per_ms = 1000;

[[noreturn]] void refuse(const Source& source, const std::string& cause) {
  throw InputError(fmt::format("{}: error: {}", source->path, cause));
}

Json parse_results(const Source& source) {
  // Python writes these for times that failed. Each is replaced by as many characters, so that positions
  // hold.
  std::string text = source->text;
  for (const auto& [word, stand_in] :
       {std::pair<std::string_view, std::string_view>{": NaN", ":null"}, {": Infinity", ": null    "}}) {
    for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at))
      text.replace(at, word.size(), stand_in);
  }
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    // Kernel Tuner appends whole entries, each with a comma, and closes the file only when it ends in good
    // order.
    text.erase(text.find_last_not_of(" \t\n") + 1);
    Json closed =
        text.ends_with("},") ? Json::parse(text.substr(0, text.size() - 1) + "}}", nullptr, false) : Json();
    if (closed.contains("cache")) return closed;
    fail({source, std::min(error.byte, source->text.size()) - 1},
         error.byte > source->text.size() ? "this file is truncated" : "this is not valid JSON");
  }
}

std::string value_text(const Source& source, const std::string& name, const Json& value) {
  if (value.is_structured())
    refuse(source, fmt::format("the value of '{}' is not a number or a string", name));
  if (value.is_boolean()) return value.get<bool>() ? "1" : "0";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

// Kernel Tuner's older files stand 1e20 in for a failure.
bool is_time(const Json& value) {
  return value.is_number() && value.get<double>() > 0 && value.get<double>() < 1e19;
}

ForeignResults read_cache(const Source& source, const Json& json) {
  ForeignResults results{json.value("kernel_name", ""), json.value("device_name", ""), {}, {}};
  if (json.contains("problem_size")) {
    for (const auto& size : json.at("problem_size")) {
      if (size.is_number_unsigned() && size > 0)
        results.shape.emplace(fmt::format("size{}", results.shape.size()), size.get<std::int32_t>());
    }
  }
  const auto names = json.at("tune_params_keys").get<std::vector<std::string>>();
  for (const auto& entry : json.at("cache")) {
    RecordedRow& row = results.rows.emplace_back();
    for (const auto& name : names) row.genes[name] = value_text(source, name, entry.at(name));
    const Json& time = entry.at("time");
    if (is_time(time)) {
      row.time_us = microseconds_per_ms * time.get<double>();
    } else if (time == "InvalidConfig") {
      results.rows.pop_back();
    } else {
      row.status = time == "CompilationFailedConfig" ? Status::compile_error : Status::crash;
    }
  }
  return results;
}

// The Kernel Tuner project's own files spell milliseconds with one l.
double microseconds_per(const Source& source, const std::string& unit) {
  static const std::map<std::string, double> units{
      {"ns", 1e-3},          {"nanoseconds", 1e-3}, {"us", 1},  {"microseconds", 1}, {"ms", 1e3},
      {"milliseconds", 1e3}, {"miliseconds", 1e3},  {"s", 1e6}, {"seconds", 1e6}};
  const auto found = units.find(lowercase(unit));
  if (found == units.end()) refuse(source, fmt::format("unknown unit of time '{}'", unit));
  return found->second;
}

double t4_time_us(const Source& source, const Json& result, const std::string& file_unit) {
  if (result.contains("measurements")) {
    for (const auto& measurement : result.at("measurements")) {
      if (lowercase(measurement.value("name", "")) != "time" || !is_time(measurement.at("value"))) continue;
      const std::string unit = measurement.value("unit", "");
      return measurement.at("value").get<double>() *
             microseconds_per(source, unit.empty() ? file_unit : unit);
    }
  }
  const auto runs = result.at("times").value("runtimes", std::vector<double>{});
  double total = 0;
  for (const double run : runs) total += run;
  if (total <= 0) refuse(source, "a correct result has neither a 'time' measurement nor 'runtimes'");
  return total / static_cast<double>(runs.size()) * microseconds_per(source, file_unit);
}

ForeignResults read_t4(const Source& source, const Json& json) {
  const auto& verdicts = t4_verdicts();
  const auto about = [&](const char* key, const char* fallback) {
    return json.contains("metadata") ? json.at("metadata").value(key, fallback) : fallback;
  };
  ForeignResults results{about("operator", ""), about("device", ""), {}, {}};
  const std::string unit = about("timeunit", "ms");
  for (const auto& result : json.at("results")) {
    const auto written = result.at("invalidity").get<std::string>();
    const auto verdict = find_name(verdicts, written);
    if (!verdict)
      refuse(source, fmt::format("unknown invalidity '{}'{}", written, suggestion(written, verdicts)));
    RecordedRow row{.status = static_cast<Status>(*verdict)};
    if (row.status == Status::skipped) continue;
    for (const auto& entry : result.at("configuration").items())
      row.genes[entry.key()] = value_text(source, entry.key(), entry.value());
    if (row.status == Status::ok) row.time_us = t4_time_us(source, result, unit);
    results.rows.push_back(std::move(row));
  }
  return results;
}

ForeignResults read_json_results(const Source& source) {
  try {
    const Json json = parse_results(source);
    if (json.contains("cache")) return read_cache(source, json);
    if (json.contains("results") && json.contains("schema_version")) return read_t4(source, json);
  } catch (const Json::exception& error) {
    refuse(source, fmt::format("these results are malformed: {}", error.what()));
  }
  refuse(source, "this is neither T4 results nor a Kernel Tuner cache");
}

}  // namespace

ForeignResults read_results(const fs::path& path) {
  const Source source = read_data_file(path);
  ForeignResults results;
  if (trimmed(source->text).starts_with('{')) {
    results = read_json_results(source);
  } else {
    Recording recording = read_recording(path);
    const RecordingLabel label = recording.label.value_or(RecordingLabel{});
    results = {label.operator_name, label.device, label.shape, std::move(recording.rows)};
    for (auto& row : results.rows) row.genes.insert(label.fixed.begin(), label.fixed.end());
  }
  if (results.rows.empty()) refuse(source, "there are no results in it");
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
    for (RecordedRow row : results.rows) {
      const auto named = row.genes.extract(Recording::template_column);
      const std::string name = named ? named.mapped() : results.operator_name;
      const std::string hash = fingerprint({"imported", name});
      corpus.add(StoredTemplate{name, hash, {}, {}});
      const Outcome outcome{.status = row.status,
                            .reason = row.status == Status::ok ? "" : "it failed in the imported run",
                            .time_us = row.time_us,
                            .error = row.error};
      corpus.store({outcome_id(key, hash, row.genes), key, name, hash, row.genes, outcome});
    }
  });
}

}  // namespace warpsmith
