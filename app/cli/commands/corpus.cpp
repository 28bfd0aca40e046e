// warpsmith corpus list and show
#include <fmt/format.h>

#include "app/cli/command.hpp"
#include "app/cli/text.hpp"
#include "app/publish/json.hpp"
#include "app/publish/leaders.hpp"

namespace warpsmith {
namespace {

const Registered<> corpus_commands("corpus", "Look into the store of outcomes");

class CorpusListCommand final : public Command {
 public:
  Answer run(Console& console) override {
    std::vector<SettingSummary> summaries;
    if (fs::exists(console.corpus)) summaries = Corpus(console.corpus, Corpus::Access::read).settings();

    std::int64_t total = 0;
    Json settings = Json::array();
    Rows rows{{"operator", "shape", "device", "compiler", "outcomes", "ok"}};
    for (const auto& [setting, outcomes, ok] : summaries) {
      total += outcomes;
      settings.emplace_back(setting_json(setting)).update({{"outcomes", outcomes}, {"ok", ok}});
      rows.push_back({setting.operator_name, describe(setting.shape), setting.card(), setting.compiler,
                      std::to_string(outcomes), std::to_string(ok)});
    }
    return {{{"outcomes", total}, {"settings", settings}},
            fmt::format("{}{} outcomes\n", summaries.empty() ? "" : format_table(rows), total)};
  }
};

const Registered<CorpusListCommand> corpus_list_command("corpus list",
                                                        "Count the outcomes by operator, shape and device");

Json as_json(const CorpusView& report) {
  return {{"results", each(report.leaders, [](const Leader& leader) {
             Json json = best_json(leader.best, leader.setting);
             json["lineage"] = leader.lineage;
             json["other_winners"] = each(leader.visitors, [&](const Leader::Visitor& visitor) {
               return Json{{"device", visitor.device},
                           {"here", visitor.here ? record_json(*visitor.here, leader.setting) : Json()}};
             });
             return json;
           })}};
}

std::string as_text(const CorpusView& report) {
  std::string text;
  for (const auto& [setting, best, visitors, lineage] : report.leaders) {
    const Outcome& outcome = best.outcome;
    text += fmt::format("{} at {} on {}\n", setting.operator_name, describe(setting.shape), setting.card());
    text += format_paragraph(report.one_outcome ? "Variant" : "Best",
                             fmt::format("{} [{}]", variant_name(best), best.id));
    text += format_paragraph(
        "Result",
        result_of(outcome) +
            (outcome.ok() ? fmt::format(", efficiency {}, error {:.2g}",
                                        efficiency(setting, outcome.time_us, outcome.error), outcome.error)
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
                                                  format_percent(outcome.time_us / here->outcome.time_us))
                                    : "";
      text += format_paragraph(
          "Elsewhere",
          fmt::format("the winner on {} {}", device,
                      here ? "gets " + result_of(here->outcome) + " here" + share : "was never tried here"));
    }
  }
  return text.empty() ? "The corpus has no variant that works.\n" : text;
}

class CorpusShowCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("what", "TEXT", "An operator, or an outcome's id", what_);
  }

  Answer run(Console& console) override {
    const CorpusView report = show_corpus(Corpus(console.corpus, Corpus::Access::read), what_);
    return {as_json(report), as_text(report)};
  }

 private:
  std::string what_;
};

const Registered<CorpusShowCommand> corpus_show_command("corpus show",
                                                        "Show the best variants, and compare GPUs");

}  // namespace
}  // namespace warpsmith
