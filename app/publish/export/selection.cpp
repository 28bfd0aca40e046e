#include "app/publish/export/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "corpus/journal.hpp"
#include "corpus/range.hpp"
#include "engine/build.hpp"

namespace warpsmith {
namespace {

/// Of one setting, newest first.
using Results = std::vector<EntryResult>;

// Measured before replayed, then the newest.
std::vector<Results> results_by_setting(const Corpus& corpus) {
  std::vector<Results> settings;
  std::map<std::string, std::size_t> positions;
  for (auto& result : stored_results(corpus)) {
    const auto [position, added] = positions.emplace(result.setting.key(), settings.size());
    if (added) settings.emplace_back();
    settings[position->second].push_back(std::move(result));
  }
  std::ranges::stable_partition(settings,
                                [](const Results& results) { return results.front().setting.measured(); });
  return settings;
}

Operator operator_of(const Setting& setting) {
  return read_operator(make_source(setting.op.path, setting.op.text));
}

// The limit that tuning this entry would keep to.
double limit_for(const Entry& entry, const Results& results) {
  constexpr double none = std::numeric_limits<double>::max();
  if (entry.max_error) return *entry.max_error;
  double least = none;
  for (const auto& result : results) {
    for (const auto& point : result.front) least = std::min(least, point.record.outcome.error);
  }
  return std::max(least,
                  usual_max_error(results.front().baselines, entry.plain.rounding_error).value_or(none));
}

// Best first. Variants of the templates as they are now come before those of earlier versions.
std::vector<Record> winners_for(const Corpus& corpus, const Job& job, const Entry& entry,
                                const Results& results) {
  std::vector<Space> spaces;
  spaces.reserve(entry.templates.size());
  for (const auto& kernel : entry.templates)
    spaces.push_back(space_of(kernel, entry.shape, results.front().setting.target, entry.narrowing));
  const auto in_job = [&](const Record& record, bool current) {
    const auto kernel = std::ranges::find(entry.templates, record.template_name, &Template::name);
    // A language model's rewrites are not among a job's templates.
    if (kernel == entry.templates.end())
      return current && job.llm && !Journal(corpus).lineage(record.template_hash).empty();
    if ((kernel->hash() == record.template_hash) != current) return false;
    const Space& space = spaces[static_cast<std::size_t>(kernel - entry.templates.begin())];
    const Point point = space.closest(record.genes);
    return space.valid(point) && std::ranges::all_of(space.genes_at(point), [&](const auto& gene) {
             return !record.genes.contains(gene.first) || record.genes.at(gene.first) == gene.second;
           });
  };
  std::vector<Record> winners;
  for (const bool current : {true, false}) {
    std::ranges::move(ranked_winners(corpus, results, limit_for(entry, results),
                                     [&](const Record& record) { return in_job(record, current); }),
                      std::back_inserter(winners));
  }
  return winners;
}

class Selection {
 public:
  Selection(const Corpus& corpus, const Workers& workers) : corpus_(corpus), workers_(workers) {}

  std::vector<ExportedOperator> operators() && { return std::move(operators_); }

  /// The first version of an operator to be added stands for its name.
  [[nodiscard]] bool lacks(const Setting& setting) {
    const ExportedOperator* own = find(setting.operator_name);
    return own == nullptr ||
           (own->op.computes_the_same_as(operator_of(setting)) && served(setting) == nullptr);
  }

  void add_entry(const Job& job, const Entry& entry, const std::vector<Results>& settings) {
    if (const ExportedOperator* own = find(entry.op.name);
        own != nullptr && !own->op.computes_the_same_as(entry.op))
      fail(entry.where, fmt::format("the job has two different operators named {}; for other types or "
                                    "parameters, declare a member with a name of its own",
                                    entry.op.name));
    bool tuned = false;
    std::set<std::string> cards;
    for (const auto& results : settings) {
      const Setting& setting = results.front().setting;
      if (setting.operator_name != entry.op.name || setting.shape != entry.shape ||
          cards.contains(setting.device))
        continue;
      // An operator may have gained inputs to be checked on. Its results are still good, unless its tolerance
      // is tighter.
      const Operator then = operator_of(setting);
      if (!then.computes_the_same_as(entry.op) || then.tolerance > entry.op.tolerance) continue;
      tuned = true;
      if (add_first(setting, winners_for(corpus_, job, entry, results))) cards.insert(setting.device);
    }
    if (!cards.empty()) return;
    fail(entry.where,
         fmt::format("the corpus has no result for {} at {}{}; let 'warpsmith tune' finish first", entry.name,
                     describe(entry.shape), tuned ? " that is verified and within this job's limits" : ""));
  }

