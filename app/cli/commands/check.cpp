// warpsmith check
#include <fmt/format.h>

#include "app/cli/command.hpp"
#include "app/cli/text.hpp"
#include "app/publish/json.hpp"
#include "app/tuning/check.hpp"

namespace warpsmith {
namespace {

Json as_json(const CheckReport& report) {
  const auto variant_json = [](const CheckedVariant& variant) {
    Json json = outcome_json(variant.outcome);
    json.update({{"entry", variant.entry},
                 {"template", variant.template_name},
                 {"genes", genes_json(variant.genes)},
                 {"shape", variant.shape},
                 {"code_hash", variant.outcome.code_hash}});
    return json;
  };
  return {{"ok", !report.rejected() && report.unchecked.empty()},
          {"device", device_json(report.device, report.target)},
          {"space", size_json(report.space)},
          {"variants", each(report.variants, variant_json)},
          {"notes", report.notes}};
}

std::string variant_count(const SpaceSize& size) {
  if (size.most > 0) return fmt::format("between {:.2g} and {:.2g}", size.least, size.most);
  return size.exact ? fmt::format("{:.0f}", size.valid) : fmt::format("about {:.2g}", size.valid);
}
std::string as_text(const CheckReport& report) {
  std::string text;
  const std::string* entry = nullptr;
  for (const auto& variant : report.variants) {
    if (entry == nullptr || *entry != variant.entry) text += variant.entry + "\n";
    entry = &variant.entry;
    const Outcome& outcome = variant.outcome;
    text += fmt::format("  {:<14}{} {}\n", name_of(outcome.status), variant.template_name,
                        describe(variant.genes));
    if (!outcome.ok()) text += fmt::format("  {:<14}{}\n", "", outcome.reason);
  }
  for (const auto& note : report.notes) text += fmt::format("Note: {}.\n", note);
  const std::size_t passed = report.count(Status::ok);
  const std::size_t skipped = report.count(Status::skipped);
  const std::string how = report.device.empty() ? "compiled only" : "checked on " + report.device;
  return text + fmt::format("{} ok, {} rejected, {} skipped, of {} valid variants ({}; {}).\n", passed,
                            report.variants.size() - passed - skipped, skipped, variant_count(report.space),
                            report.target.compiler_name(), how);
}

class CheckCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.path("file", "FILE", "A template (.kern), an operator (.op), a job or a workload", options_.file)
        .required();
    flags.count("--variants", "How many of each template, the default first (default: 4)", options_.variants,
                1'000'000);
    flags.parsed("--arch", "sm_90a", "The architecture to compile for",
                 [this](const std::string& text) { options_.arch = Target::named(text); });
    flags.toggle("--compile-only", "Run nothing", options_.compile_only);
    flags.device(options_.device);
    flags.seed(options_.seed);
    flags.jobs(options_.jobs);
    flags.timeout(options_.timeout_seconds);
  }

  Answer run(Console& console) override {
    const CheckReport report = check(console.session(), options_);
    Answer answer{as_json(report), as_text(report), report.rejected() ? Exit::rejected : Exit::done};
    if (!report.rejected() && !report.unchecked.empty()) {
      answer.exit = Exit::machine_lacks;
      answer.complaint = fmt::format("no template of {} can run on {}; use a GPU, or --compile-only",
                                     report.unchecked, report.device);
    }
    return answer;
  }

 private:
  CheckOptions options_;
};

const Registered<CheckCommand> check_command("check", "Compile and verify some variants, without timing");

}  // namespace
}  // namespace warpsmith
