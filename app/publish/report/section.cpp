#include "app/publish/report/section.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/publish/report/family_tree.hpp"
#include "app/publish/report/html.hpp"
#include "engine/diagnosis/diagnosis.hpp"

namespace warpsmith {
namespace {

std::string charts_of(const EntryResult& result, const Survey& seen) {
  const Roofline& roof = result.setting.roofline;
  const double time_us = result.winner()->time_us;
  // An operator with no arithmetic is drawn with one operation for each four bytes.
  const double flops = roof.flops > 0 ? roof.flops : roof.bytes / 4;
  const double intensity = flops / roof.bytes;
  const double ridge = roof.peak_flops / roof.bandwidth;
  const double least = std::min(intensity, ridge) / 8;
  Series ceiling{"ceiling",
                 Tone::faint,
                 true,
                 {{least, least * roof.bandwidth / 1e12},
                  {ridge, roof.peak_flops / 1e12},
                  {std::max(intensity, ridge) * 8, roof.peak_flops / 1e12}}};
  Series rivals_on_roof{"baselines", Tone::other};
  // Exact results have a place on the logarithmic axis too.
  const auto place = [](double time, double error, const std::string& title) {
    return Mark{time, std::max(error, 1e-12), title};
  };
  Series rivals{"baselines", Tone::other};
  for (const auto& baseline : result.baselines) {
    rivals_on_roof.marks.push_back({intensity, flops / baseline.time_us / 1e6, baseline.name});
    if (baseline.kind != BaselineKind::copy)
      rivals.marks.push_back(place(baseline.time_us, baseline.error, baseline.name));
  }
  Series front{"front", Tone::own};
  for (const auto& point : result.front)
    front.marks.push_back(place(point.time_us, point.record.outcome.error, describe(point.record.genes)));
  Series tried{"tried", Tone::faint};
  for (std::size_t i = 0; i < seen.sample.size(); i += seen.sample.size() / 300 + 1)
    tried.marks.push_back({seen.sample[i].outcome.time_us, std::max(seen.sample[i].outcome.error, 1e-12)});
  Series best{"fastest so far", Tone::own, true};
  for (const auto& [count, time] : seen.improvements) {
    if (!best.marks.empty()) best.marks.push_back({static_cast<double>(count), best.marks.back().y});
    best.marks.push_back({static_cast<double>(count), time});
  }
  const auto last = static_cast<double>(seen.outcomes);
  if (!best.marks.empty()) best.marks.push_back({last, best.marks.back().y});
  return R"(<div class="charts">)" +
         chart("Roofline", roof.flops > 0 ? "flops a byte" : "words moved a byte",
               roof.flops > 0 ? "TFLOP/s" : "10¹² words a second",
               {ceiling,
                rivals_on_roof,
                {"best", Tone::own, false, {{intensity, flops / time_us / 1e6, format_time(time_us)}}}}) +
         chart("Pareto front", "time, µs", "error (1e-12: exact)", {tried, rivals, front}) +
         chart("Convergence", "variants tried", "time, µs",
               {best, {"floor", Tone::faint, true, {{1, result.floor_us()}, {last, result.floor_us()}}}}) +
         "</div>";
}

std::string genes_of(const Record& winner, const Survey& seen) {
  Rows rows;
  for (const auto& [gene, share, value] : gene_effects(seen.sample, winner.template_hash)) {
    // An imported row may leave a gene empty.
    const auto own = winner.genes.find(gene);
    rows.push_back({escaped(gene), bar(share, 0) + " " + format_percent(share), escaped(value),
                    own != winner.genes.end() ? escaped(own->second) : "-"});
  }
  return table("Which genes mattered",
               {"gene", "spread of the times that it explains", "best on average", "the winner's"}, rows);
}

std::string findings_of(const Diagnosis& diagnosis) {
  Rows rows;
  for (const auto& finding : diagnosis.findings)
    rows.push_back({format_percent(finding.cost), escaped(finding.evidence + ". " + finding.advice)});
  return fmt::format("<h3>Findings</h3><p>Bound: {}. Busiest resource: {}.{}</p>{}", name_of(diagnosis.bound),
                     diagnosis.resource == Resource::none ? "unknown" : name_of(diagnosis.resource),
                     rows.empty() ? " No fault was found." : "", table("", {"cost", "finding"}, rows));
}

std::string winner_of(const Corpus& corpus, const EntryResult& result, const Survey& seen) {
  const Record& record = result.winner()->record;
  const Verdict& verdict = result.verdict;
  return fmt::format("<p><b>{}</b>: <code>{} {}</code>, of {} variants tried</p>",
                     format_time(result.winner()->time_us), escaped(record.template_name),
                     escaped(describe(record.genes)), seen.outcomes) +
         table("", {},
               {{"Baseline", escaped(verdict.baseline)},
                {"Correct", escaped(verdict.correct)},
                {"Timing", escaped(verdict.timing)},
                {"Reproduce", escaped(verdict.reproduce)}}) +
         charts_of(result, seen) + genes_of(record, seen) +
         findings_of(diagnose(result.setting, record.outcome)) + family_tree(corpus, record) +
         fmt::format("<details><summary>The winner's source</summary><pre>{}</pre></details>",
                     escaped(corpus.stored_template(record.template_hash).source.text));
}

}  // namespace

std::string section_of(const Corpus& corpus, const EntryResult& result, const Survey& seen,
                       const std::string& anchor) {
  const Setting& setting = result.setting;
  std::string html = fmt::format(R"(<section id="{}"><h2>{} <span class="dim">{} at {} on {}</span></h2>)",
                                 anchor, escaped(result.name), escaped(setting.operator_name),
                                 escaped(describe(setting.shape)), escaped(setting.card()));
  html += result.best ? winner_of(corpus, result, seen) : "<p>No variant works.</p>";
  Rows rows;
  for (const auto& [status, count, reason, example] : result.failures)
    rows.push_back({std::to_string(count), name_of(status), escaped(reason), escaped(example)});
  html += table("Failures", {"count", "status", "cause", "for example"}, rows);
  for (const auto& note : result.notes) html += fmt::format(R"(<p class="dim">{}</p>)", escaped(note));
  return html + "</section>\n";
}

}  // namespace warpsmith
