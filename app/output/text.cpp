// Reports as text.
#include <fmt/format.h>

#include <algorithm>

#include "app/output/format.hpp"
#include "app/output/output.hpp"
#include "app/tuning/verdict.hpp"
#include "dsl/text.hpp"

namespace warpsmith {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string percent(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }
std::string efficiency(const Setting& setting, double time_us) {
  return setting.floor_us > 0 ? percent(setting.floor_us / time_us) : "-";
}
std::string variant_name(const Record& record) { return record.template_name + " " + describe(record.genes); }
std::string device_name(const Setting& setting) {
  return setting.source == "measured" ? setting.device
                                      : fmt::format("{} ({})", setting.device, setting.source);
}
std::string variant_count(const SpaceSize& size) {
  return size.exact ? fmt::format("{:.0f}", size.valid) : fmt::format("about {:.2g}", size.valid);
}
std::string result_of(const Outcome& outcome) {
  return outcome.ok() ? format_time(outcome.time_us)
                      : fmt::format("{}: {}", name_of(outcome.status), outcome.reason);
}

std::string resources_text(const Resources& used) {
  return fmt::format("{} blocks of {} threads, {} registers, {} bytes spilt, {} bytes of shared memory",
                     used.blocks, used.threads, used.registers, used.spill_bytes, used.shared_bytes);
}

std::string sweep_table(const std::vector<SweepRow>& entries) {
  Rows rows{{"entry", "state", "variants", "best", ""}};
  for (const auto& row : entries)
    rows.push_back({row.name, row.state, std::to_string(row.variants),
                    row.best_us > 0 ? format_time(row.best_us) : "-",
                    row.note.substr(0, row.note.find('\n'))});
  return format_table(rows);
}

std::string bound_text(const Diagnosis& diagnosis) {
  if (diagnosis.bound == "unknown") return "not known without counters";
  const auto use = diagnosis.utilisation.find(diagnosis.resource);
  return fmt::format("{}; the busiest resource is {}{}", diagnosis.bound, diagnosis.resource,
                     use == diagnosis.utilisation.end() ? "" : ", at " + percent(use->second));
}

std::string entry_text(const EntryResult& result, bool with_findings = true) {
  const Setting& setting = result.setting;
  const std::string shape = describe(setting.shape);
  std::string text = fmt::format("{}{} on {}\n", result.name,
                                 result.name.ends_with(shape) ? "" : " at " + shape, device_name(setting));
  Rows rows{{"", "time", "efficiency", "error", "speed-up", "against", "variant"}};
  for (const auto& point : result.front) {
    rows.push_back(
        {&point == result.winner() ? "best" : "", format_time(point.time_us),
         efficiency(setting, point.time_us), fmt::format("{:.2g}", point.record.outcome.error),
         point.baseline && point.speedup.measurable() ? fmt::format("{:.2f}x", point.speedup.value) : "-",
         point.baseline ? point.baseline->name : "-", variant_name(point.record)});
  }
  for (const auto& baseline : result.baselines) {
    rows.push_back({"", format_time(baseline.time_us), efficiency(setting, baseline.time_us),
                    baseline.kind == "copy" ? "-" : fmt::format("{:.2g}", baseline.error), "", "",
                    baseline.name});
  }
  text += result.front.empty() ? "  No variant works.\n" : format_table(rows) + "\n";
  if (result.best) {
    const Verdict& verdict = result.verdict;
    text += format_paragraph("Baseline", verdict.baseline) + format_paragraph("Correct", verdict.correct) +
            format_paragraph("Timing", verdict.timing) + format_paragraph("Reproduce", verdict.reproduce);
    const Diagnosis diagnosis = diagnose(setting, result.front[*result.best].record.outcome);
    if (with_findings && diagnosis.bound != "unknown")
      text += format_paragraph("Bound by", bound_text(diagnosis));
    if (with_findings && !diagnosis.findings.empty())
      text += format_paragraph(
          "Next", fmt::format("{}. {}", diagnosis.findings[0].evidence, diagnosis.findings[0].advice));
  }
  if (const Transfer& transfer = result.transfer; transfer.outcomes > 0) {
    text += format_paragraph(
        "Transfer", fmt::format("{} outcomes from {} ordered the search, and proposed {} variants",
                                transfer.outcomes, join(transfer.sources, "; "), transfer.proposals));
  }
  constexpr std::size_t most_causes = 8;
  for (std::size_t i = 0; i < std::min(most_causes, result.failures.size()); ++i) {
    const FailureGroup& group = result.failures[i];
    text += format_paragraph(
        i == 0 ? "Failures" : "",
        fmt::format("{} {}: {} [{}]", group.count, name_of(group.status), group.reason, group.example));
  }
  if (result.failures.size() > most_causes)
    text += format_paragraph(
        "", fmt::format("and {} more causes; --json lists all", result.failures.size() - most_causes));
  for (const auto& note : result.notes) text += format_paragraph("Note", note);
  return text;
}

std::string workload_text(const TuneResult& report) {
  Rows rows{{"entry", "calls", "time", "of the time", "of the budget", "efficiency", "left to gain"}};
  double total_us = 0;
  bool whole = true;
  for (const auto& result : report.results) {
    const FrontPoint* best = result.winner();
    whole = whole && best != nullptr;
    if (best == nullptr) continue;
    total_us += result.total_us();
    rows.push_back({result.name, fmt::format("{:g}", result.calls), format_time(best->time_us),
                    percent(result.time_share), percent(result.budget_share),
                    efficiency(result.setting, best->time_us), format_time(result.left_us())});
  }
  const std::string warning = headline(report.results);
  return fmt::format("Workload: {} in all on {}{}\n{}{}\n", format_time(total_us),
                     device_name(report.results.front().setting),
                     whole ? "" : ", without the entries that have no result",
                     warning.empty() ? "" : format_paragraph("Headline", warning), format_table(rows));
}

}  // namespace

