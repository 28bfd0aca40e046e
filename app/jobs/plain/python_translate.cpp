// What Python's expressions mean, as integer expressions over genes. Python divides exactly, so each is a
// fraction.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/jobs/plain/python.hpp"

namespace warpsmith::python {
namespace {

/// The denominator is positive.
struct Fraction {
  Expr above;
  Expr below = 1;
};

bool is_one(const Expr& expr) { return expr.op() == Op::number && expr.value() == 1; }
Expr times(const Expr& a, const Expr& b) {
  if (is_one(a)) return b;
  return is_one(b) ? a : a * b;
}
Expr binary(Op op, const Expr& a, const Expr& b) { return Expr::apply(op, {a, b}); }
Expr negated(const Expr& a) { return Expr::apply(Op::negate, {a}); }
Expr choose(const Expr& condition, const Expr& yes, const Expr& no) {
  return is_one(yes) && is_one(no) ? yes : Expr::apply(Op::select, {condition, yes, no});
}
Expr floored(const Expr& above, const Expr& below) {
  return is_one(below) ? above : negated(binary(Op::cdiv, negated(above), below));
}
Fraction choose(const Expr& condition, const Fraction& yes, const Fraction& no) {
  return {choose(condition, yes.above, no.above), choose(condition, yes.below, no.below)};
}

class Translator {
 public:
  Translator(const Names& names, const std::vector<std::string>& genes) : names_(names), genes_(genes) {}

  Fraction fraction(const Node& node) {
    if (++steps_ > max_expression_terms)
      fail(node.where,
           fmt::format("this expression has more than {} terms, which is the limit", max_expression_terms));
    if (!uses_genes(node)) return constant(evaluate(node, names_), node.where);
    if (node.kind == Node::Kind::name) return gene(node);
    if (node.kind != Node::Kind::call || node.parts.empty())
      fail(node.where, "a list cannot depend on the parameters here");
    const std::string& name = node.name;
    const Fraction a = fraction(node.parts[0]);
    if (name == "if" && node.parts.size() == 3)
      return choose(a.above, fraction(node.parts[1]), fraction(node.parts[2]));
    if (node.parts.size() == 1) return function(node, a);
    if (name == "in") return {member(a, node)};
    Fraction result = a;
    for (std::size_t i = 1; i < node.parts.size(); ++i)
      result = combine(node, result, fraction(node.parts[i]));
    return result;
  }

 private:
  // min(gene), max(gene) and len(gene) are of the gene's list of values.
  [[nodiscard]] bool uses_genes(const Node& node) const {
    if (node.kind == Node::Kind::name) return std::ranges::find(genes_, node.name) != genes_.end();
    const bool of_list = node.parts.size() == 1 && node.parts[0].kind == Node::Kind::name &&
                         (node.name == "min" || node.name == "max" || node.name == "len");
    return !of_list && std::ranges::any_of(node.parts, [&](const Node& part) { return uses_genes(part); });
  }

  // A text is one of the genes' symbols.
  static Fraction constant(const Value& value, const Location& where) {
    constexpr std::int64_t finest = 1'000'000;
    if (value.is_text()) return {Expr::named({value.text(), where})};
    if (value.is_integer()) return {Expr(value.whole(where), where)};
    std::int64_t below = 1;
    const auto scaled = [&] { return value.real(where) * static_cast<double>(below); };
    while (below < finest && std::abs(scaled() - std::round(scaled())) > 1e-9) below *= 10;
    return {Expr(Value(std::round(scaled())).whole(where), where), below};
  }

  // A gene of real numbers is symbolic, so each symbol is turned back into its number.
  [[nodiscard]] Fraction gene(const Node& node) const {
    const Expr self = Expr::named({node.name, node.where});
    const auto values = names_.at(node.name).items();
    if (std::ranges::all_of(values, &Value::is_integer) || std::ranges::any_of(values, &Value::is_text))
      return {self};
    Fraction result{0};
    for (const auto& value : values)
      result = choose(binary(Op::equal, self, Expr::named({value.text(), node.where})),
                      constant(value, node.where), result);
    return result;
  }

