#include "corpus/foreign_json.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "base/json.hpp"
#include "base/text.hpp"

namespace warpsmith {
namespace {

// What is wrong with a file or a result, before the file's name is put in front.
struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Gives nothing for a configuration that was never run.
using RowReader = std::function<std::optional<RecordedRow>(const Json&)>;

std::string value_text(const std::string& name, const Json& value) {
  if (value.is_structured())
    throw Malformed(fmt::format("the value of '{}' is not a number or a string", name));
  if (value.is_boolean()) return value.get<bool>() ? "1" : "0";
  return plain_value(value.is_string() ? value.get<std::string>() : value.dump());
}

// Also if it is in quotes; 0 if there is none. Kernel Tuner's older files stand 1e20 in for a failure.
double positive_number(const Json& value) {
  double number = value.is_number() ? value.get<double>() : 0;
  if (value.is_string()) number = parse_real(value.get<std::string>()).value_or(0);
  return number > 0 && number < 0x1p63 ? number : 0;
}

// The Kernel Tuner project's own files spell milliseconds with one l.
std::optional<double> microseconds_in(const std::string& unit) {
  static const std::map<std::string, double> units{{"ns", 1e-3},
                                                   {"nanoseconds", 1e-3},
                                                   {"us", 1},
                                                   {"µs", 1},
                                                   {"microseconds", 1},
                                                   {"ms", 1e3},
                                                   {"milliseconds", 1e3},
                                                   {"miliseconds", 1e3},
                                                   {"s", 1e6},
                                                   {"seconds", 1e6}};
  const auto found = units.find(lowercase(unit));
  return found == units.end() ? std::nullopt : std::optional(found->second);
}

double microseconds_per(const std::string& unit) {
  if (const auto factor = microseconds_in(unit)) return *factor;
  throw Malformed(fmt::format("unknown unit of time '{}'", unit));
}

std::size_t position_among(const std::vector<std::string>& names, const Json& result, const char* key) {
  const auto written = result.at(key).get<std::string>();
  if (const auto found = find_name(names, written)) return *found;
  throw Malformed(fmt::format("unknown {} '{}'{}", key, written, suggestion(written, names)));
}

RowReader open_cache(const Json& header, ForeignResults& results) {
  results = {header.value("kernel_name", ""), header.value("device_name", "")};
  for (const auto& size : header.value("problem_size", Json())) {
    if (const double number = positive_number(size); number >= 1)
      results.shape.emplace(fmt::format("size{}", results.shape.size()), std::llround(number));
  }
  const auto names = header.at("tune_params_keys").get<std::vector<std::string>>();
  return [names](const Json& entry) -> std::optional<RecordedRow> {
    RecordedRow row;
    for (const auto& name : names) row.genes[name] = value_text(name, entry.at(name));
    // Before 1.4, a failure's name stood in place of its time.
    const Json& time = entry.contains("__error__") ? entry.at("__error__") : entry.at("time");
    if (time == "InvalidConfig") return std::nullopt;
    row.time_us = 1000 * positive_number(time);
    if (row.time_us == 0)
      row.status = time == "CompilationFailedConfig" ? Status::compile_error : Status::crash;
    return row;
  };
}

// The measurement called "time", else an objective that is a duration, else the mean of the runs.
double t4_time_us(const Json& result, const std::string& file_unit) {
  const Json objectives = result.value("objectives", Json());
  double objective_us = 0;
  for (const auto& measurement : result.value("measurements", Json())) {
    const std::string name = measurement.value("name", "");
    const std::string unit = measurement.value("unit", "");
    const double value = positive_number(measurement.value("value", Json()));
    if (value == 0) continue;
    if (lowercase(name) == "time") return value * microseconds_per(unit.empty() ? file_unit : unit);
    if (objective_us == 0 && std::ranges::find(objectives, Json(name)) != objectives.end())
      objective_us = value * microseconds_in(unit).value_or(0);
  }
  if (objective_us > 0) return objective_us;
  const auto runs = result.at("times").value("runtimes", std::vector<double>{});
  const double total = std::accumulate(runs.begin(), runs.end(), 0.0);
  if (total <= 0) throw Malformed("it is correct, but has neither a 'time' measurement nor 'runtimes'");
  return total / static_cast<double>(runs.size()) * microseconds_per(file_unit);
}

RowReader open_t4(const Json& header, ForeignResults& results) {
  const Json about = header.value("metadata", Json::object());
  results = {about.value("operator", ""), about.value("device", "")};
  return [unit = about.value("timeunit", "ms")](const Json& result) -> std::optional<RecordedRow> {
    RecordedRow row{.status = static_cast<Status>(position_among(t4_verdicts(), result, "invalidity"))};
    if (row.status == Status::skipped) return std::nullopt;
    if (row.status == Status::crash && result.value("timed_out", false)) row.status = Status::timeout;
    for (const auto& entry : result.at("configuration").items())
      row.genes[entry.key()] = value_text(entry.key(), entry.value());
    if (row.status == Status::ok) row.time_us = t4_time_us(result, unit);
    return row;
  };
}

RowReader open_ktt(const Json& header, ForeignResults& results) {
  const Json& about = header.at("Metadata");
  results.device = about.value("Device", "");
  return [&results, unit = microseconds_per(about.at("TimeUnit"))](const Json& result) {
    static const std::vector<std::string> names{"Ok", "CompilationFailed", "ValidationFailed",
                                                "ComputationFailed", "DeviceLimitsExceeded"};
    constexpr std::array statuses{Status::ok, Status::compile_error, Status::wrong, Status::crash,
                                  Status::crash};
    RecordedRow row{.status = statuses.at(position_among(names, result, "Status"))};
    for (const auto& pair : result.at("Configuration")) {
      const std::string name = pair.at("Name");
      row.genes[name] = value_text(name, pair.at("Value"));
    }
    // One file may hold several kernels.
    const std::string kernel = result.value("KernelName", "");
    if (results.operator_name.empty()) results.operator_name = kernel;
    if (!kernel.empty()) row.genes[template_column] = kernel;
    if (row.status != Status::ok) return row;
    row.time_us = unit * positive_number(result.at("TotalDuration"));
    if (row.time_us == 0) throw Malformed("its TotalDuration is not a positive number");
    return row;
  };
}

struct Format {
  /// Of the list of results.
  const char* key;
  RowReader (*open)(const Json& header, ForeignResults& results);
};
constexpr std::array formats{Format{"cache", open_cache}, Format{"results", open_t4},
                             Format{"Results", open_ktt}};

// Python writes these for times that failed. Each is replaced by as many characters, so that positions hold.
void replace_non_numbers(std::string& text) {
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') quoted = !quoted;
    if (quoted && text[at] == '\\') ++at;
    if (quoted || (text[at] != 'N' && text[at] != 'I')) continue;
    for (const std::string_view word : {"NaN", "Infinity"}) {
      if (text.compare(at, word.size(), word) == 0)
        text.replace(at, word.size(), fmt::format("{:{}}", "0", word.size()));
    }
  }
}

// Kernel Tuner appends whole entries, each with a comma, and closes the file only when it ends in good order.
void close_cache(std::string& text) {
  text.erase(text.find_last_not_of(" \t\n") + 1);
  if (text.ends_with("},")) text.replace(text.size() - 1, 1, "}}");
}

// Parses all but the list of results, which may stand before what says how to read it.
std::pair<Json, const Format*> read_header(const std::string& text) {
  const Format* format = nullptr;
  Json header = Json::parse(text, [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth != 1 || event != Json::parse_event_t::key) return true;
    const auto* found = std::ranges::find_if(formats, [&](const Format& each) { return parsed == each.key; });
    if (format == nullptr && found != formats.end()) format = found;
    return found == formats.end();
  });
  if (format == nullptr) throw Malformed("this is neither T4 results nor KTT's, nor a Kernel Tuner cache");
  return {std::move(header), format};
}

