// warpsmith report: a corpus as one HTML page that needs no network. Every text goes through `escaped`.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "app/commands/commands.hpp"
#include "app/output/format.hpp"
#include "app/output/output.hpp"
#include "app/report/html.hpp"
#include "app/tuning/verdict.hpp"
#include "corpus/survey.hpp"
#include "dsl/json.hpp"

namespace warpsmith {
namespace {

struct Item {
  Setting setting;
  /// An entry of `tune --json`.
  Json entry;
  Survey seen;

  [[nodiscard]] const Json& best() const { return entry.at("best"); }
  [[nodiscard]] double total_us() const {
    return best().is_null() ? 0 : entry.value("calls", 1.0) * best().value("time_us", 0.0);
  }
  [[nodiscard]] std::string card() const {
    return setting.source == "measured" ? setting.device
                                        : fmt::format("{} ({})", setting.device, setting.source);
  }
};

std::string text_of(const Json& json, const char* key) { return escaped(json.value(key, "")); }
std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

// Cells are HTML already. An empty header is left out.
std::string table(const std::string& title, const std::vector<std::string>& header,
                  const std::vector<std::vector<std::string>>& rows) {
  if (rows.empty()) return "";
  std::string html = (title.empty() ? "" : "<h3>" + title + "</h3>") + "<table>" +
                     (header.empty() ? "" : "<tr><th>" + join(header, "</th><th>") + "</th></tr>");
  for (const auto& row : rows) html += "<tr><td>" + join(row, "</td><td>") + "</td></tr>\n";
  return html + "</table>\n";
}

// A setting whose run never closed is shown by its fastest outcome.
Json unclosed_entry(const Corpus& corpus, const Setting& setting, const Survey& seen) {
  const Record leader = corpus.leader(setting.key());
  EntryResult result{
      .name = setting.operator_name, .setting = setting, .failures = group_failures(seen.sample)};
  result.notes.emplace_back(
      "No run has closed this entry, so there is no baseline and no final timing. Failures are counted in a "
      "sample.");
  if (leader.outcome.ok()) {
    result.front.push_back({leader, leader.outcome.time_us, setting.floor_us / leader.outcome.time_us});
    result.best = 0;
    result.verdict = {
        "none", leader.outcome.checks.full ? "it passed the whole battery" : "not shown in full",
        fmt::format("{}, without a final timing", setting.source), "warpsmith reproduce " + leader.id};
  }
  return Json::parse(as_json(result));
}

// Of the results for one entry on one card, the newest.
std::vector<Item> items_of(const Corpus& corpus) {
  std::vector<Item> items;
  std::set<std::string> covered;
  for (const auto& result : Journal(corpus).results()) {
    Item item{corpus.setting(result.setting), Json::parse(result.document)};
    covered.insert(result.setting);
    if (covered
            .insert(fingerprint(
                {item.card(), result.name, item.setting.operator_name, describe(item.setting.shape)}))
            .second)
      items.push_back(std::move(item));
  }
  const auto settings = corpus.settings_of("");
  const std::size_t most_sampled = sample_size(settings.size());
  for (auto& item : items) item.seen = survey(corpus, item.setting.key(), most_sampled);
  for (const auto& setting : settings) {
    if (covered.contains(setting.key())) continue;
    Item& item = items.emplace_back(Item{setting, {}, survey(corpus, setting.key(), most_sampled)});
    item.entry = unclosed_entry(corpus, setting, item.seen);
  }
  std::ranges::stable_sort(items, {},
                           [](const Item& item) { return std::pair(item.card(), -item.total_us()); });
  return items;
}

std::string overview(const std::vector<Item>& items, const std::string& card) {
  double total_us = 0;
  double left_us = 0;
  double longest_us = 1e-9;
  for (const auto& item : items) {
    if (item.card() != card) continue;
    total_us += item.total_us();
    left_us += item.entry.value("left_us", 0.0);
    longest_us = std::max(longest_us, item.total_us());
  }
  std::vector<std::vector<std::string>> rows;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Item& item = items[i];
    if (item.card() != card) continue;
    auto& row = rows.emplace_back(
        std::vector{fmt::format(R"(<a href="#entry{}">{}</a>)", i, text_of(item.entry, "name"))});
    if (item.best().is_null()) {
      row.emplace_back("no variant works");
      continue;
    }
    const double left = item.entry.value("left_us", 0.0);
    const Json& speedup = item.entry.at("speedup");
    const std::string claim = speedup.is_null()
                                  ? ""
                                  : fmt::format("{} {}",
                                                speedup.value("measurable", false)
                                                    ? fmt::format("{:.2f}x", speedup.value("value", 0.0))
                                                    : "level with",
                                                text_of(item.entry.at("baseline"), "name"));
    row.insert(row.end(), {fmt::format("{:g} × {}", item.entry.value("calls", 1.0),
                                       format_time(item.best().value("time_us", 0.0))),
                           percent(item.total_us() / total_us),
                           bar((item.total_us() - left) / longest_us, left / longest_us),
                           percent(item.best().value("efficiency", 0.0)), claim});
  }
  return fmt::format("<h2>{} in all on {}</h2><p>Up to {} of it lies above the hardware's floor.</p>{}",
                     format_time(total_us), escaped(card), format_time(left_us),
                     table("",
                           {"entry", "time", "share",
                            R"(<span class="own">■</span> floor <span class="other">■</span> left to gain)",
                            "efficiency", "speed-up"},
                           rows));
}

std::string charts_of(const Item& item) {
  const Survey& seen = item.seen;
  const Roofline& roof = item.setting.roofline;
  const double time_us = item.best().value("time_us", 0.0);
  // An operator with no arithmetic is drawn with one operation for each four bytes.
  const double flops = roof.flops > 0 ? roof.flops : roof.bytes / 4;
  const double intensity = flops / roof.bytes;
  const double ridge = roof.peak_flops / roof.bandwidth;
  const double least = std::min(intensity, ridge) / 8;
  Series ceiling{"ceiling",
                 "faint",
                 true,
                 {{least, least * roof.bandwidth / 1e12},
                  {ridge, roof.peak_flops / 1e12},
                  {std::max(intensity, ridge) * 8, roof.peak_flops / 1e12}}};
  Series rivals_on_roof{"baselines", "other"};
  // Exact results have a place on the logarithmic axis too.
  const auto place = [](const Json& point, const std::string& title) {
    return Mark{point.value("time_us", 0.0), std::max(point.value("error", 0.0), 1e-12), title};
  };
  Series rivals{"baselines", "other"};
  for (const auto& baseline : item.entry.at("baselines")) {
    rivals_on_roof.marks.push_back(
        {intensity, flops / baseline.value("time_us", 0.0) / 1e6, baseline.value("name", "")});
    if (baseline.value("kind", "") != "copy")
      rivals.marks.push_back(place(baseline, baseline.value("name", "")));
  }
  Series front{"front", "own"};
  for (const auto& point : item.entry.at("front"))
    front.marks.push_back(place(point, point.at("genes").dump()));
  Series tried{"tried", "faint"};
  for (std::size_t i = 0; i < seen.sample.size(); i += seen.sample.size() / 300 + 1)
    tried.marks.push_back({seen.sample[i].outcome.time_us, std::max(seen.sample[i].outcome.error, 1e-12)});
  Series best{"fastest so far", "own", true};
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
                {"best", "own", false, {{intensity, flops / time_us / 1e6, format_time(time_us)}}}}) +
         chart("Pareto front", "time, µs", "error (1e-12: exact)", {tried, rivals, front}) +
         chart(
             "Convergence", "variants tried", "time, µs",
             {best, {"floor", "faint", true, {{1, item.setting.floor_us}, {last, item.setting.floor_us}}}}) +
         "</div>";
}

std::string winner_of(const Corpus& corpus, const Item& item) {
  const Record record = record_with_id(corpus, item.best().value("id", ""));
  const Survey& seen = item.seen;
  const Json& verdict = item.entry.at("verdict");
  std::string html =
      fmt::format("<p><b>{}</b>: <code>{} {}</code>, of {} variants tried</p>",
                  format_time(item.best().value("time_us", 0.0)), escaped(record.template_name),
                  escaped(describe(record.genes)), seen.outcomes);
  html += table("", {},
                {{"Baseline", text_of(verdict, "baseline")},
                 {"Correct", text_of(verdict, "correct")},
                 {"Timing", text_of(verdict, "timing")},
                 {"Reproduce", text_of(verdict, "reproduce")}});
  html += charts_of(item);
  std::vector<std::vector<std::string>> rows;
  for (const auto& [gene, share, value] : gene_effects(seen.sample, record.template_hash))
    rows.push_back({escaped(gene), bar(share, 0) + " " + percent(share), escaped(value),
                    escaped(record.genes.at(gene))});
  html += table("Which genes mattered",
                {"gene", "spread of the times that it explains", "best on average", "the winner's"}, rows);
  rows.clear();
  const Json& diagnosis = item.best().at("diagnosis");
  for (const auto& finding : diagnosis.at("findings"))
    rows.push_back({percent(finding.value("cost", 0.0)),
                    text_of(finding, "evidence") + ". " + text_of(finding, "advice")});
  html +=
      fmt::format("<h3>Findings</h3><p>Bound: {}. Busiest resource: {}.{}</p>{}", text_of(diagnosis, "bound"),
                  diagnosis.value("resource", "").empty() ? "unknown" : text_of(diagnosis, "resource"),
                  rows.empty() ? " No fault was found." : "", table("", {"cost", "finding"}, rows));
  rows.clear();
  for (const auto& step : Journal(corpus).lineage(record.template_hash)) {
    rows.push_back({escaped(corpus.stored_template(step.child).name),
                    escaped(corpus.stored_template(step.parent).name), escaped(step.model),
                    fmt::format("{} tokens, cost {:g}", step.input_tokens + step.output_tokens, step.cost)});
  }
  return html + table("Lineage", {"template", "rewritten from", "by", "for"}, rows) +
         fmt::format("<details><summary>The winner's source</summary><pre>{}</pre></details>",
                     escaped(corpus.stored_template(record.template_hash).source.text));
}

std::string section_of(const Corpus& corpus, const Item& item, std::size_t number) {
  std::string html =
      fmt::format(R"(<section id="entry{}"><h2>{} <span class="dim">{} at {} on {}</span></h2>)", number,
                  text_of(item.entry, "name"), escaped(item.setting.operator_name),
                  escaped(describe(item.setting.shape)), escaped(item.card()));
  html += item.best().is_null() ? "<p>No variant works.</p>" : winner_of(corpus, item);
  std::vector<std::vector<std::string>> rows;
  for (const auto& failure : item.entry.at("failures"))
    rows.push_back({std::to_string(failure.value("count", 0)), text_of(failure, "status"),
                    text_of(failure, "reason"), text_of(failure, "example")});
  html += table("Failures", {"count", "status", "cause", "for example"}, rows);
  for (const auto& note : item.entry.at("notes"))
    html += fmt::format(R"(<p class="dim">{}</p>)", escaped(note.get<std::string>()));
  return html + "</section>\n";
}

}  // namespace

Reported write_report(const fs::path& path, const fs::path& output) {
  const Corpus corpus(path, Corpus::Access::read);
  if (fs::exists(output) && fs::equivalent(path, output)) fail({}, "the report would replace the corpus");
  std::string html = fmt::format(
      R"(<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">)"
      "<title>warpsmith report</title><style>\n{}</style></head><body><h1>warpsmith report</h1>\n",
      read_source(share_folder() / "report.css")->text);
  std::vector<std::vector<std::string>> unfinished;
  for (const auto& sweep : sweep_status(path)) {
    for (const auto& row : sweep.rows) {
      if (row.state != "done")
        unfinished.push_back({escaped(row.name), escaped(row.device), escaped(row.state), escaped(row.note)});
    }
  }
  try {
    const auto items = items_of(corpus);
    if (items.empty()) html += "<p>The corpus has no outcomes.</p>";
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i == 0 || items[i].card() != items[i - 1].card()) html += overview(items, items[i].card());
    }
    html += table("Entries of sweeps that have no result", {"entry", "on", "state", "why"}, unfinished);
    for (std::size_t i = 0; i < items.size(); ++i) html += section_of(corpus, items[i], i);
    write_bytes(output, html + "</body></html>\n");
    return {output, items.size()};
  } catch (const Json::exception& error) {
    fail({}, fmt::format("the corpus holds a damaged result: {}", error.what()));
  }
}

}  // namespace warpsmith
