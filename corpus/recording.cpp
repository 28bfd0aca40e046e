#include "corpus/recording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "corpus/json.hpp"
#include "corpus/recording_table.hpp"
#include "corpus/table.hpp"

namespace warpsmith {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordingLabel, device, target, compiler, operator_name, operator_hash,
                                   shape, templates, floor_us, bound, noise, baselines, fixed, roofline)

namespace {

// The path without .csv and .gz, and those endings.
std::pair<std::string, std::string> split_ending(const fs::path& path) {
  std::string stem = path.string();
  for (const std::string_view ending : {".gz", ".csv"}) {
    if (lowercase(stem).ends_with(ending)) stem = stem.substr(0, stem.size() - ending.size());
  }
  return {stem, path.string().substr(stem.size())};
}

fs::path label_path(const fs::path& recording) { return split_ending(recording).first + ".json"; }

std::string recorded_name(Status status) {
  return status == Status::crash || status == Status::timeout ? "runtime_error" : name_of(status);
}

// By a key that every label has, so that a damaged one is still reported.
bool is_label(const fs::path& path) {
  std::error_code error;
  return fs::file_size(path, error) <= max_source_bytes &&
         normalise_text(read_bytes(path).value_or("")).find("\"operator_hash\"") != std::string::npos;
}

}  // namespace

Space Recording::space(std::vector<Point>& points) const {
  std::vector<Gene> genes;
  points.assign(rows.size(), {});
  for (const auto& column : columns) {
    const auto cell = [&](const RecordedRow& row) {
      return row.genes.contains(column) ? row.genes.at(column) : "(none)";
    };
    std::map<std::string, std::uint16_t> positions;
    for (const auto& row : rows) positions[cell(row)] = 0;
    if (positions.size() > max_gene_values)
      fail({}, fmt::format("{}: '{}' has more than {} values", path.string(), column, max_gene_values));
    const bool numeric = std::ranges::all_of(positions, [](const auto& entry) {
      return std::to_string(parse_integer(entry.first).value_or(0)) == entry.first;
    });
    Gene& gene = genes.emplace_back(Gene{.name = column});
    for (const auto& [text, position] : positions) {
      gene.values.push_back(numeric ? GeneValue{parse_integer(text).value_or(0), ""}
                                    : GeneValue{std::ssize(gene.values), text});
    }
    std::ranges::sort(gene.values, {}, &GeneValue::number);
    for (std::size_t i = 0; i < gene.values.size(); ++i)
      positions[gene.values[i].text()] = static_cast<std::uint16_t>(i);
    for (std::size_t i = 0; i < rows.size(); ++i) points[i].push_back(positions[cell(rows[i])]);
  }
  return Space(std::move(genes), {}).restricted_to(points);
}

std::optional<RecordingLabel> read_label(const fs::path& recording) {
  const fs::path path = label_path(recording);
  if (!is_label(path)) return std::nullopt;
  const Source source = read_source(path);
  try {
    const Json json = Json::parse(source->text);
    if (json.at("format").get<int>() > Recording::format)
      fail({source}, "this recording is from a newer warpsmith");
    auto label = json.get<RecordingLabel>();
    label.timing = json.value("timing", Timing::cold);
    return label;
  } catch (const Json::parse_error& error) {
    fail({source, error.byte - 1}, "this is not valid JSON");
  } catch (const Json::exception& error) {
    fail({source}, fmt::format("this is not a recording's label: {}", error.what()));
  }
}

Recording read_recording(const fs::path& path, const std::optional<WantedRows>& wanted) {
  Recording recording{.path = path, .label = read_label(path)};
  const Source source = read_data_file(path);
  recording.columns =
      read_recorded_rows(source, wanted, [&](RecordedRow row) { recording.rows.push_back(std::move(row)); });
  recording.hash = fingerprint({source->text});
  return recording;
}

void check_room_for_recording(const fs::path& path, std::size_t parts) {
  for (std::size_t i = 0; i < parts; ++i) {
    const fs::path table = recording_part(path, i);
    const fs::path label = label_path(table);
    const bool taken = fs::exists(label) || (i > 0 && fs::exists(table));
    if (!taken || is_label(label)) continue;
    fail({}, fmt::format(
                 "{} is from no earlier recording, and would be overwritten; give the recording another name",
                 (fs::exists(label) ? label : table).string()));
  }
}

void write_recording(const fs::path& path, std::vector<RecordedRow> rows, RecordingLabel label) {
  check_room_for_recording(path);
  std::ranges::sort(rows, {}, &RecordedRow::genes);
  std::set<std::string> names;
  std::set<std::string> counters;
  for (const auto& row : rows) {
    for (const auto& [name, value] : row.counters) counters.insert(name);
    for (const auto& [name, value] : row.genes) names.insert(name);
  }
  std::vector<std::string> columns;
  for (const auto& name : names) {
    const std::string first = rows.front().genes[name];
    if (std::ranges::all_of(rows, [&](RecordedRow& row) { return row.genes[name] == first; })) {
      label.fixed[name] = first;
    } else {
      columns.push_back(name);
    }
  }
  std::vector<std::vector<std::string>> table{columns};
  table.front().insert(table.front().end(), {"status", "time_ms", error_column});
  for (const auto& name : counters) table.front().push_back(std::string(counter_prefix) + name);
  for (auto& row : rows) {
    auto& cells = table.emplace_back();
    for (const auto& column : columns) cells.push_back(row.genes[column]);
    const auto number = [&](double value) {
      return row.status == Status::ok ? fmt::format("{:.6g}", value) : "";
    };
    cells.insert(cells.end(), {recorded_name(row.status), number(row.time_us / 1000), number(row.error)});
    for (const auto& name : counters)
      cells.push_back(row.counters.contains(name) ? number(row.counters.at(name)) : "");
  }
  write_table(path, table);
  Json json = label;
  json["timing"] = label.timing;
  json["format"] = Recording::format;
  write_output(label_path(path), json.dump(2) + "\n");
}

std::vector<fs::path> recordings_at(const fs::path& path) {
  std::error_code error;
  if (!fs::exists(path, error)) fail({}, fmt::format("there is no recording at {}", path.string()));
  std::vector<fs::path> found;
  if (!fs::is_directory(path)) {
    while (fs::exists(recording_part(path, found.size())))
      found.push_back(recording_part(path, found.size()));
    return found;
  }
  for (const auto& entry :
       fs::recursive_directory_iterator(path, fs::directory_options::skip_permission_denied)) {
    if (lowercase(split_ending(entry).second).starts_with(".csv") &&
        !entry.path().filename().string().starts_with('.'))
      found.push_back(entry);
  }
  std::ranges::sort(found);
  return found;
}

fs::path recording_part(const fs::path& path, std::size_t index) {
  const auto [stem, ending] = split_ending(path);
  return index == 0 ? path : fs::path(fmt::format("{}.part{}{}", stem, index + 1, ending));
}

}  // namespace warpsmith
