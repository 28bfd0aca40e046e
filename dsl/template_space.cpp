#include "dsl/template_space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.hpp"
#include "dsl/shared_memory.hpp"

namespace warpsmith {
namespace {

GeneValue value_for(const Gene& gene, const Word& written) {
  if (!gene.symbolic()) {
    const auto number = parse_integer(written.text);
    if (!number)
      fail(written.where, fmt::format("gene '{}' takes whole numbers, not '{}'", gene.name, written.text));
    return {*number, ""};
  }
  std::vector<std::string> symbols;
  symbols.reserve(gene.values.size());
  for (const auto& value : gene.values) symbols.push_back(value.symbol);
  const auto index = find_name(symbols, written.text);
  if (!index)
    fail(written.where, fmt::format("gene '{}' has no value '{}'{}", gene.name, written.text,
                                    suggestion(written.text, symbols)));
  return gene.values[*index];
}

std::vector<Gene> overridden(std::vector<Gene> genes, const std::vector<Override>& overrides) {
  const auto names = names_of(genes);
  std::set<std::size_t> seen;
  for (const auto& override : overrides) {
    const auto index = find_name(names, override.gene.text);
    if (!index) continue;
    if (!seen.insert(*index).second)
      fail(override.gene.where, fmt::format("the key '{}' is repeated", override.gene.text));
    Gene& gene = genes[*index];
    std::vector<GeneValue> values;
    values.reserve(override.values.size());
    for (const auto& written : override.values) values.push_back(value_for(gene, written));
    // The author's default stays the default if the job keeps it.
    const auto kept = std::ranges::find(values, gene.values.front());
    if (kept != values.end()) std::rotate(values.begin(), kept, kept + 1);
    gene.values = std::move(values);
    gene.where = override.gene.where;
    check_values(gene);
  }
  return genes;
}

std::vector<std::string> names_in(const Template& kernel, Shape shape) {
  shape.merge(Target{}.constants());
  std::vector<std::string> names = names_of(kernel.genes);
  for (const auto& [name, value] : kernel.with_lets(bindings_of(shape))) names.push_back(name);
  return names;
}

// Without a target, a formula may still hold the target's constants.
bool only_of_genes(const Expr& formula) {
  return std::ranges::all_of(formula.leaves(), [](const Expr& leaf) { return leaf.op() == Op::slot; });
}

// A job may write a name in another letter case.
Expr respelt(const Expr& constraint, const std::vector<std::string>& names) {
  Bindings spelling;
  for (const auto& leaf : constraint.leaves()) {
    if (const auto index = find_name(names, leaf.name()))
      spelling[leaf.name()] = Expr::named({names[*index], leaf.where()});
  }
  return constraint.substitute(spelling);
}

}  // namespace

void check_narrowing(const Narrowing& narrowing, const Operator& op, const std::vector<Template>& templates) {
  std::set<std::string> genes;
  std::set<std::string> names;
  std::vector<std::vector<std::string>> scopes;
  for (const auto& kernel : templates) {
    for (const auto& gene : kernel.genes) genes.insert(gene.name);
    const auto& scope = scopes.emplace_back(names_in(kernel, op.default_shape()));
    names.insert(scope.begin(), scope.end());
  }
  for (const auto& override : narrowing.overrides) {
    const Word& gene = override.gene;
    if (std::ranges::none_of(templates, [&](const Template& kernel) {
          return find_name(names_of(kernel.genes), gene.text).has_value();
        })) {
      fail(gene.where, fmt::format("unknown gene '{}'{}", gene.text,
                                   suggestion(gene.text, {genes.begin(), genes.end()})));
    }
  }
  for (const auto& constraint : narrowing.constraints) {
    const auto fits = [&](const std::vector<std::string>& scope) {
      return std::ranges::all_of(constraint.leaves(),
                                 [&](const Expr& leaf) { return find_name(scope, leaf.name()).has_value(); });
    };
    if (std::ranges::any_of(scopes, fits)) continue;
    const std::vector<std::string> all(names.begin(), names.end());
    check_names(respelt(constraint, all), all);
    fail(constraint.where(), "no one template has all the names in this constraint");
  }
}

Space space_of(const Template& kernel, const Shape& shape, const std::optional<Target>& target,
               const Narrowing& narrowing) {
  auto genes = overridden(kernel.genes, narrowing.overrides);
  Bindings bindings = bindings_of(shape);
  if (target) bindings.merge(bindings_of(target->constants()));
  for (std::size_t i = 0; i < genes.size(); ++i) bindings[genes[i].name] = Expr::slot(i);
  bindings = kernel.with_lets(std::move(bindings));

  std::vector<Constraint> constraints;
  const auto add = [&](const Expr& rule, std::string text, const Location& where) {
    Expr formula = rule.substitute(bindings);
    if (only_of_genes(formula)) constraints.push_back({std::move(formula), std::move(text), where});
  };
  for (const auto& requirement : kernel.requirements)
    add(requirement, requirement.where().text(), requirement.where());
  for (const auto& launch : kernel.launches) {
    if (launch.shared.empty()) continue;
    const Location& where = launch.shared.front().where;
    add(Expr::apply(Op::less_equal, {place_shared(launch).bytes, Expr::named({"SMEM", where})}),
        "shared memory <= SMEM", where);
  }
  if (kernel.plain) {
    const LaunchDeclaration& launch = kernel.launches.front();
    const Location& where = launch.block.front().where();
    const Expr threads =
        std::accumulate(launch.block.begin(), launch.block.end(), Expr(1), std::multiplies());
    add(Expr::apply(Op::less_equal, {threads, max_block_threads}),
        fmt::format("a block has at most {} threads", max_block_threads), where);
    add(Expr::apply(Op::less_equal, {kernel.plain->dynamic_shared, Expr::named({"SMEM", where})}),
        "shared memory <= SMEM", where);
  }
  const auto names = names_in(kernel, shape);
  for (const auto& rule : narrowing.constraints) add(respelt(rule, names), rule.where().text(), rule.where());
  const Expr estimate = kernel.estimate.value_or(Expr()).substitute(bindings);
  return {std::move(genes), std::move(constraints), only_of_genes(estimate) ? estimate : Expr()};
}

bool applies(const Template& kernel, const Genes& genes, const Shape& shape, const Target& target,
             const std::vector<Expr>& constraints) {
  Narrowing only_these{.constraints = constraints};
  for (const auto& [name, value] : genes) only_these.overrides.push_back({{name, {}}, {{value, {}}}});
  return space_of(kernel, shape, target, only_these).origin().has_value();
}

EstimateAlong::EstimateAlong(const Template& kernel, const Genes& genes, const Shape& shape,
                             const Target& target, const std::string& dim) {
  Bindings bindings = bindings_of(shape);
  bindings.merge(bindings_of(target.constants()));
  bindings[dim] = Expr::slot(0);
  bindings = kernel.with_variant(std::move(bindings), genes);
  for (const auto& requirement : kernel.requirements)
    requirements_.push_back(requirement.substitute(bindings));
  estimate_ = kernel.estimate.value_or(Expr()).substitute(bindings);
}

double EstimateAlong::at(std::int64_t value) const {
  const auto of = [slots = std::array{value}](const Expr& expr) { return expr.evaluate(slots).value_or(0); };
  return std::ranges::all_of(requirements_, of) ? std::max(1.0, static_cast<double>(of(estimate_))) : 0;
}

}  // namespace warpsmith
