// warpsmith status
#include <fmt/format.h>

#include "app/cli/command.hpp"
#include "app/cli/text.hpp"
#include "app/publish/json.hpp"

namespace warpsmith {
namespace {

Json as_json(const std::vector<SweepStatus>& report) {
  return {{"sweeps", each(report, [](const SweepStatus& sweep) {
             return Json{{"id", sweep.rows.front().sweep},
                         {"running", sweep.running},
                         {"seconds", sweep.seconds},
                         {"seconds_left", sweep.seconds_left},
                         {"jobs", each(sweep.rows, sweep_row_json)}};
           })}};
}

std::string as_text(const std::vector<SweepStatus>& report) {
  std::string text;
  for (const auto& sweep : report) {
    const bool ended = std::ranges::all_of(sweep.rows, [](const SweepRow& row) {
      return row.state == SweepState::done || row.state == SweepState::failed;
    });
    const char* idle = ended ? "finished" : "stopped";
    text += fmt::format("Sweep {} on {}: {}; {} spent, {} left\n{}\n", sweep.rows.front().sweep,
                        sweep.rows.front().device, sweep.running ? "running" : idle,
                        format_duration(sweep.seconds), format_duration(sweep.seconds_left),
                        sweep_table(sweep.rows));
  }
  return text.empty() ? "No sweep has used this corpus.\n" : text;
}

class StatusCommand final : public Command {
 public:
  Answer run(Console& console) override {
    const auto report = sweep_status(Corpus(console.corpus, Corpus::Access::read));
    return {as_json(report), as_text(report)};
  }
};

const Registered<StatusCommand> status_command("status", "Show how far each sweep has come");

}  // namespace
}  // namespace warpsmith