std::string as_text(const TuneResult& report) {
  std::string text = report.workload ? workload_text(report) : "";
  for (const auto& result : report.results) text += entry_text(result) + "\n";
  const Evaluations& counts = report.evaluations;
  std::vector<std::string> parts;
  for (std::size_t status = 0; status < counts.by_status.size(); ++status) {
    if (counts.by_status[status] > 0)
      parts.push_back(fmt::format("{} {}", counts.by_status[status], status_names()[status]));
  }
  parts.push_back(fmt::format("{} more reused from the corpus", counts.reused));
  return text + fmt::format("{}{} new variants in {:.1f} s ({:.1f} a second): {}. {} in all.\n",
                            report.signal != 0 ? "Stopped by a signal; all is saved. " : "", counts.total,
                            report.search_seconds,
                            static_cast<double>(counts.total) / std::max(report.search_seconds, 1e-3),
                            join(parts, ", "), format_duration(report.seconds));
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
                    setting.bound == "memory" ? "memory" : "arithmetic", format_time(setting.floor_us),
                    roof.bytes / outcome.time_us / 1e3, roof.bandwidth / 1e9,
                    roof.flops / outcome.time_us / 1e6, roof.peak_flops / 1e12,
                    efficiency(setting, outcome.time_us),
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
    text += format_paragraph("", tries.empty() ? "No gene of this template reaches it; change the code."
                                               : "Try " + join(tries, ", "));
  }
  for (const auto& note : report.notes) text += format_paragraph("Note", note);
  return text;
}

std::string as_text(const SweepResult& report) {
  if (const auto& submitted = report.submission) {
    return fmt::format(
        "Submitted {} tasks as job {}, and their merge as job {}. Scripts, logs and shards are in {}.\n",
        submitted->tasks, submitted->array, submitted->merge, submitted->folder.string());
  }
  std::string text;
  for (const auto& [rows, tuned] : report.shifts) {
    if (!rows.empty())
      text += fmt::format("{}\nSweep on {}\n{}\n", as_text(tuned), rows.front().device, sweep_table(rows));
  }
  return text + (report.signal != 0 ? "Run the same command again to go on.\n"
                                    : "'warpsmith report -o FILE.html' shows it all.\n");
}

std::string as_text(const std::vector<SweepStatus>& report) {
  std::string text;
  for (const auto& sweep : report) {
    const bool ended = std::ranges::all_of(
        sweep.rows, [](const SweepRow& row) { return row.state == "done" || row.state == "failed"; });
    const char* idle = ended ? "finished" : "stopped";
    text += fmt::format("Sweep {} on {}: {}; {} spent, {} left\n{}\n", sweep.rows.front().sweep,
                        sweep.rows.front().device, sweep.running ? "running" : idle,
                        format_duration(sweep.seconds), format_duration(sweep.seconds_left),
                        sweep_table(sweep.rows));
  }
  return text.empty() ? "No sweep has used this corpus.\n" : text;
}

std::string as_text(const Reported& report) {
  return fmt::format("{} has {} entries.\n", report.file.string(), report.entries);
}

