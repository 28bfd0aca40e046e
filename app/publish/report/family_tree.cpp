#include "app/publish/report/family_tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "app/publish/report/html.hpp"
#include "corpus/journal.hpp"

namespace warpsmith {
namespace {

struct Expense {
  int replies = 0;
  std::int64_t tokens = 0;
  double cost = 0;

  void add(const StoredRewrite& reply) {
    ++replies;
    tokens += reply.input_tokens + reply.output_tokens;
    cost += reply.cost;
  }

  [[nodiscard]] std::string text() const {
    return fmt::format("{} {}, {} tokens, cost {:g}", replies, replies == 1 ? "reply" : "replies", tokens,
                       cost);
  }
};

class FamilyTree {
 public:
  FamilyTree(const Corpus& corpus, const Record& winner)
      : corpus_(corpus), winner_(winner.template_hash), bests_(Journal(corpus).bests(winner.setting)) {
    auto ancestry = Journal(corpus).lineage(winner_);
    for (auto& reply : std::views::reverse(ancestry)) {
      if (reply.setting != winner.setting) add(std::move(reply));
    }
    for (auto& reply : Journal(corpus).rewrites(winner.setting)) add(std::move(reply));
  }

  [[nodiscard]] std::string html() const {
    if (total_.replies == 0) return "";
    std::string roots;
    for (const auto& root : roots_) roots += fmt::format("<li>{}{}</li>", node(root), below(root));
    return fmt::format(
        R"(<h3>Family tree</h3><p class="dim">Each template with its fastest variant. In all: {}.</p>)"
        R"(<ul class="tree">{}</ul>)",
        total_.text(), roots);
  }

 private:
  struct Birth {
    StoredRewrite reply;
    /// With the rejected replies to the same request that came before it.
    Expense expense;
  };

  // A template is drawn once, where it first appears, so the journal cannot make a cycle.
  void add(StoredRewrite reply) {
    total_.add(reply);
    if (drawn_.insert(reply.parent).second) roots_.push_back(reply.parent);
    auto& unrewarded = unrewarded_[reply.parent];
    unrewarded[reply.move].add(reply);
    if (reply.child.empty() || !drawn_.insert(reply.child).second) return;
    const Expense expense = unrewarded.extract(reply.move).mapped();
    births_.push_back({std::move(reply), expense});
  }

  [[nodiscard]] std::string name(const std::string& hash) const {
    return escaped(corpus_.stored_template(hash).name);
  }

  [[nodiscard]] std::string node(const std::string& hash) const {
    const auto best = bests_.find(hash);
    return fmt::format(
        "<b{}>{}</b>{} {}", hash == winner_ ? R"( class="own")" : "", name(hash),
        hash == winner_ ? " (the winner)" : "",
        best == bests_.end()
            ? "not timed"
            : fmt::format("{}, error {:.2g}", format_time(best->second.time_us), best->second.error));
  }

  [[nodiscard]] std::string gain(const StoredRewrite& step) const {
    if (!bests_.contains(step.parent) || !bests_.contains(step.child)) return "";
    const double ratio = bests_.at(step.parent).time_us / bests_.at(step.child).time_us;
    return fmt::format(R"(: <b class="{}">{:.2f}x</b>)", name_of(ratio > 1 ? Tone::own : Tone::other), ratio);
  }

  [[nodiscard]] std::string below(const std::string& parent) const {
    std::string items;
    for (const auto& [step, expense] : births_) {
      if (step.parent != parent) continue;
      items += fmt::format(
          R"(<li>{}{}<br><span class="dim">{}{} by {}; {}{}</span>{}</li>)", node(step.child), gain(step),
          name_of(step.move), step.donor.empty() ? "" : " with " + name(step.donor), escaped(step.model),
          expense.text(), step.idea.empty() ? "" : ": <q>" + escaped(step.idea) + "</q>", below(step.child));
    }
    if (const auto rest = unrewarded_.find(parent); rest != unrewarded_.end()) {
      for (const auto& [move, expense] : rest->second)
        items += fmt::format(R"(<li class="dim">{}, rejected: {}</li>)", name_of(move), expense.text());
    }
    return items.empty() ? "" : "<ul>" + items + "</ul>";
  }

  const Corpus& corpus_;
  std::string winner_;
  std::map<std::string, TemplateBest> bests_;
  std::set<std::string> drawn_;
  std::vector<std::string> roots_;
  std::vector<Birth> births_;
  /// For each parent, the replies that no template has come of.
  std::map<std::string, std::map<Move, Expense>> unrewarded_;
  Expense total_;
};

}  // namespace

std::string family_tree(const Corpus& corpus, const Record& winner) {
  return FamilyTree(corpus, winner).html();
}

}  // namespace warpsmith
