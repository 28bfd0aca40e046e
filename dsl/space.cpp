#include "dsl/space.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>

#include "base/text.hpp"
#include "dsl/walk.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t repair_steps = 300;
constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

std::vector<std::size_t> genes_in(const Expr& formula) {
  std::set<std::size_t> used;
  for (const auto& leaf : formula.leaves()) used.insert(static_cast<std::size_t>(leaf.value()));
  return {used.begin(), used.end()};
}

// A gene of real numbers keeps them as they were written, and 1 is its 1.0.
bool same_value(const std::string& a, const std::string& b) {
  return a == b || (parse_real(a).has_value() && parse_real(a) == parse_real(b));
}

}  // namespace

std::size_t PointHash::operator()(const Point& point) const {
  return hash64({reinterpret_cast<const char*>(point.data()), point.size() * sizeof(Point::value_type)});
}

Space::Space(std::vector<Gene> genes, std::vector<Constraint> constraints, Expr estimate)
    : genes_(std::move(genes)),
      constraints_(std::move(constraints)),
      estimate_(std::move(estimate)),
      estimated_genes_(genes_in(estimate_)),
      constraints_of_gene_(genes_.size()) {
  for (const auto& gene : genes_) {
    auto order = indices<std::uint16_t>(gene.values.size());
    std::ranges::stable_sort(order, {}, [&](std::uint16_t value) { return gene.values[value].number; });
    auto& ranks = ranks_.emplace_back(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) ranks[order[i]] = static_cast<std::uint16_t>(i);
    ascending_.push_back(std::move(order));
  }
  for (std::size_t i = 0; i < constraints_.size(); ++i) {
    genes_of_constraint_.push_back(genes_in(constraints_[i].formula));
    for (const auto gene : genes_of_constraint_.back()) constraints_of_gene_[gene].push_back(i);
  }
  find_origin();
}

bool Space::easily_found() const {
  constexpr int draws = 3000;
  constexpr int beyond_luck = 3;
  constexpr int walks = 8;
  Rng rng(0);
  for (int i = 0, hits = 0; i < draws; ++i) {
    if (draw(rng) && ++hits == beyond_luck) return true;
  }
  auto order = indices<std::size_t>(genes_.size());
  int found = 0;
  for (int i = 0; i < walks; ++i) found += walk_at_random(order, repair_steps, rng) ? 1 : 0;
  return found > walks / 4;
}

std::optional<Point> Space::walk_at_random(std::vector<std::size_t>& order, std::size_t steps,
                                           Rng& rng) const {
  const auto shuffled = [&](std::size_t gene, const Point&) {
    auto values = ascending_[gene];
    rng.shuffle(values);
    return values;
  };
  rng.shuffle(order);
  return Walk(*this).find(order, shuffled, steps);
}

Space Space::restricted_to(const std::vector<Point>& rows) const {
  auto kept = std::make_shared<Rows>();
  for (const auto& row : rows) {
    if (valid(row) && kept->members.insert(row).second) kept->sorted.push_back(row);
  }
  std::ranges::sort(kept->sorted);
  Space space = *this;
  space.rows_ = kept;
  if (!origin_ || !space.valid(*origin_)) space.origin_ = space.next(std::nullopt);
  return space;
}

std::array<std::int64_t, max_genes> Space::numbers_at(const Point& point) const {
  std::array<std::int64_t, max_genes> numbers{};
  for (std::size_t gene = 0; gene < genes_.size(); ++gene)
    numbers[gene] = genes_[gene].values[point[gene]].number;
  return numbers;
}

std::optional<double> Space::estimate(const Point& point) const {
  const auto value = estimated_genes_.empty() ? std::nullopt : estimate_.evaluate(numbers_at(point));
  return value ? std::optional(static_cast<double>(*value)) : std::nullopt;
}

bool Space::valid(const Point& point) const {
  if (rows_) return rows_->members.contains(point);
  const auto numbers = numbers_at(point);
  return std::ranges::all_of(
      constraints_, [&](const Constraint& rule) { return rule.formula.evaluate(numbers).value_or(0) != 0; });
}

std::vector<std::size_t> Space::tightest_first() const {
  auto order = indices<std::size_t>(genes_.size());
  std::ranges::stable_sort(order, {}, [&](std::size_t gene) {
    std::size_t tightest = unlimited;
    for (const auto constraint : constraints_of_gene_[gene])
      tightest = std::min(tightest, genes_of_constraint_[constraint].size());
    return tightest;
  });
  return order;
}

