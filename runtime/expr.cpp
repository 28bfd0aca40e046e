#include "runtime/expr.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.hpp"

namespace warpsmith {

struct Expr::Node {
  Op op = Op::number;
  std::int64_t value = 0;
  std::string name;
  std::vector<Expr> operands;
  Location where;
  std::size_t depth = 1;
  std::size_t terms = 1;
};

namespace {

using launcher::binary;
using Result = launcher::Value;

constexpr std::array<Spelling, 24> spelling_table{{
    {Op::multiply, "*", 10},    {Op::divide, "/", 10},        {Op::remainder, "%", 10},
    {Op::add, "+", 9},          {Op::subtract, "-", 9},       {Op::shift_left, "<<", 8},
    {Op::shift_right, ">>", 8}, {Op::less, "<", 7},           {Op::less_equal, "<=", 7},
    {Op::greater, ">", 7},      {Op::greater_equal, ">=", 7}, {Op::equal, "==", 6},
    {Op::not_equal, "!=", 6},   {Op::bit_and, "&", 5},        {Op::bit_xor, "^", 4},
    {Op::bit_or, "|", 3},       {Op::logical_and, "&&", 2},   {Op::logical_or, "||", 1},
    {Op::negate, "-", 0},       {Op::logical_not, "!", 0},    {Op::bit_not, "~", 0},
    {Op::cdiv, "cdiv", 0},      {Op::min, "min", 0},          {Op::max, "max", 0},
}};

template <class Function>
void update(Column& longer, const Column& shorter, Function function) {
  if (shorter.size() == 1) {
    for (const std::int64_t other = shorter.front(); auto& value : longer) value = function(value, other);
    return;
  }
  for (auto value = longer.begin(); value != longer.end();) {
    for (const auto other : shorter) {
      *value = function(*value, other);
      ++value;
    }
  }
}

template <class Function>
Column combined(Column a, Column b, Function function) {
  if (a.size() >= b.size()) {
    update(a, b, function);
    return a;
  }
  update(b, a, [&](std::int64_t right, std::int64_t left) { return function(left, right); });
  return b;
}

// The commonest operations get loops of their own, without a branch on the operation.
Column binary_for_all(Op op, Column a, Column b) {
  const auto each = [&](auto function) { return combined(std::move(a), std::move(b), function); };
  const auto wrapping = [&](auto function) {
    return each([=](std::int64_t x, std::int64_t y) {
      return static_cast<std::int64_t>(
          function(static_cast<std::uint64_t>(x), static_cast<std::uint64_t>(y)));
    });
  };
  switch (op) {
    case Op::add: return wrapping(std::plus());
    case Op::multiply: return wrapping(std::multiplies());
    case Op::equal: return wrapping(std::equal_to());
    case Op::remainder:
      return each([](std::int64_t x, std::int64_t y) { return y == 0 || y == -1 ? 0 : x % y; });
    default: return each([op](std::int64_t x, std::int64_t y) { return binary(op, x, y).value_or(0); });
  }
}

}  // namespace

std::span<const Spelling> spellings() { return spelling_table; }

Expr::Expr(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}
Expr::Expr(std::int64_t number, Location where) : Expr(Node{.value = number, .where = std::move(where)}) {}
Expr Expr::named(Word name) {
  return Expr(Node{.op = Op::name, .name = std::move(name.text), .where = std::move(name.where)});
}
Expr Expr::slot(std::size_t index) {
  return Expr(Node{.op = Op::slot, .value = static_cast<std::int64_t>(index)});
}

Expr Expr::apply(Op op, std::vector<Expr> operands, Location where) {
  if (op == Op::select && operands[0].op() == Op::number) return operands[operands[0].value() != 0 ? 1 : 2];
  Node node{.op = op, .operands = std::move(operands), .where = std::move(where)};
  for (const auto& operand : node.operands) {
    node.depth = std::max(node.depth, operand.node_->depth + 1);
    node.terms += operand.node_->terms;
    if (!node.where.file) node.where = operand.where();
  }
  if (node.depth > max_expression_depth || node.terms > max_expression_terms) {
    fail(node.where,
         fmt::format("this expression is too large: the limits are {} levels and {} terms, lets included",
                     max_expression_depth, max_expression_terms));
  }
  const Expr expr(std::move(node));
  const Result folded = expr.operands()[0].op() == Op::number ? expr.evaluate() : Result{};
  return folded ? Expr(*folded, expr.where()) : expr;
}

Op Expr::op() const { return node_->op; }
std::int64_t Expr::value() const { return node_->value; }
const std::string& Expr::name() const { return node_->name; }
const std::vector<Expr>& Expr::operands() const { return node_->operands; }
const Location& Expr::where() const { return node_->where; }

std::vector<Expr> Expr::leaves() const {
  std::vector<Expr> found;
  std::vector<const Expr*> pending{this};
  while (!pending.empty()) {
    const Expr* expr = pending.back();
    pending.pop_back();
    if (expr->op() == Op::name || expr->op() == Op::slot) found.push_back(*expr);
    for (std::size_t i = expr->operands().size(); i-- > 0;) pending.push_back(&expr->operands()[i]);
  }
  return found;
}

Expr Expr::substitute(const Bindings& bindings) const {
  if (op() == Op::name) {
    const auto bound = bindings.find(name());
    return bound == bindings.end() ? *this : bound->second;
  }
  if (operands().empty()) return *this;
  std::vector<Expr> replaced;
  for (const auto& operand : operands()) replaced.push_back(operand.substitute(bindings));
  return apply(op(), std::move(replaced), where());
}

Result Expr::evaluate(std::span<const std::int64_t> slots) const {
  const Node& node = *node_;
  if (node.op == Op::number) return node.value;
  if (node.op == Op::name) return std::nullopt;
  if (node.op == Op::slot) {
    const auto index = static_cast<std::size_t>(node.value);
    return index < slots.size() ? slots[index] : Result{};
  }
  return launcher::operate(node.op, [&](std::size_t i) { return node.operands[i].evaluate(slots); });
}

Column Expr::evaluate_all(std::span<const Column> slots) const {
  const auto operand = [&](std::size_t i) { return operands()[i].evaluate_all(slots); };
  switch (op()) {
    case Op::number:
    case Op::name: return {value()};
    case Op::slot: return slots[static_cast<std::size_t>(value())];
    case Op::negate: return binary_for_all(Op::subtract, {0}, operand(0));
    case Op::logical_not: return binary_for_all(Op::equal, operand(0), {0});
    case Op::bit_not: return binary_for_all(Op::bit_xor, operand(0), {-1});
    case Op::select: {
      const Column first = binary_for_all(Op::not_equal, operand(0), {0});
      return binary_for_all(Op::add, binary_for_all(Op::multiply, first, operand(1)),
                            binary_for_all(Op::multiply, binary_for_all(Op::equal, first, {0}), operand(2)));
    }
    default: return binary_for_all(op(), operand(0), operand(1));
  }
}

Result Expr::at(const Shape& shape) const {
  return op() == Op::number ? value() : substitute(bindings_of(shape)).evaluate();
}

std::string Expr::text(const char* cdiv) const {
  if (op() == Op::number) return std::to_string(value());
  if (op() == Op::name) return name();
  if (op() == Op::slot) return fmt::format("slot{}", value());
  std::vector<std::string> parts;
  for (const auto& operand : operands()) parts.push_back(operand.text(cdiv));
  if (op() == Op::select) return fmt::format("({} ? {} : {})", parts[0], parts[1], parts[2]);
  const Spelling& spelling = *std::ranges::find(spelling_table, op(), &Spelling::op);
  if (spelling.precedence > 0) return fmt::format("({} {} {})", parts[0], spelling.text, parts[1]);
  // CUDA's own min and max cannot choose between an int and the 64 bits of a quotient.
  const bool mixed = std::ranges::any_of(
      parts, [&](const std::string& part) { return part.find("::") != std::string::npos; });
  if (mixed && (op() == Op::min || op() == Op::max)) {
    for (auto& part : parts) part = fmt::format("i64({})", part);
  }
  return fmt::format(fmt::runtime(parts.size() == 1 ? "{}{}" : "{}({})"),
                     op() == Op::cdiv ? cdiv : spelling.text, join(parts, ", "));
}

Bindings bindings_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

void check_names(const Expr& expr, const std::vector<std::string>& known) {
  for (const auto& leaf : expr.leaves()) {
    if (std::ranges::find(known, leaf.name()) == known.end()) {
      fail(leaf.where(), fmt::format("unknown name '{}'{}", leaf.name(), suggestion(leaf.name(), known)));
    }
  }
}

}  // namespace warpsmith
