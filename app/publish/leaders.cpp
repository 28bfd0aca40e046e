#include "app/publish/leaders.hpp"

#include <fmt/format.h>

#include "corpus/journal.hpp"
#include "corpus/results.hpp"

namespace warpsmith {
namespace {

Leader leader_of(const Corpus& corpus, const Setting& setting, const Record& record) {
  Leader leader{setting, record};
  for (const auto& step : Journal(corpus).lineage(record.template_hash)) {
    leader.lineage.push_back(fmt::format("{} was written by {} from {}, for {} tokens and a cost of {:g}",
                                         corpus.stored_template(step.child).name, step.model,
                                         corpus.stored_template(step.parent).name,
                                         step.input_tokens + step.output_tokens, step.cost));
  }
  return leader;
}

}  // namespace

CorpusView show_corpus(const Corpus& corpus, const std::string& what) {
  const auto settings = corpus.settings_of(what);
  if (settings.empty() && !what.empty()) {
    const Record record = corpus.record(what, ", and no operator of that name");
    return {{leader_of(corpus, corpus.setting(record.setting), record)}, true};
  }
  CorpusView view;
  for (const auto& setting : settings) {
    if (const Record best = best_of(corpus, setting.key()); best.outcome.ok())
      view.leaders.push_back(leader_of(corpus, setting, best));
  }
  for (auto& host : view.leaders) {
    for (const auto& guest : view.leaders) {
      const Setting& a = host.setting;
      const Setting& b = guest.setting;
      if (a.operator_name != b.operator_name || a.op.text != b.op.text || a.shape != b.shape ||
          a.source != b.source || a.device == b.device)
        continue;
      host.visitors.push_back({b.device, corpus.counterpart(host.best.setting, guest.best)});
    }
  }
  return view;
}

}  // namespace warpsmith