void for_each_result(const std::string& text, const char* key,
                     const std::function<void(const Json&)>& visit) {
  bool within = false;
  std::ignore = Json::parse(text, [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth == 1 && event == Json::parse_event_t::key) within = parsed == key;
    if (!within || depth != 2 || event != Json::parse_event_t::object_end) return true;
    visit(parsed);
    return false;
  });
}

}  // namespace

ForeignResults read_json_results(const fs::path& path, std::string text) {
  replace_non_numbers(text);
  close_cache(text);
  ForeignResults results;
  std::size_t position = 0;
  const auto refusal = [&](const std::string& cause) {
    const std::string which = position > 0 ? fmt::format("result {}: ", position) : "";
    return InputError(fmt::format("{}: error: {}{}", path.string(), which, cause));
  };
  try {
    const auto [header, format] = read_header(text);
    const RowReader read = format->open(header, results);
    for_each_result(text, format->key, [&](const Json& result) {
      ++position;
      if (const auto row = read(result)) results.rows.add(*row);
    });
  } catch (const Json::parse_error& error) {
    const bool at_end = error.byte + 1 >= text.size();
    const std::size_t offset = std::min(error.byte, text.size()) - 1;
    fail({make_source(path.string(), std::move(text)), offset},
         at_end ? "this file is truncated" : "this is not valid JSON");
  } catch (const Json::exception& error) {
    throw refusal(fmt::format("this is malformed: {}", error.what()));
  } catch (const Malformed& error) {
    throw refusal(error.what());
  }
  return results;
}

}  // namespace warpsmith
