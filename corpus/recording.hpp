// A recording: the times of a space's variants as gzipped CSV, with a JSON label beside it that says where
// they were measured. docs/corpus.md has the format.
#pragma once

#include <optional>

#include "base/outcome.hpp"
#include "base/setting.hpp"
#include "base/target.hpp"
#include "corpus/baseline.hpp"
#include "corpus/recorded_rows.hpp"
#include "dsl/space.hpp"

namespace warpsmith {

struct RecordingLabel {
  std::string device;
  Target target;
  std::string compiler;
  std::string operator_name;
  std::string operator_hash;
  Shape shape;
  /// Hashes, by name.
  std::map<std::string, std::string> templates;
  double floor_us = 0;
  Bound bound = Bound::none;
  /// The relative spread that held 95% of one kernel's samples.
  double noise = 0;
  std::vector<Baseline> baselines;
  /// Columns that would hold one value throughout, and are left out of the table.
  Genes fixed;
  Roofline roofline;
  Timing timing = Timing::cold;
};

struct Recording {
  static constexpr int format = 1;
  /// Names a row's template, where there are several.

  fs::path path;
  std::string hash;
  std::vector<std::string> columns;
  std::vector<RecordedRow> rows;
  std::optional<RecordingLabel> label;

  /// A gene for each column, and a valid point for each row. `points` gets those, in the rows' order.
  [[nodiscard]] Space space(std::vector<Point>& points) const;
};

Recording read_recording(const fs::path& path, const std::optional<WantedRows>& wanted = {});
/// Without reading the table. A JSON file of the same name that is not a label is passed over.
std::optional<RecordingLabel> read_label(const fs::path& recording);

/// Fails if the recording's label, or a further part, would replace a file that is no recording's.
void check_room_for_recording(const fs::path& path, std::size_t parts = 1);
void write_recording(const fs::path& path, std::vector<RecordedRow> rows, RecordingLabel label);

/// The file itself and its parts, or the recordings in a folder and below it.
std::vector<fs::path> recordings_at(const fs::path& path);
/// Where the recording of a job's `index`-th entry goes: `path` itself, then NAME.part2.csv.gz and so on.
fs::path recording_part(const fs::path& path, std::size_t index);

}  // namespace warpsmith