std::string as_text(const Mutation& report) {
  std::string text;
  for (std::size_t i = 0; i < report.exchanges.size(); ++i) {
    const std::string& rejection = report.exchanges[i].rejection;
    text += fmt::format("Reply {}: {}\n", i + 1, rejection.empty() ? "accepted" : "rejected: " + rejection);
  }
  if (!report.outage.empty()) text += fmt::format("The model was asked no further: {}\n", report.outage);
  if (report.written.empty()) return text + "No rewrite was accepted, so nothing was written.\n";
  return text + fmt::format("Wrote {}. {}\n", report.written,
                            report.verified_on.empty()
                                ? "There is no GPU, so it was only parsed and compiled: it has not been run, "
                                  "and is not verified."
                                : "Its default variant passed every check on " + report.verified_on + ".");
}

std::string as_text(const Exported& report) {
  Rows rows{{"operator", "shape", "for", "time", "variant"}};
  for (const auto& each : report.kernels) {
    rows.push_back({each.setting.operator_name, describe(each.setting.shape), device_name(each.setting),
                    format_time(each.best.outcome.time_us), variant_name(each.best)});
  }
  return fmt::format("{0}{1} has the CMake target {2}, the header {2}.hpp and the Python package {2}.\n",
                     format_table(rows), report.folder.string(), report.name);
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

std::string as_text(const Reproduction& report) {
  const Outcome& now = report.outcome;
  const Outcome& then = report.original.outcome;
  std::string text = fmt::format("{}: {} at {}\n", report.original.id, report.setting.operator_name,
                                 describe(report.setting.shape));
  text += format_paragraph("Variant", variant_name(report.original));
  text += format_paragraph("Stored", fmt::format("{} on {}, {}", result_of(then), device_name(report.setting),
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

std::string as_text(const CorpusListing& report) {
  Rows rows{{"operator", "shape", "device", "compiler", "outcomes", "ok"}};
  for (const auto& [setting, outcomes, ok] : report.settings) {
    rows.push_back({setting.operator_name, describe(setting.shape), device_name(setting), setting.compiler,
                    std::to_string(outcomes), std::to_string(ok)});
  }
  return fmt::format("{}{} outcomes\n", report.settings.empty() ? "" : format_table(rows), report.outcomes);
}

std::string as_text(const CorpusView& report) {
  std::string text;
  for (const auto& [setting, best, visitors, lineage] : report.leaders) {
    const Outcome& outcome = best.outcome;
    text +=
        fmt::format("{} at {} on {}\n", setting.operator_name, describe(setting.shape), device_name(setting));
    text += format_paragraph(report.one_outcome ? "Variant" : "Best",
                             fmt::format("{} [{}]", variant_name(best), best.id));
    text += format_paragraph(
        "Result",
        result_of(outcome) + (outcome.ok() ? fmt::format(", efficiency {}, error {:.2g}",
                                                         efficiency(setting, outcome.time_us), outcome.error)
                                           : ""));
    if (report.one_outcome) {
      text += format_paragraph("Resources", resources_text(outcome.resources));
      text += format_paragraph("Checks",
                               fmt::format("{} runs, {} shapes, {} input distributions", outcome.checks.runs,
                                           outcome.checks.shapes, outcome.checks.distributions));
      text += format_paragraph("Built by",
                               fmt::format("{} {}, {}", setting.compiler, setting.options, best.stored_at));
    }
    for (const auto& step : lineage) text += format_paragraph("Lineage", step);
    for (const auto& [device, here] : visitors) {
      const std::string share = here && here->outcome.ok()
                                    ? fmt::format(", {} of this card's best speed",
                                                  percent(outcome.time_us / here->outcome.time_us))
                                    : "";
      text += format_paragraph(
          "Elsewhere",
          fmt::format("the winner on {} {}", device,
                      here ? "gets " + result_of(here->outcome) + " here" + share : "was never tried here"));
    }
  }
  return text.empty() ? "The corpus has no variant that works.\n" : text;
}

std::string as_text(const Moved& report) {
  return fmt::format("{} of {} outcomes were {}.\n", report.outcomes, report.read, report.whither);
}

std::string as_text(const Checkup& report) {
  std::string text;
  for (const auto& [part, ok, detail] : report.findings)
    text += format_paragraph(part, (ok ? "ok: " : "missing: ") + detail);
  if (!report.gpu) return text;
  std::vector<std::string> rates;
  rates.reserve(unit_names().size());
  for (std::size_t unit = 0; unit < unit_names().size(); ++unit)
    rates.push_back(fmt::format("{} {:.0f}", unit_names()[unit], report.ceilings.flops[unit] / 1e12));
  return text +
         format_paragraph("ceilings", fmt::format("measured: copy {:.0f} GB/s, read {:.0f} GB/s; TFLOP/s: {}",
                                                  report.ceilings.copy_bandwidth / 1e9,
                                                  report.ceilings.read_bandwidth / 1e9, join(rates, ", ")));
}

}  // namespace warpsmith