void Space::find_origin() {
  Walk walk(*this);
  origin_ = walk.find(
      tightest_first(), [&](std::size_t gene, const Point&) { return nearest_first(gene, 0); }, 300'000);
  if (!origin_ && !walk.ran_out()) return;
  scattered_ = !easily_found();
  Rng rng(0);
  if (!origin_) origin_ = sample(rng);
}

std::optional<Constraint> Space::culprit() const {
  if (origin_ || constraints_.empty() || rows_) return std::nullopt;
  const auto counts = indices<std::size_t>(constraints_.size() - 1);
  const auto first_empty = std::ranges::partition_point(counts, [&](std::size_t last) {
    return Space(genes_, {constraints_.begin(), constraints_.begin() + static_cast<std::ptrdiff_t>(last) + 1})
        .origin_.has_value();
  });
  return constraints_[static_cast<std::size_t>(first_empty - counts.begin())];
}

std::optional<Point> Space::draw(Rng& rng) const {
  if (rows_) return rows_->sorted.empty() ? std::nullopt : std::optional(rng.pick(rows_->sorted));
  Point point(genes_.size());
  for (std::size_t gene = 0; gene < point.size(); ++gene) point[gene] = rng.pick(ascending_[gene]);
  return valid(point) ? std::optional(std::move(point)) : std::nullopt;
}

std::optional<Point> Space::sample(Rng& rng) const {
  constexpr int blind_tries = 200;
  constexpr int guided_tries = 200;
  for (int i = 0; i < blind_tries; ++i) {
    if (auto point = draw(rng); point || rows_) return point;
  }
  auto order = indices<std::size_t>(genes_.size());
  for (int i = 0; i < guided_tries; ++i) {
    if (auto found = walk_at_random(order, 2000, rng)) return found;
  }
  return std::nullopt;
}

std::vector<std::uint16_t> Space::nearest_first(std::size_t gene, std::uint16_t value) const {
  const auto& order = ascending_[gene];
  const std::size_t centre = rank(gene, value);
  std::vector<std::uint16_t> values{value};
  for (std::size_t step = 1; values.size() < order.size(); ++step) {
    if (step <= centre) values.push_back(order[centre - step]);
    if (centre + step < order.size()) values.push_back(order[centre + step]);
  }
  return values;
}

std::optional<Point> Space::repair(Point point, Rng& rng, std::optional<std::size_t> pinned) const {
  if (valid(point)) return point;
  constexpr std::size_t furthest = 8;
  auto order = indices<std::size_t>(genes_.size());
  rng.shuffle(order);
  if (pinned) std::iter_swap(order.begin(), std::ranges::find(order, *pinned));
  for (const auto gene : order) {
    if (gene == pinned) continue;
    const auto values = nearest_first(gene, point[gene]);
    for (std::size_t i = 1; i < std::min(values.size(), furthest); ++i) {
      point[gene] = values[i];
      if (valid(point)) return point;
    }
    point[gene] = values.front();
  }
  if (rows_) return std::nullopt;
  const auto near = [&](std::size_t gene, const Point&) {
    return gene == pinned ? std::vector{point[gene]} : nearest_first(gene, point[gene]);
  };
  return Walk(*this).find(order, near, scattered_ ? 50 * repair_steps : repair_steps);
}

std::optional<Point> Space::next(const std::optional<Point>& point) const {
  if (rows_) {
    const auto row = point ? std::ranges::upper_bound(rows_->sorted, *point) : rows_->sorted.begin();
    return row == rows_->sorted.end() ? std::nullopt : std::optional(*row);
  }
  if (!origin_) return std::nullopt;
  const auto onwards = [&](std::size_t gene, const Point& so_far) {
    auto values = indices<std::uint16_t>(genes_[gene].values.size());
    if (point &&
        std::equal(so_far.begin(), so_far.begin() + static_cast<std::ptrdiff_t>(gene), point->begin())) {
      values.erase(values.begin(), values.begin() + (*point)[gene]);
    }
    return values;
  };
  return Walk(*this).run(indices<std::size_t>(genes_.size()), onwards,
                         [&](const Point& found) { return found != point; });
}

Genes Space::genes_at(const Point& point) const {
  Genes genes;
  for (std::size_t gene = 0; gene < genes_.size(); ++gene)
    genes[genes_[gene].name] = genes_[gene].values[point[gene]].text();
  return genes;
}

std::optional<Point> Space::point_of(const Genes& genes) const {
  Point point = closest(genes);
  const auto same = [](const auto& a, const auto& b) {
    return a.first == b.first && same_value(a.second, b.second);
  };
  return std::ranges::equal(genes_at(point), genes, same) ? std::optional(std::move(point)) : std::nullopt;
}

Point Space::closest(const Genes& genes) const {
  Point point;
  for (const auto& gene : genes_) {
    const auto given = genes.find(gene.name);
    const std::string wanted = given == genes.end() ? "" : given->second;
    const bool numeric = !gene.symbolic() && parse_integer(wanted).has_value();
    const std::int64_t number = parse_integer(wanted).value_or(0);
    const auto distance = [&](const GeneValue& value) {
      if (!numeric) return value.symbol == wanted ? 0.0 : same_value(value.symbol, wanted) ? 0.5 : 1.0;
      if (number == value.number) return -1.0;
      return std::abs(std::asinh(static_cast<double>(value.number)) -
                      std::asinh(static_cast<double>(number)));
    };
    point.push_back(static_cast<std::uint16_t>(std::ranges::min_element(gene.values, {}, distance) -
                                               gene.values.begin()));
  }
  return point;
}

}  // namespace warpsmith
