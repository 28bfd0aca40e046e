#include "app/tuning/campaign/keeping.hpp"

#include <fmt/format.h>

#include "corpus/interchange.hpp"
#include "corpus/results.hpp"

namespace warpsmith {
namespace {

// Two runs with the same scope had the same variants to choose from, by the same rule.
std::string scope_of(const Entry& entry) {
  std::string scope = fmt::format("{}", entry.max_error.value_or(-1));
  for (const auto& kernel : entry.templates) scope = fingerprint({scope, kernel.hash()});
  for (const auto& [gene, values] : entry.narrowing.overrides) {
    for (const auto& value : values) scope = fingerprint({scope, gene.text, value.text});
  }
  for (const auto& constraint : entry.narrowing.constraints) scope = fingerprint({scope, constraint.text()});
  return scope;
}

// Empty unless a variant with this code went through the whole battery.
StoredCode code_of(const Campaign& campaign, const std::string& code_hash) {
  for (const auto& [variant, outcome] : campaign.ledger().outcomes()) {
    if (outcome.code_hash != code_hash || !outcome.checks.full) continue;
    Built built = campaign.build(variant);
    if (built.outcome.code_hash == code_hash)
      return {std::move(built.candidate.image), std::move(built.candidate.plan)};
  }
  return {};
}

}  // namespace

Workload workload_of(const Job& job) {
  if (!job.workload) return {};
  std::string id = job.name;
  for (const auto& entry : job.entries)
    id =
        fingerprint({id, entry.name, entry.op.hash(), describe(entry.shape), fmt::format("{}", entry.calls)});
  return {id, job.name};
}

void keep_result(const Corpus& corpus, const Campaign& campaign, const EntryResult& result) {
  const FrontPoint* winner = result.winner();
  store_result(corpus, result, scope_of(campaign.entry()),
               winner != nullptr ? code_of(campaign, winner->record.outcome.code_hash) : StoredCode{});
}

void keep_recording(const fs::path& path, const Campaign& campaign, const EntryResult& result) {
  RecordingLabel label;
  if (const FrontPoint* winner = result.winner()) label.noise = winner->noise;
  label.baselines = result.baselines;
  std::erase_if(label.baselines,
                [](const Baseline& each) { return each.kind == BaselineKind::default_variant; });
  std::vector<Record> records;
  for (const auto& [variant, outcome] : campaign.ledger().outcomes())
    records.push_back(campaign.ledger().record(variant));
  export_recording(path, result.setting, records, std::move(label));
}

}  // namespace warpsmith
