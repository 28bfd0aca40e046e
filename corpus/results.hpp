// The results of closed runs, as a corpus keeps them, and which variant they show to be a setting's best.
#pragma once

#include "corpus/result.hpp"

namespace warpsmith {

/// A variant's machine code, and how it is launched.
struct StoredCode {
  std::string image;
  Plan plan;
};

/// Replaces the result of the same entry, workload and `scope`, which stands for the templates, values and
/// limits that its job allowed. `best` is empty if the best could not be verified.
void store_result(const Corpus& corpus, const EntryResult& result, const std::string& scope,
                  const StoredCode& best);

/// Of one setting, or of all. Newest first. A variant that has since been rejected is left off its front.
std::vector<EntryResult> stored_results(const Corpus& corpus, const std::string& setting_key = "");

/// If the outcome is the best of some result.
std::optional<StoredCode> stored_code(const Corpus& corpus, const Record& record);

using Allows = std::function<bool(const Record&)>;

/// The verified variants of a setting that are allowed and within `max_error`, best first. `results` are the
/// setting's. A time from a search may be a lucky one, so a variant that was in no final timing must lead by
/// 5%.
std::vector<Record> ranked_winners(const Corpus& corpus, const std::vector<EntryResult>& results,
                                   double max_error, const Allows& allows);

/// The same within what the newest result allowed: its limit on the error, and each template's latest
/// version.
std::vector<Record> ranked_winners(const Corpus& corpus, const std::vector<EntryResult>& results);

/// The first of those. Failing that, the newest result's best, or the setting's fastest outcome.
Record best_of(const Corpus& corpus, const std::string& setting_key);

}  // namespace warpsmith
