// A language model's rewrites, as a corpus keeps them: each prompt and reply, and what became of it.
#pragma once

#include "corpus/corpus.hpp"
#include "corpus/move.hpp"

namespace warpsmith {

struct StoredRewrite {
  std::string setting;
  /// The hashes of the template that the model was shown, and of the one that it wrote if that was accepted.
  std::string parent;
  std::string child;
  std::string model;
  std::string prompt;
  std::string reply;
  /// Empty if it was accepted.
  std::string rejection;
  std::int64_t input_tokens = 0;
  std::int64_t output_tokens = 0;
  double cost = 0;
  Move move = Move::rewrite;
  /// The hash of the second template that a crossing or a port was shown.
  std::string donor;
  /// The model's own line on what it changed.
  std::string idea;
};

/// Of a template's fastest variant.
struct TemplateBest {
  double time_us = 0;
  double error = 0;
};

/// Each change is committed before it returns.
class Journal {
 public:
  explicit Journal(const Corpus& corpus) : corpus_(corpus) {}

  void store(const StoredRewrite& rewrite) const;

  /// Oldest first.
  [[nodiscard]] std::vector<StoredRewrite> rewrites(const std::string& setting_key) const;
  /// The rewrite that made a template, then the one that made its parent, and so on.
  [[nodiscard]] std::vector<StoredRewrite> lineage(const std::string& template_hash) const;
  /// By hash, for each template that has a time in the setting.
  [[nodiscard]] std::map<std::string, TemplateBest> bests(const std::string& setting_key) const;

 private:
  const Corpus& corpus_;
};

}  // namespace warpsmith
