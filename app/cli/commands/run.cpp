// warpsmith run
#include "app/tuning/run.hpp"

#include <fmt/format.h>

#include "app/cli/command.hpp"
#include "app/publish/json.hpp"

namespace warpsmith {
namespace {

class RunCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.path("file", "FILE", "An operator, a template, or a job with one entry", options_.file).required();
    flags
        .path("--tensors", "FOLDER", "Has NAME.bin for each input, and gets it for each output",
              options_.tensors)
        .required();
    flags.device(options_.device);
    flags.timeout(options_.timeout_seconds);
  }

  Answer run(Console& console) override {
    const RunReport report = run_once(console.session(), options_);
    const Outcome& outcome = report.outcome;
    const std::string variant = fmt::format("{} {}", report.template_name, describe(report.genes));
    return {{{"ok", outcome.ok()},
             {"device", device_json(report.device, report.target)},
             {"template", report.template_name},
             {"genes", genes_json(report.genes)},
             {"status", name_of(outcome.status)},
             {"reason", outcome.reason}},
            outcome.ok()
                ? fmt::format("Ran {} on {}. Its outputs were not checked.\n", variant, report.device)
                : fmt::format("{}: {}: {}\n", variant, name_of(outcome.status), outcome.reason),
            exit_for(outcome)};
  }

 private:
  RunOptions options_;
};

const Registered<RunCommand> run_command("run", "Run one variant once, on tensors from files");

}  // namespace
}  // namespace warpsmith
