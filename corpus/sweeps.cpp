#include "corpus/sweeps.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/clock.hpp"

namespace warpsmith {
namespace {

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

// A process on another machine cannot be asked, and one entry's closing can be silent for minutes.
bool running(const SweepRow& row) {
  constexpr double longest_silence = 900;
  const auto space = row.process.rfind(' ');
  if (space == std::string::npos) return false;
  if (row.process.substr(0, space) != host_name()) return unix_time() - row.heartbeat < longest_silence;
  const auto process = static_cast<pid_t>(parse_integer(row.process.substr(space + 1)).value_or(0));
  return process > 0 && (kill(process, 0) == 0 || errno == EPERM);
}

// A shard that cannot be read just now does not hide the others.
std::vector<SweepRow> rows_in_shard(const fs::path& shard) {
  try {
    return sweep_rows(Corpus(shard, Corpus::Access::read));
  } catch (const std::runtime_error&) {
    return {};
  }
}

}  // namespace

void store_sweep_row(const Corpus& corpus, const SweepRow& row) {
  corpus.database()
      .query("REPLACE INTO sweeps VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
             fingerprint({row.sweep, std::to_string(row.position), row.device}), row.sweep, row.position,
             row.device, row.name, name_of(row.state), row.note, row.inherited, row.variants, row.best_us,
             row.seconds, row.seconds_left, row.process, row.heartbeat)
      .step();
}

std::vector<SweepRow> sweep_rows(const Corpus& corpus) {
  std::vector<SweepRow> found;
  auto row = corpus.database().query(
      "SELECT sweep, position, device, name, state, note, inherited, variants, best_us, seconds, "
      "seconds_left, "
      "process, heartbeat FROM sweeps ORDER BY sweep, device, position");
  while (row.step()) {
    found.push_back({row.text(), row.integer(), row.text(), row.text(),
                     enum_named<SweepState>(row.text()).value_or(SweepState::waiting), row.text(),
                     row.integer(), row.integer(), row.real(), row.real(), row.real(), row.text(),
                     row.real()});
  }
  return found;
}

std::string this_process() { return fmt::format("{} {}", host_name(), getpid()); }

fs::path slurm_folder(const fs::path& corpus) { return fs::absolute(corpus).string() + ".slurm"; }

std::vector<SweepStatus> sweep_status(const Corpus& corpus) {
  auto rows = sweep_rows(corpus);
  std::error_code ignored;
  for (const auto& file : fs::recursive_directory_iterator(slurm_folder(corpus.database().name()), ignored)) {
    if (file.path().extension() == ".db") std::ranges::move(rows_in_shard(file), std::back_inserter(rows));
  }
  std::ranges::stable_sort(rows, std::greater{}, &SweepRow::heartbeat);
  std::vector<SweepStatus> sweeps;
  for (auto& row : rows) {
    auto own = std::ranges::find_if(sweeps, [&](const SweepStatus& each) {
      return each.rows.front().sweep == row.sweep && each.rows.front().device == row.device;
    });
    if (own == sweeps.end()) own = sweeps.insert(own, {running(row), row.seconds, row.seconds_left, {}});
    if (std::ranges::find(own->rows, row.position, &SweepRow::position) == own->rows.end())
      own->rows.push_back(std::move(row));
  }
  for (auto& each : sweeps) std::ranges::sort(each.rows, {}, &SweepRow::position);
  return sweeps;
}

}  // namespace warpsmith
