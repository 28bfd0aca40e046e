#include "app/publish/report/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <span>

#include "app/publish/report/html.hpp"
#include "app/publish/report/section.hpp"
#include "corpus/results.hpp"
#include "corpus/sweeps.hpp"

namespace warpsmith {
namespace {

struct Item {
  EntryResult result;
  Survey seen;
  std::string anchor;

  /// Only the times within one group add up, and only if it is a workload.
  [[nodiscard]] std::tuple<std::string, bool, std::string_view, std::string_view> group() const {
    return {result.setting.card(), result.workload.id.empty(), result.workload.name, result.workload.id};
  }
};

// A setting whose run never closed is shown by its fastest outcome.
EntryResult unclosed_entry(const Corpus& corpus, const Setting& setting, const Survey& seen) {
  const Record leader = corpus.leader(setting.key());
  EntryResult result{
      .name = setting.operator_name, .setting = setting, .failures = group_failures(seen.sample)};
  result.notes.emplace_back(
      "No run has closed this entry, so there is no baseline and no final timing. Failures are counted in a "
      "sample.");
  if (leader.outcome.ok()) {
    result.front.push_back(
        {leader, leader.outcome.time_us, setting.efficiency(leader.outcome.time_us, leader.outcome.error)});
    result.best = 0;
    result.verdict = {"none",
                      leader.outcome.checks.full ? "it passed the whole battery" : "not shown in full",
                      fmt::format("{}, without a final timing", name_of(setting.source)),
                      "warpsmith reproduce " + leader.id};
  }
  return result;
}

// Whether an older result of the same entry is the one to show, as a night's is after a quick, narrowed run.
bool outdoes(const Corpus& corpus, const EntryResult& older, const EntryResult& newer) {
  return older.best && older.setting.key() == newer.setting.key() &&
         (!newer.best || newer.winner()->record.id != older.winner()->record.id) &&
         older.winner()->record.id == best_of(corpus, older.setting.key()).id;
}

// One result for each entry of each workload on each card.
std::vector<Item> items_of(const Corpus& corpus) {
  std::vector<Item> items;
  std::set<std::string> closed;
  std::multimap<std::string, std::size_t> by_entry;
  for (auto& result : stored_results(corpus)) {
    const Setting& setting = result.setting;
    closed.insert(setting.key());
    const std::string entry =
        fingerprint({setting.card(), result.name, setting.op.text, describe(setting.shape)});
    const auto [first, end] = by_entry.equal_range(entry);
    // A result of format 1 does not know its workload, and gives way to a newer one that does.
    const auto newer = std::find_if(first, end, [&](const auto& each) {
      return result.workload.id.empty() || items[each.second].result.workload.id == result.workload.id;
    });
    if (newer == end) {
      by_entry.emplace(entry, items.size());
      items.push_back({std::move(result)});
    } else if (EntryResult& shown = items[newer->second].result;
               shown.workload.id == result.workload.id && outdoes(corpus, result, shown)) {
      shown = std::move(result);
    }
  }

  const auto settings = corpus.settings_of("");
  const std::size_t most_sampled = sample_size(settings.size());
  for (auto& item : items) item.seen = survey(corpus, item.result.setting.key(), most_sampled);
  for (const auto& setting : settings) {
    if (closed.contains(setting.key())) continue;
    Survey seen = survey(corpus, setting.key(), most_sampled);
    items.push_back({unclosed_entry(corpus, setting, seen), std::move(seen)});
  }
  std::ranges::stable_sort(items, {},
                           [](const Item& item) { return std::pair(item.group(), -item.result.total_us()); });
  for (std::size_t i = 0; i < items.size(); ++i) items[i].anchor = fmt::format("entry{}", i);
  return items;
}

std::string claim_of(const FrontPoint& best) {
  if (!best.baseline) return "";
  const std::string ratio =
      best.speedup.measurable() ? fmt::format("{:.2f}x", best.speedup.value) : "level with";
  return best.baseline->kind == BaselineKind::library
             ? ratio + " " + escaped(best.baseline->name)
             : fmt::format(R"(<span class="dim">no library was timed; {} its own default</span>)", ratio);
}

// Of one group, longest first.
std::string overview(std::span<const Item> items) {
  const EntryResult& longest = items.front().result;
  const bool adds_up = !longest.workload.id.empty();
  double total_us = 0;
  double left_us = 0;
  for (const auto& item : items) {
    total_us += item.result.total_us();
    left_us += item.result.left_us();
  }

  Rows rows;
  for (const auto& [result, seen, anchor] : items) {
    auto& row =
        rows.emplace_back(std::vector{fmt::format(R"(<a href="#{}">{}</a>)", anchor, escaped(result.name))});
    const FrontPoint* best = result.winner();
    if (best == nullptr) {
      row.emplace_back("no variant works");
      continue;
    }
    const double width = adds_up ? longest.total_us() : result.total_us();
    row.insert(row.end(), {adds_up ? fmt::format("{:g} × {}", result.calls, format_time(best->time_us))
                                   : format_time(best->time_us),
                           adds_up ? format_percent(result.total_us() / total_us)
                                   : escaped(describe(result.setting.shape)),
                           bar((result.total_us() - result.left_us()) / width, result.left_us() / width),
                           format_percent(best->efficiency), claim_of(*best)});
  }

  const std::string card = escaped(longest.setting.card());
  const std::string heading =
      adds_up
          ? fmt::format("<h2>{}: {} in all on {}</h2><p>Up to {} of it lies above the hardware's floor.</p>",
                        escaped(longest.workload.name), format_time(total_us), card, format_time(left_us))
          : fmt::format("<h2>Single entries on {}</h2>", card);
  return heading + table("",
                         {"entry", "time", adds_up ? "share" : "shape",
                          R"(<span class="own">■</span> floor <span class="other">■</span> left to gain)",
                          "efficiency", "speed-up"},
                         rows);
}

std::string unfinished(const Corpus& corpus) {
  Rows rows;
  for (const auto& sweep : sweep_status(corpus)) {
    for (const auto& row : sweep.rows) {
      if (row.state != SweepState::done)
        rows.push_back({escaped(row.name), escaped(row.device), name_of(row.state), escaped(row.note)});
    }
  }
  return table("Entries of sweeps that have no result", {"entry", "on", "state", "why"}, rows);
}

}  // namespace

bool is_report(const fs::path& file) {
  std::string start(1024, '\0');
  std::ifstream(file).read(start.data(), std::ssize(start));
  return start.find("<title>warpsmith report</title>") != std::string::npos;
}

std::size_t write_report(const Installation& installation, const Corpus& corpus, const fs::path& output) {
  if (fs::exists(output) && fs::equivalent(corpus.database().name(), output))
    fail({}, "the report would replace the corpus");
  std::string html = fmt::format(
      R"(<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">)"
      "<title>warpsmith report</title><style>\n{}</style></head><body><h1>warpsmith report</h1>\n",
      installed_file(installation.share() / "report.css"));

  const auto items = items_of(corpus);
  if (items.empty()) html += "<p>The corpus has no outcomes.</p>";
  for (auto first = items.begin(); first != items.end();) {
    const auto end = std::ranges::upper_bound(first, items.end(), first->group(), {}, &Item::group);
    html += overview({first, end});
    first = end;
  }
  html += unfinished(corpus);
  for (const auto& item : items) html += section_of(corpus, item.result, item.seen, item.anchor);
  write_output(output, html + "</body></html>\n");
  return items.size();
}

}  // namespace warpsmith
