#include "dsl/walk.hpp"

#include <algorithm>

namespace warpsmith {

Space::Walk::Walk(const Space& space)
    : space_(space), point_(space.genes_.size()), numbers_(point_.size()), ranges_(point_.size()) {
  for (std::size_t gene = 0; gene < point_.size(); ++gene) open(gene);
  for (const auto& genes : space.genes_of_constraint_) open_genes_.push_back(genes.size());
}

std::optional<Point> Space::Walk::run(const std::vector<std::size_t>& order, const Values& values,
                                      const Visit& visit) {
  const auto all = indices<std::size_t>(open_genes_.size());
  return possible(all) && descend(order, values, visit) ? std::optional(point_) : std::nullopt;
}

std::optional<Point> Space::Walk::find(std::vector<std::size_t> order, const Values& values,
                                       std::size_t steps) {
  steps_ = steps;
  plan_sifting(order);
  return run(order, values, [](const Point&) { return true; });
}

double Space::Walk::count(const std::vector<std::size_t>& order, std::size_t steps) {
  steps_ = steps;
  double found = 0;
  run(
      order, [&](std::size_t gene, const Point&) { return space_.ascending_[gene]; },
      [&](const Point&) {
        ++found;
        return false;
      });
  return found;
}

double Space::Walk::probe(std::vector<std::size_t> order, Rng& rng, std::size_t& steps) {
  constexpr std::size_t enough = 16;
  plan_sifting(order);
  double estimate = 1;
  for (const auto gene : std::span(order).first(order.size() - sifted_genes_)) {
    close(gene);
    // Values are tried in a random order, until enough are possible to tell their share.
    auto values = space_.ascending_[gene];
    std::size_t tried = 0;
    std::size_t good = 0;
    for (; tried < values.size() && good < enough; ++tried) {
      std::swap(values[tried], values[tried + rng.below(values.size() - tried)]);
      if (assign(gene, values[tried])) std::swap(values[good++], values[tried]);
    }
    steps += tried;
    if (good == 0) return 0;
    estimate *= good < enough
                    ? static_cast<double>(good)
                    : static_cast<double>(values.size() * (enough - 1)) / static_cast<double>(tried - 1);
    assign(gene, values.front());
  }
  double ends = 0;
  descend(
      std::span(order).last(sifted_genes_),
      [&](std::size_t gene, const Point&) { return space_.ascending_[gene]; },
      [&](const Point&) {
        ++ends;
        return false;
      });
  steps += SIZE_MAX - steps_;
  return estimate * ends;
}

void Space::Walk::open(std::size_t gene) {
  const auto& values = space_.genes_[gene].values;
  const auto& order = space_.ascending_[gene];
  ranges_[gene] = {static_cast<double>(values[order.front()].number),
                   static_cast<double>(values[order.back()].number)};
}

void Space::Walk::close(std::size_t gene) {
  for (const auto constraint : space_.constraints_of_gene_[gene]) --open_genes_[constraint];
}

bool Space::Walk::assign(std::size_t gene, std::uint16_t value) {
  point_[gene] = value;
  numbers_[gene] = space_.genes_[gene].values[value].number;
  ranges_[gene] = {static_cast<double>(numbers_[gene]), static_cast<double>(numbers_[gene])};
  return possible(space_.constraints_of_gene_[gene]);
}

bool Space::Walk::possible(const std::vector<std::size_t>& constraints) const {
  return std::ranges::all_of(constraints, [&](std::size_t i) {
    const Expr& formula = space_.constraints_[i].formula;
    return open_genes_[i] == 0 ? formula.evaluate(numbers_).value_or(0) != 0
                               : !bounds(formula, ranges_).surely_false();
  });
}

bool Space::Walk::descend(std::span<const std::size_t> order, const Values& values, const Visit& visit) {
  if (order.empty()) return visit(point_);
  if (order.size() == sifted_genes_) return sift(order, values, visit);
  const std::size_t gene = order.front();
  close(gene);
  for (const auto value : values(gene, point_)) {
    if (steps_ == 0) break;
    --steps_;
    if (assign(gene, value) && descend(order.subspan(1), values, visit)) return true;
  }
  for (const auto constraint : space_.constraints_of_gene_[gene]) ++open_genes_[constraint];
  open(gene);
  return false;
}

void Space::Walk::plan_sifting(std::vector<std::size_t>& order) {
  constexpr std::size_t most_at_once = 16'000;
  if (!space_.scattered_) return;
  std::ranges::stable_partition(order,
                                [&](std::size_t gene) { return space_.constraints_of_gene_[gene].empty(); });
  auto first = order.end();
  for (std::size_t combinations = 1; first != order.begin(); --first, ++sifted_genes_) {
    combinations *= space_.genes_[first[-1]].values.size();
    if (combinations > most_at_once || space_.constraints_of_gene_[first[-1]].empty()) break;
  }
  // Formulas tend to name genes in their order. With the first changing fastest, the partial results stay
  // short.
  std::sort(first, order.end());
}

bool Space::Walk::sift(std::span<const std::size_t> genes, const Values& values, const Visit& visit) {
  constexpr std::size_t combinations_per_step = 50;
  std::vector<Column> columns;
  columns.reserve(numbers_.size());
  for (const auto number : numbers_) columns.push_back({number});
  std::vector<std::vector<std::uint16_t>> tried;
  std::size_t combinations = 1;
  for (const auto gene : genes) {
    columns[gene].clear();
    for (const auto value : tried.emplace_back(values(gene, point_)))
      columns[gene].insert(columns[gene].end(), combinations, space_.genes_[gene].values[value].number);
    combinations = columns[gene].size();
  }
  steps_ -= std::min(steps_, combinations / combinations_per_step);

  // Those that pass the strictest constraint are checked one by one.
  Column passed{1};
  for (auto fewest = combinations; const auto& constraint : space_.constraints_) {
    Column own = constraint.formula.evaluate_all(columns);
    const auto count =
        (own.size() - static_cast<std::size_t>(std::ranges::count(own, 0))) * (combinations / own.size());
    if (count == 0) return false;
    if (count >= fewest) continue;
    fewest = count;
    passed = std::move(own);
  }
  for (std::size_t i = 0; i < combinations; ++i) {
    if (passed[i % passed.size()] == 0) continue;
    for (std::size_t k = 0, rest = i; k < genes.size(); rest /= tried[k++].size())
      point_[genes[k]] = tried[k][rest % tried[k].size()];
    steps_ -= std::min<std::size_t>(steps_, 1);
    if (space_.valid(point_) && visit(point_)) return true;
  }
  return false;
}

}  // namespace warpsmith
