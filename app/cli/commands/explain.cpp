// warpsmith explain
#include <fmt/format.h>

#include "app/cli/command.hpp"
#include "app/cli/text.hpp"
#include "app/publish/json.hpp"
#include "app/tuning/explain.hpp"

namespace warpsmith {
namespace {

Json as_json(const Explanation& report) {
  Json json = setting_json(report.setting);
  json.update(record_json(report.record, report.setting));
  json.update({{"ok", report.record.outcome.ok()},
               {"diagnosis", diagnosis_json(report.diagnosis)},
               {"notes", report.notes}});
  for (std::size_t i = 0; i < report.changes.size(); ++i)
    json["diagnosis"]["findings"][i]["try"] = each(report.changes[i], [](const GeneChange& change) {
      return Json{{"gene", change.gene}, {"values", change.values}};
    });
  const Json timing = report.timing ? entry_json(*report.timing) : Json::object();
  for (const char* key : {"verdict", "baseline", "speedup"}) json[key] = timing.value(key, Json());
  return json;
}

std::string as_text(const Explanation& report) {
  const Setting& setting = report.setting;
  const Outcome& outcome = report.record.outcome;
  const Diagnosis& diagnosis = report.diagnosis;
  std::string text =
      report.timing
          ? entry_text(*report.timing, false) + "\n"
          : fmt::format("{} at {} on {}\n", setting.operator_name, describe(setting.shape), setting.device) +
                format_paragraph("Variant", variant_name(report.record)) +
                format_paragraph("Verdict", outcome.ok() ? "it passed every check" : result_of(outcome));
  if (report.timing) {
    const Roofline& roof = setting.roofline;
    text += format_paragraph(
        "Roofline",
        fmt::format("{:.3g} flops a byte, where the ridge is at {:.3g}, so {} sets a floor of {}. It reaches "
                    "{:.0f} of {:.0f} GB/s and {:.1f} of {:.1f} TFLOP/s: {} efficient{}",
                    roof.flops / roof.bytes, roof.peak_flops / roof.bandwidth,
                    setting.bound == Bound::memory ? "memory" : "arithmetic",
                    format_time(setting.floor_at(outcome.error)), roof.bytes / outcome.time_us / 1e3,
                    roof.bandwidth / 1e9, roof.flops / outcome.time_us / 1e6, roof.peak_flops / 1e12,
                    efficiency(setting, outcome.time_us, outcome.error),
                    diagnosis.far_from_floor ? ". It is CORRECT, BUT FAR FROM ITS FLOOR" : ""));
    text += format_paragraph("Bound by", bound_text(diagnosis));
  }
  if (outcome.resources.registers > 0)
    text += format_paragraph("Resources", resources_text(outcome.resources));
  for (std::size_t i = 0; i < diagnosis.findings.size(); ++i) {
    const Finding& finding = diagnosis.findings[i];
    text += format_paragraph(fmt::format("Finding {}", i + 1),
                             fmt::format("{}, about {:.0f}% of the time: {}. {}", finding.kind,
                                         100 * finding.cost, finding.evidence, finding.advice));
    std::vector<std::string> tries;
    for (const auto& [gene, values] : report.changes[i]) tries.push_back(gene + "=" + join(values, "|"));
    if (!tries.empty()) text += format_paragraph("", "Try " + join(tries, ", "));
    if (tries.empty() && i == 0)
      text += format_paragraph("", "No gene of this template reaches it; change the code.");
  }
  for (const auto& note : report.notes) text += format_paragraph("Note", note);
  return text;
}

class ExplainCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags
        .path("file", "FILE", "A template (.kern), an operator (.op), or a job with one shape", options_.file)
        .required();
    flags.text("--template", "NAME", "One of the file's templates", options_.template_name);
    flags.list("--set", "GENE=V", "A gene's value, in place of its default", options_.genes);
    flags.list("--shape", "DIM=N,...", "Dims, in place of the file's", options_.dims, ',');
    flags.no_torch(no_torch_);
    flags.no_counters(no_counters_);
    flags.device(options_.device);
    flags.seed(seed_);
    flags.jobs(jobs_);
    flags.timeout(timeout_);
  }

  Answer run(Console& console) override {
    options_.corpus = console.corpus;
    options_.live = {seed_.value_or(1), timeout_, !no_torch_, !no_counters_};
    const Explanation report = explain(console.session(), options_);
    return {as_json(report), as_text(report), exit_for(report.record.outcome)};
  }

 private:
  ExplainOptions options_;
  std::optional<std::uint64_t> seed_;
  std::optional<double> timeout_;
  /// Accepted as by the other commands, though one variant takes one core.
  std::size_t jobs_ = 1;
  bool no_torch_ = false;
  bool no_counters_ = false;
};

const Registered<ExplainCommand> explain_command("explain",
                                                 "Say what bounds one variant, and what to change");

}  // namespace
}  // namespace warpsmith
