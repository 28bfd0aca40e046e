#include "app/cli/text.hpp"

#include <fmt/format.h>

#include "app/publish/totals.hpp"

namespace warpsmith {
namespace {

// A gain over the default variant is named as such, so that nobody takes it for one over a library.
std::string against_library(const FrontPoint& best) {
  if (!best.baseline) return "none was timed";
  const std::string gain =
      best.speedup.measurable() ? fmt::format("{:.2f}x ", best.speedup.value) : "level with ";
  return best.baseline->kind == BaselineKind::library
             ? gain + best.baseline->name
             : fmt::format("none was timed; {}its own default", gain);
}

std::string workload_text(const std::vector<EntryResult>& results) {
  Rows rows{{"entry", "calls", "time", "of the time", "of the budget", "efficiency", "left to gain",
             "against a library"}};
  bool whole = true;
  for (const auto& result : results) {
    auto& row = rows.emplace_back(std::vector{result.name, fmt::format("{:g}", result.calls)});
    const FrontPoint* best = result.winner();
    whole = whole && best != nullptr;
    if (best == nullptr) {
      row.emplace_back("no result");
      continue;
    }
    row.insert(row.end(), {format_time(best->time_us), format_percent(result.time_share),
                           format_percent(result.budget_share), format_percent(best->efficiency),
                           format_time(result.left_us()), against_library(*best)});
  }
  const std::string warning = headline(results);
  return fmt::format("Workload {}: {} in all on {}{}\n{}{}\n", results.front().workload.name,
                     format_time(total_us(results)), results.front().setting.card(),
                     whole ? "" : ", without the entries that have no result",
                     warning.empty() ? "" : format_paragraph("Headline", warning), format_table(rows));
}

}  // namespace

std::string efficiency(const Setting& setting, double time_us, double error) {
  return setting.floor_us > 0 ? format_percent(setting.efficiency(time_us, error)) : "-";
}
std::string variant_name(const Record& record) { return record.template_name + " " + describe(record.genes); }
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
    rows.push_back({row.name, name_of(row.state), std::to_string(row.variants),
                    row.best_us > 0 ? format_time(row.best_us) : "-",
                    row.note.substr(0, row.note.find('\n'))});
  return format_table(rows);
}

std::string bound_text(const Diagnosis& diagnosis) {
  if (diagnosis.bound == Limiter::unknown) return "not known without counters";
  const auto use = diagnosis.utilisation.find(diagnosis.resource);
  return fmt::format("{}; the busiest resource is {}{}", name_of(diagnosis.bound),
                     name_of(diagnosis.resource),
                     use == diagnosis.utilisation.end() ? "" : ", at " + format_percent(use->second));
}

std::string entry_text(const EntryResult& result, bool with_findings) {
  const Setting& setting = result.setting;
  const std::string shape = describe(setting.shape);
  std::string text = fmt::format("{}{} on {}\n", result.name,
                                 result.name.ends_with(shape) ? "" : " at " + shape, setting.card());
  Rows rows{{"", "time", "efficiency", "error", "speed-up", "against", "variant"}};
  for (const auto& point : result.front) {
    rows.push_back(
        {&point == result.winner() ? "best" : "", format_time(point.time_us),
         efficiency(setting, point.time_us, point.record.outcome.error),
         fmt::format("{:.2g}", point.record.outcome.error),
         point.baseline && point.speedup.measurable() ? fmt::format("{:.2f}x", point.speedup.value) : "-",
         point.baseline ? point.baseline->name : "-", variant_name(point.record)});
  }
  for (const auto& baseline : result.baselines) {
    rows.push_back({"", format_time(baseline.time_us), efficiency(setting, baseline.time_us, baseline.error),
                    baseline.kind == BaselineKind::copy ? "-" : fmt::format("{:.2g}", baseline.error), "", "",
                    baseline.name});
  }
  text += result.front.empty() ? "  No variant works.\n" : format_table(rows) + "\n";
  if (result.best) {
    const Verdict& verdict = result.verdict;
    text += format_paragraph("Baseline", verdict.baseline) + format_paragraph("Correct", verdict.correct) +
            format_paragraph("Timing", verdict.timing) + format_paragraph("Reproduce", verdict.reproduce);
    const Diagnosis diagnosis = diagnose(setting, result.front[*result.best].record.outcome);
    if (with_findings && diagnosis.bound != Limiter::unknown)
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

std::string tuned_text(const TuneResult& report, bool details) {
  std::string text;
  for (const auto& workload : by_workload(report.results)) text += workload_text(workload);
  bool brief = false;
  for (const auto& result : report.results) {
    // What went wrong is never left out.
    if (details || result.workload.id.empty() || !result.best ||
        !result.winner()->record.outcome.checks.full) {
      text += entry_text(result) + "\n";
    } else {
      brief = true;
      if (!result.saved_as.empty())
        text += fmt::format("The winner of {} is saved as {}\n", result.name, result.saved_as);
    }
  }
  if (brief)
    text += "--details shows each entry's variant, baselines and verdict, and so does 'warpsmith report'.\n";
  for (const auto& [name, dim, pieces] : report.ranges) {
    Rows rows{{dim, "variant"}};
    for (const auto& piece : pieces)
      rows.push_back(
          {fmt::format("{} to {}", piece.from, piece.to), piece.template_name + " " + describe(piece.genes)});
    text += fmt::format("{}, over its range:\n{}\n", name, format_table(rows));
  }
  const Evaluations& counts = report.evaluations;
  std::vector<std::string> parts;
  for (std::size_t status = 0; status < counts.by_status.size(); ++status) {
    if (counts.by_status[status] > 0)
      parts.push_back(fmt::format("{} {}", counts.by_status[status], all_names<Status>()[status]));
  }
  parts.push_back(fmt::format("{} more reused from the corpus", counts.reused));
  return text + fmt::format("{}{} new variants in {:.1f} s ({:.1f} a second): {}. {} in all.\n",
                            report.interrupted ? "Stopped by a signal; all is saved. " : "", counts.total,
                            report.search_seconds,
                            static_cast<double>(counts.total) / std::max(report.search_seconds, 1e-3),
                            join(parts, ", "), format_duration(report.seconds));
}

}  // namespace warpsmith
