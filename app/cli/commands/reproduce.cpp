// warpsmith reproduce
#include <fmt/format.h>

#include "app/cli/command.hpp"
#include "app/cli/text.hpp"
#include "app/publish/json.hpp"
#include "app/tuning/reproduce.hpp"

namespace warpsmith {
namespace {

Json as_json(const Reproduction& report) {
  Json original = setting_json(report.setting);
  original.update(record_json(report.original, report.setting));
  return {{"ok", report.outcome.ok()},
          {"original", original},
          {"device", {{"name", report.device}}},
          {"outcome", outcome_json(report.outcome)},
          {"same_code", report.same_code},
          {"differences", report.differences},
          {"result", report.timing ? entry_json(*report.timing) : Json()}};
}

std::string as_text(const Reproduction& report) {
  const Outcome& now = report.outcome;
  const Outcome& then = report.original.outcome;
  std::string text = fmt::format("{}: {} at {}\n", report.original.id, report.setting.operator_name,
                                 describe(report.setting.shape));
  text += format_paragraph("Variant", variant_name(report.original));
  text += format_paragraph("Stored", fmt::format("{} on {}, {}", result_of(then), report.setting.card(),
                                                 report.original.stored_at));
  std::string result = now.ok() && now.time_us == 0 ? "verified, but not timed," : result_of(now);
  if (now.time_us > 0 && then.time_us > 0)
    result += fmt::format(" ({:+.1f}%)", 100 * (now.time_us / then.time_us - 1));
  text += format_paragraph("Now", fmt::format("{} on {}", result, report.device));
  text += format_paragraph("Code", report.same_code ? "the same machine code and launch plan"
                                                    : "not the machine code that was stored");
  text += format_paragraph("Machine", report.differences.empty() ? "no difference from the original"
                                                                 : join(report.differences, "; "));
  return report.timing ? text + "\n" + entry_text(*report.timing) : text;
}

class ReproduceCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("id", "ID", "The outcome's id, or its first digits", options_.id).required();
    flags.no_torch(options_.no_torch);
    flags.device(options_.device);
  }

  Answer run(Console& console) override {
    options_.corpus = console.corpus;
    const Reproduction report = reproduce(console.session(), options_);
    return {as_json(report), as_text(report), exit_for(report.outcome)};
  }

 private:
  ReproduceOptions options_;
};

const Registered<ReproduceCommand> reproduce_command("reproduce", "Rebuild, verify and time a stored result");

}  // namespace
}  // namespace warpsmith
