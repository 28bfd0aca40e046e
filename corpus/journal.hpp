// What a corpus keeps beside its outcomes: each entry's closing result, a language model's rewrites, and how
// far each sweep has come.
#pragma once

#include "corpus/corpus.hpp"

namespace warpsmith {

struct StoredResult {
  std::string setting;
  std::string name;
  /// The id of the best outcome; empty if no variant works.
  std::string best;
  /// The entry's JSON, as `tune --json` prints it.
  std::string document;
  /// The best's machine code, and how it is launched.
  std::string image;
  Plan plan;
};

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

/// One entry of one sweep on one kind of card.
struct SweepRow {
  /// Identifies the sweep's file, its entries, and the task of a Slurm array.
  std::string sweep;
  std::int64_t position = 0;
  std::string device;
  std::string name;
  /// "waiting", "searching", "converged", "done" or "failed".
  std::string state;
  std::string note;
  /// Outcomes that the entry had when the sweep began, or -1 before that; and those that the sweep has added.
  std::int64_t inherited = -1;
  std::int64_t variants = 0;
  double best_us = 0;
  /// Of the whole sweep on these cards.
  double seconds = 0;
  double seconds_left = 0;
  /// "HOST PID" while the sweep runs, and the Unix time at which it last wrote.
  std::string process;
  double heartbeat = 0;
};

/// Each change is committed before it returns.
class Journal {
 public:
  explicit Journal(const Corpus& corpus) : corpus_(corpus) {}

  /// Replaces the result with the same setting and name.
  void store(const StoredResult& result) const;
  void store(const StoredRewrite& rewrite) const;
  void store(const SweepRow& row) const;

  /// Newest first.
  [[nodiscard]] std::vector<StoredResult> results() const;
  /// The best of the latest result in a setting; failing that, its fastest outcome.
  [[nodiscard]] Record best_of(const std::string& setting_key) const;
  /// Oldest first.
  [[nodiscard]] std::vector<StoredRewrite> rewrites(const std::string& setting_key) const;
  /// The rewrite that made a template, then the one that made its parent, and so on.
  [[nodiscard]] std::vector<StoredRewrite> lineage(const std::string& template_hash) const;
  [[nodiscard]] std::vector<SweepRow> sweep_rows() const;

 private:
  const Corpus& corpus_;
};

}  // namespace warpsmith
