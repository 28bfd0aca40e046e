// One rewrite of a template: the prompt, the reply, the judge's answer, and a bounded number of repairs.
#pragma once

#include "app/tuning/llm/provider.hpp"
#include "corpus/journal.hpp"
#include "dsl/library.hpp"

namespace warpsmith {

/// All that the model is told.
struct Brief {
  Operator op;
  Setting setting;
  Template parent;
  Genes genes;
  Outcome outcome;
  /// A line for each earlier rewrite.
  std::vector<std::string> history;
  /// For the new template.
  std::string name;
};

struct Rewrite {
  /// Set if one of the replies was accepted.
  std::optional<Template> accepted;
  std::vector<StoredRewrite> exchanges;
  /// How many of the replies got that far.
  int parsed = 0;
  int compiled = 0;
  /// Why the provider can be asked no more, if it cannot.
  std::string outage;
  bool outage_may_pass = false;
};

/// What became of a template's default variant.
using RewriteJudge = std::function<Outcome(const Template& kernel, const Genes& genes)>;

/// Names what a rewrite is about, in a way that lasts from run to run.
std::string topic_of(const Setting& setting, const Template& parent);
std::string prompt_for(const Library& library, const Brief& brief);
Rewrite request_rewrite(Provider& provider, const Library& library, const Brief& brief,
                        const RewriteJudge& judge);

}  // namespace warpsmith
