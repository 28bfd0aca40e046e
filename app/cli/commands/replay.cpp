// warpsmith replay
#include <fmt/format.h>

#include "app/cli/command.hpp"
#include "app/publish/json.hpp"
#include "app/tuning/replay.hpp"
#include "base/format.hpp"

namespace warpsmith {
namespace {

Json as_json(const ReplayReport& report) {
  const auto run_json = [](const ReplayRun& run) {
    return Json{{"seed", run.seed}, {"evaluated", run.evaluated}, {"fraction", run.fraction}};
  };
  return {{"source", "replayed"}, {"strategy", report.strategy}, {"runs", each(report.runs, run_json)}};
}

std::string as_text(const ReplayReport& report) {
  std::size_t longest = 0;
  for (const auto& run : report.runs) longest = std::max(longest, run.fraction.size());
  Rows rows{{"evaluations", "optimum / best found"}};
  for (std::size_t count = 25, last = 0; last < longest; count *= 2) {
    last = std::min(count, longest);
    double sum = 0;
    for (const auto& run : report.runs) sum += run.fraction[std::min(last, run.fraction.size()) - 1];
    rows.push_back(
        {std::to_string(last), fmt::format("{:.3f}", sum / static_cast<double>(report.runs.size()))});
  }
  return fmt::format("{}, replayed on {} recorded configurations; mean of {} seeds\n{}", report.strategy,
                     report.rows, report.runs.size(), format_table(rows));
}

class ReplayCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.path("space", "SPACE.csv.gz", "The recording", options_.space).required();
    flags.text("--strategy", "S", "auto, genetic, bandit, random or exhaustive", options_.strategy);
    flags.count("--budget", "Evaluations in each run (default: 100)", options_.budget, 100'000'000);
    flags.count("--seeds", "How many runs (default: 1)", options_.seeds, 100'000);
    flags.list("--prior", "OTHER.csv.gz", "A recording from another GPU, as a hint", priors_);
    flags.seed(seed_);
    flags.jobs(options_.jobs);
  }

  Answer run(Console& console) override {
    options_.first_seed = seed_.value_or(0);
    options_.priors.assign(priors_.begin(), priors_.end());
    const ReplayReport report = replay(options_);
    return {.json = console.json ? as_json(report) : Json(), .text = as_text(report), .compact = true};
  }

 private:
  ReplayOptions options_;
  std::vector<std::string> priors_;
  std::optional<std::uint64_t> seed_;
};

const Registered<ReplayCommand> replay_command("replay", "Run a strategy on a recorded space");

}  // namespace
}  // namespace warpsmith