  Expr member(const Fraction& a, const Node& node) {
    Expr any = 0;
    for (const auto& item : evaluate(node.parts[1], names_).items()) {
      const Fraction b = constant(item, node.where);
      any = binary(Op::logical_or, any, binary(Op::equal, times(a.above, b.below), times(b.above, a.below)));
    }
    return any;
  }

  static Fraction function(const Node& node, const Fraction& a) {
    const std::string& name = node.name;
    if (name == "not") return {Expr::apply(Op::logical_not, {a.above}, node.where)};
    if (name == "float") return a;
    if (name == "abs") return {binary(Op::max, a.above, negated(a.above)), a.below};
    if (name == "floor") return {floored(a.above, a.below)};
    if (name == "int" || name == "ceil")
      return {binary(name == "int" ? Op::divide : Op::cdiv, a.above, a.below)};
    fail(node.where, fmt::format("'{}' cannot be applied to a parameter", name));
  }

  static Fraction power(const Node& node, const Fraction& base, const Fraction& exponent) {
    constexpr std::int64_t largest = 16;
    if (is_one(base.below) && base.above.evaluate() == 2)
      return {binary(Op::shift_left, 1, floored(exponent.above, exponent.below))};
    const std::int64_t count = is_one(exponent.below) ? exponent.above.evaluate().value_or(-1) : -1;
    if (count < 0 || count > largest)
      fail(node.where, fmt::format("a power needs the base 2, or a fixed exponent from 0 to {}", largest));
    Fraction result{1};
    for (std::int64_t i = 0; i < count; ++i)
      result = {times(result.above, base.above), times(result.below, base.below)};
    return result;
  }

  static Fraction combine(const Node& node, const Fraction& a, const Fraction& b) {
    const std::string& name = node.name;
    if (name == "and" || name == "or") {
      const auto truth = [](const Expr& expr) {
        return expr.op() == Op::logical_not || (expr.op() >= Op::less && expr.op() <= Op::not_equal) ||
               expr.op() == Op::logical_and || expr.op() == Op::logical_or;
      };
      if (truth(a.above) && truth(b.above))
        return {binary(name == "and" ? Op::logical_and : Op::logical_or, a.above, b.above)};
      return name == "and" ? choose(a.above, b, Fraction{0}) : choose(a.above, a, b);
    }
    if (name == "**" || name == "pow") return power(node, a, b);
    const Expr below = times(a.below, b.below);
    if (name == "*") return {times(a.above, b.above), below};
    const Expr x = times(a.above, b.below);
    const Expr y = times(b.above, a.below);
    if (name == "//") return {floored(x, y)};
    if (name == "%") return {binary(Op::remainder, binary(Op::remainder, x, y) + y, y), below};
    // Dividing y by itself keeps a division by zero from having a value.
    if (name == "/")
      return {times(x, binary(Op::divide, binary(Op::max, y, negated(y)), y)),
              binary(Op::max, y, negated(y))};
    for (const auto& [op, text, precedence] : spellings()) {
      if (text != name || op == Op::cdiv) continue;
      const bool linear = op == Op::add || op == Op::subtract || op == Op::min || op == Op::max;
      return {binary(op, x, y), linear ? below : 1};
    }
    fail(node.where, fmt::format("'{}' cannot be applied to a parameter", name));
  }

  const Names& names_;
  const std::vector<std::string>& genes_;
  std::size_t steps_ = 0;
};

}  // namespace

Expr translate(const Node& node, const Names& names, const std::vector<std::string>& genes) {
  const Fraction result = Translator(names, genes).fraction(node);
  return floored(result.above, result.below);
}

}  // namespace warpsmith::python
