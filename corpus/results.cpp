#include "corpus/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "corpus/json.hpp"

namespace warpsmith {
namespace {

constexpr const char* result_columns =
    "setting, name, workload, workload_name, best, calls, max_error, space, space_exact, budget_share, "
    "front, "
    "baselines, account";

void read_front(const Corpus& corpus, const Json& front, const std::string& best, EntryResult& result) {
  for (const auto& stored : front) {
    Record record = corpus.record(stored.at("id").get<std::string>());
    if (!record.outcome.ok()) {
      result.notes.push_back(fmt::format("{} {} was on the front, and has since been rejected: {}",
                                         record.template_name, describe(record.genes),
                                         record.outcome.reason));
      continue;
    }
    if (record.id == best) result.best = result.front.size();
    const auto time_us = stored.at("time_us").get<double>();
    const double efficiency = result.setting.efficiency(time_us, record.outcome.error);
    result.front.push_back({.record = std::move(record),
                            .time_us = time_us,
                            .efficiency = efficiency,
                            .rounds = stored.at("rounds").get<int>(),
                            .baseline = unless_null<Baseline>(stored.at("baseline")),
                            .speedup = unless_null<Ratio>(stored.at("speedup")).value_or(Ratio{})});
  }
}

EntryResult read_result(const Corpus& corpus, sql::Statement& row) {
  const bool unlimited = row.integer() != 0;
  EntryResult result;
  result.setting = corpus.setting(row.text());
  result.name = row.text();
  result.workload = {row.text(), row.text()};
  const std::string best = row.text();
  result.calls = row.real();
  if (const double limit = row.real(); !unlimited) result.max_error = limit;
  result.space = {row.real(), row.integer() != 0};
  result.budget_share = row.real();
  const Json front = Json::parse(row.text());
  Json::parse(row.text()).get_to(result.baselines);
  result.lower_floor_to_baselines();

  const Json account = Json::parse(row.text());
  result.verdict = unless_null<Verdict>(account.at("verdict")).value_or(Verdict{});
  result.copy_fraction = unless_null<Ratio>(account.at("copy_fraction"));
  account.at("failures").get_to(result.failures);
  account.at("transfer").get_to(result.transfer);
  account.at("notes").get_to(result.notes);
  result.waypoints = account.value("waypoints", std::vector<Waypoint>{});
  read_front(corpus, front, best, result);
  return result;
}

}  // namespace

void store_result(const Corpus& corpus, const EntryResult& result, const std::string& scope,
                  const StoredCode& best) {
  Json front = Json::array();
  for (const auto& point : result.front) {
    front.push_back({{"id", point.record.id},
                     {"time_us", point.time_us},
                     {"rounds", point.rounds},
                     {"baseline", or_null(point.baseline)},
                     {"speedup", point.speedup}});
  }
  const Json account{{"verdict", result.verdict},   {"copy_fraction", or_null(result.copy_fraction)},
                     {"failures", result.failures}, {"transfer", result.transfer},
                     {"notes", result.notes},       {"waypoints", result.waypoints}};
  const std::string key = result.setting.key();
  corpus.database()
      .query(fmt::format("REPLACE INTO results (id, image, plan, {}) VALUES (?,?,?,?,?,?,?,?,?,nullif(?, "
                         "-1),?,?,?,?,?,?)",
                         result_columns),
             fingerprint({key, result.name, result.workload.id, scope}), sql::Blob{best.image},
             dumped(best.plan), key, result.name, result.workload.id, result.workload.name,
             result.best ? result.winner()->record.id : "", result.calls, result.max_error.value_or(-1),
             result.space.valid, result.space.exact ? 1 : 0, result.budget_share, dumped(front),
             dumped(result.baselines), dumped(account))
      .step();
}

std::vector<EntryResult> stored_results(const Corpus& corpus, const std::string& setting_key) {
  std::vector<EntryResult> found;
  auto row = corpus.database().query(
      fmt::format("SELECT max_error IS NULL, {} FROM results WHERE {} ORDER BY stored_at DESC, rowid DESC",
                  result_columns, setting_key.empty() ? "? = ''" : "setting = ?"),
      setting_key);
  try {
    while (row.step()) found.push_back(read_result(corpus, row));
  } catch (const Json::exception& error) {
    corpus.database().refuse(fmt::format("it holds a damaged result: {}", error.what()));
  }
  return found;
}

std::optional<StoredCode> stored_code(const Corpus& corpus, const Record& record) {
  auto row = corpus.database().query(
      "SELECT image, plan FROM results WHERE setting = ? AND best = ? AND length(image) > 0", record.setting,
      record.id);
  if (!row.step()) return std::nullopt;
  try {
    return StoredCode{row.text(), Json::parse(row.text()).get<Plan>()};
  } catch (const Json::exception& error) {
    corpus.database().refuse(fmt::format("it holds a damaged plan: {}", error.what()));
  }
}

std::vector<Record> ranked_winners(const Corpus& corpus, const std::vector<EntryResult>& results,
                                   double max_error, const Allows& allows) {
  constexpr double luck = 1.05;
  std::multimap<double, Record> ranked;
  std::set<std::string> seen;
  const auto add = [&](const Record& record, double handicap) {
    const Outcome& outcome = record.outcome;
    if (outcome.checks.full && outcome.error <= max_error && seen.insert(record.id).second && allows(record))
      ranked.emplace(outcome.time_us * handicap, record);
  };
  for (const auto& result : results) {
    for (const auto& point : result.front) add(point.record, 1);
  }
  if (!results.empty()) {
    const double to_beat = ranked.empty() ? std::numeric_limits<double>::max() : ranked.begin()->first / luck;
    for (const auto& record : corpus.verified_within(results.front().setting.key(), to_beat))
      add(record, luck);
  }
  std::vector<Record> records;
  records.reserve(ranked.size());
  for (auto& [time, record] : ranked) records.push_back(std::move(record));
  return records;
}

std::vector<Record> ranked_winners(const Corpus& corpus, const std::vector<EntryResult>& results) {
  const auto newest =
      std::ranges::find_if(results, [](const EntryResult& result) { return result.best.has_value(); });
  if (newest == results.end()) return {};
  std::map<std::string, std::string> latest;
  for (const auto& result : results) {
    for (const auto& point : result.front)
      latest.emplace(point.record.template_name, point.record.template_hash);
  }
  const double limit = std::max(newest->max_error.value_or(std::numeric_limits<double>::max()),
                                newest->winner()->record.outcome.error);
  return ranked_winners(corpus, results, limit, [&](const Record& record) {
    const auto version = latest.find(record.template_name);
    return version == latest.end() || version->second == record.template_hash;
  });
}

Record best_of(const Corpus& corpus, const std::string& setting_key) {
  const auto results = stored_results(corpus, setting_key);
  if (auto ranked = ranked_winners(corpus, results); !ranked.empty()) return std::move(ranked.front());
  return !results.empty() && results.front().best ? results.front().winner()->record
                                                  : corpus.leader(setting_key);
}

}  // namespace warpsmith
