#include "corpus/journal.hpp"

#include <fmt/format.h>

#include "dsl/json.hpp"

namespace warpsmith {
namespace {

std::vector<StoredRewrite> rewrites_where(const Corpus& corpus, const char* column,
                                          const std::string& value) {
  std::vector<StoredRewrite> found;
  if (corpus.blank()) return found;
  auto row = corpus.database().query(
      fmt::format(
          "SELECT setting, parent, child, model, prompt, reply, rejection, input_tokens, output_tokens, cost "
          "FROM rewrites WHERE {} = ? ORDER BY stored_at, rowid",
          column),
      value);
  while (row.step()) {
    found.push_back({row.text(), row.text(), row.text(), row.text(), row.text(), row.text(), row.text(),
                     row.integer(), row.integer(), row.real()});
  }
  return found;
}

}  // namespace

void Journal::store(const StoredResult& result) const {
  corpus_.database()
      .query("REPLACE INTO results (id, setting, name, best, document, image, plan) VALUES (?,?,?,?,?,?,?)",
             fingerprint({result.setting, result.name}), result.setting, result.name, result.best,
             result.document, sql::Blob{result.image}, Json(result.plan).dump())
      .step();
}

void Journal::store(const StoredRewrite& rewrite) const {
  corpus_.database()
      .query(
          "INSERT INTO rewrites (id, setting, parent, child, model, prompt, reply, rejection, input_tokens, "
          "output_tokens, "
          "cost) VALUES (lower(hex(randomblob(8))),?,?,?,?,?,?,?,?,?,?)",
          rewrite.setting, rewrite.parent, rewrite.child, rewrite.model, rewrite.prompt, rewrite.reply,
          rewrite.rejection, rewrite.input_tokens, rewrite.output_tokens, rewrite.cost)
      .step();
}

void Journal::store(const SweepRow& row) const {
  corpus_.database()
      .query("REPLACE INTO sweeps VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
             fingerprint({row.sweep, std::to_string(row.position), row.device}), row.sweep, row.position,
             row.device, row.name, row.state, row.note, row.inherited, row.variants, row.best_us, row.seconds,
             row.seconds_left, row.process, row.heartbeat)
      .step();
}

std::vector<StoredResult> Journal::results() const {
  std::vector<StoredResult> found;
  if (corpus_.blank()) return found;
  auto row = corpus_.database().query(
      "SELECT setting, name, best, document, image, plan FROM results ORDER BY stored_at DESC, id");
  try {
    while (row.step())
      found.push_back(
          {row.text(), row.text(), row.text(), row.text(), row.text(), Json::parse(row.text()).get<Plan>()});
  } catch (const Json::exception& error) {
    fail({}, fmt::format("the corpus holds a damaged result: {}", error.what()));
  }
  return found;
}

Record Journal::best_of(const std::string& setting_key) const {
  auto row = corpus_.database().query(
      "SELECT best FROM results WHERE setting = ? ORDER BY stored_at DESC LIMIT 1", setting_key);
  auto found = row.step() ? corpus_.matching(row.text()) : std::vector<Record>{};
  return found.empty() || !found.front().outcome.ok() ? corpus_.leader(setting_key)
                                                      : std::move(found.front());
}

std::vector<StoredRewrite> Journal::rewrites(const std::string& setting_key) const {
  return rewrites_where(corpus_, "setting", setting_key);
}

std::vector<StoredRewrite> Journal::lineage(const std::string& template_hash) const {
  constexpr std::size_t longest = 100;
  std::vector<StoredRewrite> line;
  while (line.size() < longest) {
    auto made = rewrites_where(corpus_, "child", line.empty() ? template_hash : line.back().parent);
    if (made.empty()) break;
    line.push_back(std::move(made.front()));
  }
  return line;
}

std::vector<SweepRow> Journal::sweep_rows() const {
  std::vector<SweepRow> found;
  if (corpus_.blank()) return found;
  auto row = corpus_.database().query(
      "SELECT sweep, position, device, name, state, note, inherited, variants, best_us, seconds, "
      "seconds_left, process, "
      "heartbeat FROM sweeps ORDER BY sweep, device, position");
  while (row.step()) {
    found.push_back({row.text(), row.integer(), row.text(), row.text(), row.text(), row.text(), row.integer(),
                     row.integer(), row.real(), row.real(), row.real(), row.text(), row.real()});
  }
  return found;
}

}  // namespace warpsmith
