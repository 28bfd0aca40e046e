// warpsmith export
#include <fmt/format.h>

#include "app/cli/command.hpp"
#include "app/cli/text.hpp"
#include "app/publish/export/export.hpp"
#include "app/publish/json.hpp"

namespace warpsmith {
namespace {

class ExportCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.list("jobs", "JOB.yaml", "Jobs, workloads or sweeps (default: all that the corpus has)",
               options_.files);
    flags.path("-o,--output", "DIR", "The folder to write", options_.output).required();
    flags.text("--name", "NAME", "Of the namespace, CMake target and Python package (default: tuned)",
               options_.name);
  }

  Answer run(Console& console) override {
    options_.corpus = console.corpus;
    options_.output = fs::absolute(options_.output);
    const Package package = export_kernels(console.session().installation, options_);

    Json json{{"folder", options_.output.string()}, {"name", package.name}, {"driver", package.driver()}};
    Rows rows{{"operator", "shape", "for", "time", "variant"}};
    for (const auto* variant : package.variants()) {
      const Setting& setting = variant->setting;
      json["kernels"].push_back(best_json(variant->record, setting));
      rows.push_back({setting.operator_name, describe(setting.shape), setting.card(),
                      format_time(variant->record.outcome.time_us), variant_name(variant->record)});
    }
    return {json,
            fmt::format("{0}{1} has the CMake target {2}, the header {2}.hpp and the Python package {2}.\n"
                        "It needs this NVIDIA driver: {3}.\n",
                        format_table(rows), options_.output.string(), package.name, package.driver())};
  }

 private:
  ExportOptions options_;
};

const Registered<ExportCommand> export_command("export", "Write the best kernels for C++ and PyTorch");

}  // namespace
}  // namespace warpsmith
