// The corpus: every outcome, stored once, with all that is needed to reproduce it. docs/corpus.md has the
// format.
#pragma once

#include "base/outcome.hpp"
#include "base/setting.hpp"
#include "corpus/file.hpp"
#include "dsl/template.hpp"
#include "runtime/plan.hpp"

namespace warpsmith {

struct StoredTemplate {
  std::string name;
  std::string hash;
  SourceFile source;
  std::vector<SourceFile> includes;

  static StoredTemplate of(const Template& kernel);
  [[nodiscard]] Template parse(const Operator& op) const;
};

struct Record {
  std::string id;
  std::string setting;
  std::string template_name;
  std::string template_hash;
  Genes genes;
  Outcome outcome;
  /// UTC.
  std::string stored_at;
};

/// The same in every corpus.
std::string outcome_id(const std::string& setting_key, const std::string& template_hash, const Genes& genes);

struct SettingSummary {
  Setting setting;
  std::int64_t outcomes = 0;
  std::int64_t ok = 0;
};

class Corpus {
 public:
  using Access = CorpusFile::Access;

  Corpus(const fs::path& path, Access access) : file_(path, access), database_(file_.database()) {}

  void add(const Setting& setting);
  void add(const StoredTemplate& kernel);
  /// Committed before it returns. An outcome with the same id is replaced, and keeps its plan if none is
  /// given. But a wrong answer or a crash stays on record, and an inconclusive outcome is not stored at all.
  void store(const Record& record, const Plan* plan = nullptr);
  /// The same for many outcomes that have no evidence, within `atomically`.
  void store_times(std::size_t count, const std::function<Record(std::size_t)>& record_at);

  /// Commits all that `changes` stores, or none of it. Returns how many outcomes were new.
  std::int64_t atomically(const std::function<void()>& changes);
  /// Adds another corpus's outcomes, and returns how many were new. Where both have one, the same one is kept
  /// whichever is merged into which: a conclusive one, then a rejection before a pass, then the one with more
  /// evidence.
  std::int64_t merge(const fs::path& other);

  [[nodiscard]] std::int64_t count() const;
  /// Of one operator, or of all.
  [[nodiscard]] std::vector<SettingSummary> settings(const std::string& operator_name = "") const;
  /// The same without the counts, which take time in a large corpus.
  [[nodiscard]] std::vector<Setting> settings_of(const std::string& operator_name) const;
  [[nodiscard]] Setting setting(const std::string& key) const;
  [[nodiscard]] StoredTemplate stored_template(const std::string& hash) const;
  /// Fastest first, failures last.
  [[nodiscard]] std::vector<Record> records(const std::string& setting_key, std::int64_t most = -1) const;
  /// The same one at a time, and without their evidence.
  void for_each_time(const std::string& setting_key, const std::function<void(const Record&)>& visit) const;
  /// The fastest outcome of a setting that has one, preferring those that went through the whole battery.
  [[nodiscard]] Record leader(const std::string& setting_key) const;
  /// Those that went through the whole battery and took less than this, fastest first.
  [[nodiscard]] std::vector<Record> verified_within(const std::string& setting_key, double time_us) const;
  /// Fails unless exactly one outcome's id starts with `prefix`. `hint` is added to the error if none does.
  [[nodiscard]] Record record(const std::string& prefix, const std::string& hint = "") const;
  /// Up to two outcomes whose id starts with `prefix`.
  [[nodiscard]] std::vector<Record> matching(const std::string& prefix) const;
  /// A setting's outcome with these genes: in this version of the template, or among the fastest of any
  /// other.
  [[nodiscard]] std::optional<Record> counterpart(const std::string& setting_key, const Record& record) const;

  /// For the rest of this room.
  [[nodiscard]] const sql::Database& database() const { return database_; }

  [[nodiscard]] Record record_at(std::int64_t row) const;

 private:
  CorpusFile file_;
  const sql::Database& database_;
};

}  // namespace warpsmith
