#include "corpus/journal.hpp"

#include <fmt/format.h>

namespace warpsmith {
namespace {

std::vector<StoredRewrite> rewrites_where(const Corpus& corpus, const char* column,
                                          const std::string& value) {
  std::vector<StoredRewrite> found;

  auto row = corpus.database().query(
      fmt::format("SELECT setting, parent, child, model, prompt, reply, rejection, input_tokens, "
                  "output_tokens, cost, "
                  "move, donor, idea FROM rewrites WHERE {} = ? ORDER BY stored_at, rowid",
                  column),
      value);
  while (row.step()) {
    found.push_back({row.text(), row.text(), row.text(), row.text(), row.text(), row.text(), row.text(),
                     row.integer(), row.integer(), row.real(),
                     enum_named<Move>(row.text()).value_or(Move::rewrite), row.text(), row.text()});
  }
  return found;
}

}  // namespace

void Journal::store(const StoredRewrite& rewrite) const {
  corpus_.database()
      .query(
          "INSERT INTO rewrites (id, setting, parent, child, model, prompt, reply, rejection, input_tokens, "
          "output_tokens, cost, move, donor, idea) VALUES "
          "(lower(hex(randomblob(8))),?,?,?,?,?,?,?,?,?,?,?,?,?)",
          rewrite.setting, rewrite.parent, rewrite.child, rewrite.model, rewrite.prompt, rewrite.reply,
          rewrite.rejection, rewrite.input_tokens, rewrite.output_tokens, rewrite.cost, name_of(rewrite.move),
          rewrite.donor, rewrite.idea)
      .step();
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

std::map<std::string, TemplateBest> Journal::bests(const std::string& setting_key) const {
  std::map<std::string, TemplateBest> found;
  // SQLite takes a bare column from the row that has the minimum.
  auto row = corpus_.database().query(
      "SELECT template, min(time_us), error FROM outcomes WHERE setting = ? AND time_us > 0 AND status = "
      "'ok' "
      "GROUP BY template",
      setting_key);
  while (row.step()) {
    TemplateBest& best = found[row.text()];
    best = {row.real(), row.real()};
  }
  return found;
}

}  // namespace warpsmith
