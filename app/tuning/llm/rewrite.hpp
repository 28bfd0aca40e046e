// One request for a new template: the prompt, the reply, the judge's answer, and a bounded number of repairs.
#pragma once

#include "app/tuning/llm/likeness.hpp"
#include "app/tuning/llm/prompt.hpp"
#include "app/tuning/llm/provider.hpp"
#include "corpus/journal.hpp"

namespace warpsmith {

struct Rewrite {
  /// Set if the last of the replies was accepted.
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

/// Names a request in a way that lasts from run to run, and from one card to another of its generation.
/// `parent` and `donor` are essences. A topic with a donor starts with the same one without.
std::string topic_of(const Setting& setting, const std::string& parent, Move move,
                     const std::string& donor = "");

/// A near-copy of one of the `originals` is rejected before it is compiled. An accepted reply joins them.
Rewrite request_rewrite(Provider& provider, const Library& library, const Brief& brief, Originals& originals,
                        const RewriteJudge& judge);

}  // namespace warpsmith