  /// Tells the variants within the range of an entry that was added which values they serve, card by card.
  void divide(const Entry& entry, const DimRange& range) {
    const auto value_of = [&](const ExportedVariant* variant) {
      return variant->setting.shape.at(range.dim);
    };
    std::map<std::string, std::vector<ExportedVariant*>> cards;
    for (auto& variant : find(entry.op.name)->variants) {
      Shape shape = entry.shape;
      const std::int64_t value = shape[range.dim] = value_of(&variant);
      if (shape == variant.setting.shape && value >= range.from && value <= range.to)
        cards[variant.setting.device].push_back(&variant);
    }
    for (auto& [card, variants] : cards) {
      std::ranges::sort(variants, {}, value_of);
      std::vector<Landmark> landmarks;
      for (const auto* variant : variants) landmarks.push_back({&variant->setting, &variant->record});
      for (const auto& [from, to, landmark] : divide_range(corpus_, entry.op, range.dim, landmarks))
        variants[landmark]->serves.push_back({range.dim, from, to});
    }
  }

  /// Adds the first of these whose verified machine code can be had. Returns whether there was one.
  bool add_first(const Setting& setting, const std::vector<Record>& winners) {
    const Operator op = operator_of(setting);
    for (const auto& record : winners) {
      const Template kernel = corpus_.stored_template(record.template_hash).parse(op);
      auto code = stored_code(corpus_, record);
      if (!code) code = rebuilt(setting, op, kernel, record);
      if (!code) continue;
      add(op, {setting, record, std::move(*code),
               render(op, kernel, record.genes, setting.shape, setting.target).source,
               depends_on_sms(op, kernel, record.genes, setting.shape, setting.target)});
      return true;
    }
    return false;
  }

 private:
  ExportedOperator* find(const std::string& name) {
    const auto found =
        std::ranges::find(operators_, name, [](const ExportedOperator& each) { return each.op.name; });
    return found == operators_.end() ? nullptr : &*found;
  }

  ExportedVariant* served(const Setting& setting) {
    ExportedOperator* own = find(setting.operator_name);
    if (own == nullptr) return nullptr;
    const auto found = std::ranges::find_if(own->variants, [&](const ExportedVariant& each) {
      return each.setting.shape == setting.shape && each.setting.device == setting.device;
    });
    return found == own->variants.end() ? nullptr : &*found;
  }

  void add(const Operator& op, ExportedVariant variant) {
    // Two entries with one shape share a kernel, which has to be accurate enough for both.
    if (ExportedVariant* other = served(variant.setting)) {
      if (variant.record.outcome.error < other->record.outcome.error) *other = std::move(variant);
      return;
    }
    ExportedOperator* own = find(op.name);
    (own != nullptr ? *own : operators_.emplace_back(ExportedOperator{op}))
        .variants.push_back(std::move(variant));
  }

  // Nothing unless it is the very code that was verified, which another compiler's may not be.
  [[nodiscard]] std::optional<StoredCode> rebuilt(const Setting& setting, const Operator& op,
                                                  const Template& kernel, const Record& record) const {
    CompilerPool compilers(workers_, setting.options);
    Built built = build_variant(compilers, op, kernel, record.genes, setting.shape, setting.target);
    if (built.outcome.inconclusive) throw MachineError(built.outcome.reason);
    if (!built.outcome.ok() || built.outcome.code_hash != record.outcome.code_hash) return std::nullopt;
    return StoredCode{std::move(built.candidate.image), std::move(built.candidate.plan)};
  }

  const Corpus& corpus_;
  const Workers& workers_;
  std::vector<ExportedOperator> operators_;
};

}  // namespace

std::vector<ExportedOperator> select_variants(const Corpus& corpus, const std::vector<Job>& jobs,
                                              const Workers& workers) {
  const auto settings = results_by_setting(corpus);
  Selection selection(corpus, workers);
  for (const auto& job : jobs) {
    for (const auto& entry : job.entries) selection.add_entry(job, entry, settings);
  }
  for (const auto& job : jobs) {
    for (const auto& entry : job.entries) {
      if (entry.range && entry.shape.at(entry.range->dim) == entry.range->from)
        selection.divide(entry, *entry.range);
    }
  }
  if (!jobs.empty()) return std::move(selection).operators();
  for (const auto& results : settings) {
    if (selection.lacks(results.front().setting))
      selection.add_first(results.front().setting, ranked_winners(corpus, results));
  }
  auto operators = std::move(selection).operators();
  if (operators.empty()) fail({}, "the corpus has no result to export; let 'warpsmith tune' finish first");
  return operators;
}

}  // namespace warpsmith
