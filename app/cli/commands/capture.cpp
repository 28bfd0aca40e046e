// warpsmith capture
#include <fmt/format.h>

#include "app/cli/build_flags.hpp"
#include "app/cli/command.hpp"
#include "app/tuning/capture/capture.hpp"
#include "base/format.hpp"

namespace warpsmith {
namespace {

class CaptureCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.list("program", "PROGRAM ARGS", "After --, the program and its arguments", options_.command)
        .required();
    flags.path("-o,--output", "DIR", "The folder for workload.yaml and its data", options_.output).required();
    flags.list("--source", "FILE.cu", "A file that has some of the program's kernels", options_.sources);
    flags.count("--max-mib", "The most data to save (default: 2048)", options_.max_mib, 1 << 20);
    declare_build_flags(flags, options_.flags);
  }

  // Standard output is the program's, so the list goes where progress does.
  Answer run(Console& console) override {
    const CaptureResult result = capture(console.session(), options_);
    Json json{
        {"exit_code", result.exit_code}, {"workload", result.workload.string()}, {"kernels", Json::array()}};
    Rows rows{{"share", "time", "calls", "kernel", ""}};
    for (const auto& [name, calls, time_us, share, left_out] : result.kernels) {
      json["kernels"].push_back(
          {{"name", name}, {"calls", calls}, {"time_us", time_us}, {"share", share}, {"left_out", left_out}});
      rows.push_back({format_percent(share), format_time(time_us), std::to_string(calls), name,
                      left_out.empty() ? "" : "left out: " + left_out});
    }
    const std::string ending = result.workload.empty() ? "No workload was written."
                                                       : "The workload is " + result.workload.string() + ".";
    console.session().tell(
        Progress::Kind::note,
        (rows.size() > 1 ? format_table(rows) : "The program launched no kernel. ") + ending);
    return {json, "", static_cast<Exit>(result.exit_code)};
  }

 private:
  CaptureOptions options_;
};

const Registered<CaptureCommand> capture_command("capture",
                                                 "Run a CUDA program, and write a workload of its kernels");

}  // namespace
}  // namespace warpsmith
