// A language model's rewrites, as a corpus keeps them: each prompt and reply, and what became of it.
#pragma once

#include "corpus/corpus.hpp"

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

 private:
  const Corpus& corpus_;
};

}  // namespace warpsmith
