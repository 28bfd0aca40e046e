#include "app/publish/outcomes.hpp"

#include <fmt/format.h>

#include "app/publish/leaders.hpp"
#include "corpus/interchange.hpp"

namespace warpsmith {
namespace {

std::int64_t export_template(const Corpus& corpus, const std::string& what, const fs::path& output) {
  const auto leaders = show_corpus(corpus, what).leaders;
  if (leaders.size() != 1)
    fail({}, fmt::format("there are {} winners; name the one that you want by its id", leaders.size()));
  write_output(output, corpus.stored_template(leaders.front().best.template_hash).source.text);
  return 1;
}

}  // namespace

std::int64_t export_outcomes(const Corpus& corpus, const std::string& what, const fs::path& output) {
  const std::string name = lowercase(output.filename().string());
  const bool table = name.ends_with(".csv");
  if (name.ends_with(".kern")) return export_template(corpus, what, output);
  if (!table && !name.ends_with(".json") && !name.ends_with(".csv.gz")) {
    fail({},
         fmt::format("{} must end in .json (T4), .csv (a table), .csv.gz (a recording) or .kern (a template)",
                     output.string()));
  }
  auto summaries = corpus.settings(what);
  if (summaries.empty() && !what.empty()) {
    const std::string key = corpus.record(what, ", and no operator of that name").setting;
    summaries = corpus.settings(corpus.setting(key).operator_name);
    std::erase_if(summaries, [&](const SettingSummary& summary) { return summary.setting.key() != key; });
  }
  std::int64_t written = 0;
  std::vector<Setting> settings;
  for (const auto& summary : summaries) {
    settings.push_back(summary.setting);
    written += summary.outcomes;
  }
  if (table) {
    export_csv(output, corpus, settings);
    return written;
  }
  if (settings.size() != 1) {
    fail({}, fmt::format("this format holds one operator at one shape on one device, and there are {}; "
                         "name an operator, or the id of any outcome of the one that you want",
                         settings.size()));
  }
  if (name.ends_with(".json")) return export_t4(output, corpus, settings.front());
  export_recording(output, settings.front(), corpus.records(settings.front().key()));
  return written;
}

}  // namespace warpsmith
