// warpsmith sweep
#include <fmt/format.h>

#include "app/cli/command.hpp"
#include "app/cli/text.hpp"
#include "app/cli/tuning_flags.hpp"
#include "app/publish/json.hpp"
#include "app/tuning/sweep/sweep.hpp"

namespace warpsmith {
namespace {

Json as_json(const SweepResult& report) {
  if (const auto& submitted = report.submission) {
    return {{"slurm",
             {{"array", submitted->array},
              {"merge", submitted->merge},
              {"tasks", submitted->tasks},
              {"folder", submitted->folder.string()}}}};
  }
  Json json{{"interrupted", report.interrupted},
            {"jobs", Json::array()},
            {"results", Json::array()},
            {"seconds", 0.0},
            {"search_seconds", 0.0}};
  Evaluations counts;
  for (const auto& [rows, tuned] : report.shifts) {
    for (const auto& row : rows) json["jobs"].push_back(sweep_row_json(row));
    for (const auto& result : tuned.results) {
      json["results"].push_back(entry_json(result));
      json["source"] = result.setting.source;
    }
    json["seconds"] = std::max(json["seconds"].get<double>(), tuned.seconds);
    json["search_seconds"] = std::max(json["search_seconds"].get<double>(), tuned.search_seconds);
    counts += tuned.evaluations;
  }
  json["evaluations"] = evaluations_json(counts);
  return json;
}

std::string as_text(const SweepResult& report, bool details) {
  if (const auto& submitted = report.submission) {
    return fmt::format(
        "Submitted {} tasks as job {}, and their merge as job {}. Scripts, logs and shards are in {}.\n",
        submitted->tasks, submitted->array, submitted->merge, submitted->folder.string());
  }
  std::string text;
  for (const auto& [rows, tuned] : report.shifts) {
    if (!rows.empty())
      text += fmt::format("{}\nSweep on {}\n{}\n", tuned_text(tuned, details), rows.front().device,
                          sweep_table(rows));
  }
  return text + (report.interrupted ? "Run the same command again to go on.\n"
                                    : "'warpsmith report -o FILE.html' shows it all.\n");
}

class SweepCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.path("sweep", "SWEEP.yaml", "A list of jobs and workloads", options_.tune.job).required();
    const Flag task = flags.parsed(
        "--task", "I/N", "Do only the share of task I, from 0, of N", [this](const std::string& text) {
          const std::int64_t count =
              whole_number("--task I/N, for N,", text.substr(text.find('/') + 1), 1, 1000);
          options_.task = {whole_number("--task I/N, for I,", text.substr(0, text.find('/')), 0, count - 1),
                           count};
        });
    task.excludes(flags.toggle("--slurm", "Submit a job array and a merge", options_.slurm));
    declare_tuning(flags, options_.tune, details_);
  }

  Answer run(Console& console) override {
    options_.tune.corpus = console.corpus;
    console.stop_on_signals();
    const SweepResult report = sweep(console.session(), options_);
    const bool failed = std::ranges::any_of(report.shifts, [](const Shift& shift) {
      return std::ranges::count(shift.rows, SweepState::failed, &SweepRow::state) > 0;
    });
    return {as_json(report), as_text(report, details_), failed ? Exit::rejected : Exit::done};
  }

 private:
  SweepOptions options_;
  bool details_ = false;
};

const Registered<SweepCommand> sweep_command("sweep",
                                             "Tune many jobs under one budget; run it again to resume");

}  // namespace
}  // namespace warpsmith
