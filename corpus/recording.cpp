#include "corpus/recording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "corpus/json.hpp"
#include "corpus/table.hpp"

namespace warpsmith {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordingLabel, device, target, compiler, operator_name, operator_hash,
                                   shape, templates, floor_us, bound, noise, baselines, fixed, roofline)

namespace {

constexpr std::string_view counter_prefix = "counter:";
constexpr const char* error_column = "counter:relative_l2_error";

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

class RowReader {
 public:
  explicit RowReader(const TableRow& header) {
    std::set<std::string> seen;
    for (const auto& name : header.cells) {
      if (!seen.insert(name).second) fail(header.where, fmt::format("the column '{}' is there twice", name));
    }
    const auto status = find_name(header.cells, "status");
    const auto time = find_name(header.cells, "time_ms");
    if (!status || !time) fail(header.where, "a recording's header needs the columns 'status' and 'time_ms'");
    if (*status > max_genes)
      fail(header.where, fmt::format("a recording has at most {} parameters", max_genes));
    status_ = *status;
    time_ = *time;
    error_ = find_name(header.cells, error_column);
    width_ = header.cells.size();
    for (std::size_t i = 0; i < width_; ++i) {
      const std::string& name = header.cells[i];
      if (i == status_ || i == time_ || i == error_ || name.empty()) continue;
      if (lowercase(name).starts_with(counter_prefix)) {
        counters_.emplace_back(i, name.substr(counter_prefix.size()));
      } else {
        genes_.emplace_back(i, name);
      }
    }
  }

  [[nodiscard]] std::vector<std::string> columns() const {
    std::vector<std::string> names;
    names.reserve(genes_.size());
    for (const auto& [index, name] : genes_) names.push_back(name);
    return names;
  }

  [[nodiscard]] RecordedRow read(TableRow row) const {
    if (row.cells.size() <= status_ || row.cells.size() > width_)
      fail(row.where, fmt::format("this row has {} fields, and the header {}", row.cells.size(), width_));
    row.cells.resize(width_);
    RecordedRow recorded;
    for (const auto& [index, name] : genes_) {
      if (!row.cells[index].empty()) recorded.genes[name] = row.cells[index];
    }
    const std::vector<std::string> statuses{"ok", "compile_error", "wrong",
                                            "runtime_error"};  // in the order of Status
    const auto status = find_name(statuses, row.cells[status_]);
    if (!status)
      fail(row.where, fmt::format("unknown status '{}'{}", row.cells[status_],
                                  suggestion(row.cells[status_], statuses)));
    recorded.status = static_cast<Status>(*status);
    if (recorded.status != Status::ok) return recorded;
    recorded.time_us = 1000 * parse_real(row.cells[time_]).value_or(0);
    if (recorded.time_us <= 0)
      fail(row.where, fmt::format("time_ms is '{}', not a positive number such as 1.25", row.cells[time_]));
    if (error_) recorded.error = parse_real(row.cells[*error_]).value_or(0);
    for (const auto& [index, name] : counters_) {
      if (const auto value = parse_real(row.cells[index])) recorded.counters[name] = *value;
    }
    return recorded;
  }

 private:
  std::size_t status_ = 0;
  std::size_t time_ = 0;
  std::size_t width_ = 0;
  std::optional<std::size_t> error_;
  std::vector<std::pair<std::size_t, std::string>> genes_;
  std::vector<std::pair<std::size_t, std::string>> counters_;
};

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
  if (!fs::exists(path)) return std::nullopt;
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

Recording read_recording(const fs::path& path) {
  Recording recording{.path = path, .label = read_label(path)};
  std::optional<RowReader> reader;
  std::set<std::string> seen;
  const Source source = read_table(path, [&](TableRow row) {
    if (!reader) {
      recording.columns = reader.emplace(row).columns();
      return;
    }
    const Location where = row.where;
    recording.rows.push_back(reader->read(std::move(row)));
    if (!seen.insert(describe(recording.rows.back().genes)).second)
      fail(where, "this configuration has a row already");
  });
  if (recording.rows.empty()) fail({source}, "this recording has no rows");
  recording.hash = fingerprint({source->text});
  return recording;
}

void write_recording(const fs::path& path, std::vector<RecordedRow> rows, RecordingLabel label) {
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
  write_bytes(label_path(path), json.dump(2) + "\n");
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
