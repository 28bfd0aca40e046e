// The best outcomes of a corpus, and how each card's winner does on the others.
#pragma once

#include "corpus/corpus.hpp"

namespace warpsmith {

/// A setting's best outcome, and how the winners on other GPUs do in it.
struct Leader {
  Setting setting;
  Record best;
  struct Visitor {
    std::string device;
    /// Empty if that variant was never tried here.
    std::optional<Record> here;
  };
  std::vector<Visitor> visitors;
  /// If a language model wrote the template: a line for each rewrite, the latest first.
  std::vector<std::string> lineage;
};

struct CorpusView {
  std::vector<Leader> leaders;
  /// Whether an outcome was asked for by its id; it is then the only leader, whatever its status.
  bool one_outcome = false;
};
/// `what` is an operator's name, an outcome's id, or empty for all.
CorpusView show_corpus(const Corpus& corpus, const std::string& what);

}  // namespace warpsmith
