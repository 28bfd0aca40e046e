// What Python's expressions mean, as values.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/jobs/plain/python.hpp"
#include "base/text.hpp"

namespace warpsmith::python {
namespace {

using List = std::vector<Value>;

Value of_truth(bool holds) { return std::int64_t{holds ? 1 : 0}; }

bool equal(const Value& a, const Value& b, const Location& where) {
  return a.is_text() || b.is_text() ? a.is_text() == b.is_text() && a.text() == b.text()
                                    : a.real(where) == b.real(where);
}

std::optional<std::int64_t> of_integers(const std::string& name, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (name == "+" && !__builtin_add_overflow(a, b, &result)) return result;
  if (name == "-" && !__builtin_sub_overflow(a, b, &result)) return result;
  if (name == "*" && !__builtin_mul_overflow(a, b, &result)) return result;
  if ((name == "//" || name == "%") && b != 0 && b != -1) {
    const bool rounds_down = a % b != 0 && (a < 0) != (b < 0);
    return name == "%" ? a % b + (rounds_down ? b : 0) : a / b - (rounds_down ? 1 : 0);
  }
  for (const auto& spelling : spellings()) {
    if (spelling.text == name && spelling.precedence > 0 && name != "/")
      return Expr::apply(spelling.op, {a, b}).evaluate();
  }
  return std::nullopt;
}

Value arithmetic(const Node& node, const Value& left, const Value& right) {
  const std::string& name = node.name;
  const bool integers = left.is_integer() && right.is_integer();
  if (const auto exact =
          integers ? of_integers(name, left.whole(node.where), right.whole(node.where)) : std::nullopt)
    return *exact;
  const double a = left.real(node.where);
  const double b = right.real(node.where);
  if (name[0] == '<' && name != "<<") return of_truth(name == "<" ? a < b : a <= b);
  if (name[0] == '>' && name != ">>") return of_truth(name == ">" ? a > b : a >= b);
  double result = NAN;
  if (name == "+" || name == "-") result = name == "+" ? a + b : a - b;
  if (name == "*") result = a * b;
  if (name == "/" || name == "//") result = name == "/" ? a / b : std::floor(a / b);
  if (name == "%") result = a - b * std::floor(a / b);
  if (name == "**" || name == "pow") result = std::pow(a, b);
  if (!std::isfinite(result))
    fail(node.where, "this has no value: it divides by zero, overflows, or needs whole numbers");
  return integers && name != "/" && result == std::floor(result) ? Value(Value(result).whole(node.where))
                                                                 : Value(result);
}

class Evaluator {
 public:
  explicit Evaluator(const Names& names) : names_(names) {}

  Value value(const Node& node) {
    spend(1, node);
    switch (node.kind) {
      case Node::Kind::literal: return node.literal;
      case Node::Kind::name: return lookup(node);
      case Node::Kind::list: return values(node);
      case Node::Kind::comprehension: return comprehension(node);
      default: return call(node);
    }
  }

 private:
  void spend(std::size_t steps, const Node& node) {
    if (steps > max_items)
      fail(node.where, fmt::format("this list has more than {} items, which is the limit", max_items));
    steps_ += steps;
    if (steps_ > max_steps)
      fail(node.where, fmt::format("this takes more than {} steps, which is the limit", max_steps));
  }

  [[nodiscard]] Value lookup(const Node& node) const {
    for (auto local = locals_.rbegin(); local != locals_.rend(); ++local) {  // NOLINT(modernize-loop-convert)
      if (local->first == node.name) return local->second;
    }
    if (names_.contains(node.name)) return names_.at(node.name);
    std::vector<std::string> known;
    for (const auto& [name, unused] : names_) known.push_back(name);
    fail(node.where, fmt::format("unknown name '{}'{}", node.name, suggestion(node.name, known)));
  }

  List values(const Node& node) {
    List items;
    for (const auto& part : node.parts) items.push_back(value(part));
    return items;
  }

  List items_of(const Value& list, const Node& node) {
    if (!list.is_list()) fail(node.where, "this needs a list");
    List items = list.items();
    spend(items.size(), node);
    return items;
  }

  List comprehension(const Node& node) {
    List items;
    for (auto& item : items_of(value(node.parts[1]), node)) {
      locals_.emplace_back(node.name, std::move(item));
      if (value(node.parts[2]).truth()) items.push_back(value(node.parts[0]));
      locals_.pop_back();
    }
    return items;
  }

  List range(const List& bounds, const Node& node) {
    const std::int64_t first = bounds.size() > 1 ? bounds[0].whole(node.where) : 0;
    const std::int64_t end = bounds[bounds.size() > 1 ? 1 : 0].whole(node.where);
    const std::int64_t step = bounds.size() > 2 ? bounds[2].whole(node.where) : 1;
    if (step == 0) fail(node.where, "this range never ends: its step is 0");
    List items;
    for (std::int64_t i = first; items.size() <= max_items && (step > 0 ? i < end : i > end);) {
      items.emplace_back(i);
      if (__builtin_add_overflow(i, step, &i)) break;
    }
    spend(items.size(), node);
    return items;
  }

  Value function(const Node& node, const Value& argument) {
    const std::string& name = node.name;
    if (name == "not") return of_truth(!argument.truth());
    if (name == "list" || name == "tuple") return items_of(argument, node);
    if (name == "len") return static_cast<std::int64_t>(items_of(argument, node).size());
    using Function = double (*)(double);
    static const std::map<std::string, std::pair<Function, bool>> functions{
        {"int", {std::trunc, true}},   {"ceil", {std::ceil, true}},
        {"floor", {std::floor, true}}, {"round", {std::nearbyint, true}},
        {"abs", {std::fabs, false}},   {"sqrt", {std::sqrt, false}},
        {"exp", {std::exp, false}},    {"log", {std::log, false}},
        {"log2", {std::log2, false}},  {"sin", {std::sin, false}},
        {"cos", {std::cos, false}},    {"float", {[](double x) { return x; }, false}}};
    if (!functions.contains(name)) fail(node.where, fmt::format("unknown function '{}'", name));
    const auto& [apply, integral] = functions.at(name);
    const double result = apply(argument.real(node.where));
    if (!std::isfinite(result)) fail(node.where, "this has no value");
    return integral || (name == "abs" && argument.is_integer()) ? Value(Value(result).whole(node.where))
                                                                : Value(result);
  }

  Value binary(const Node& node, const Value& left, const Value& right) {
    const std::string& name = node.name;
    if (name == "==" || name == "!=") return of_truth(equal(left, right, node.where) == (name == "=="));
    if (name == "in")
      return of_truth(std::ranges::any_of(items_of(right, node),
                                          [&](const Value& item) { return equal(left, item, node.where); }));
    if (name != "[]" && (name != "+" || !left.is_list())) return arithmetic(node, left, right);
    List items = items_of(left, node);
    if (name == "[]") {
      const std::int64_t index = right.whole(node.where);
      if (index >= std::ssize(items) || index < -std::ssize(items))
        fail(node.where, "this index is beyond the list");
      return items[static_cast<std::size_t>(index < 0 ? index + std::ssize(items) : index)];
    }
    for (auto& item : items_of(right, node)) items.push_back(std::move(item));
    spend(items.size(), node);
    return items;
  }

  Value call(const Node& node) {
    const std::string& name = node.name;
    const std::size_t count = node.parts.size();
    if (name == "if" && count == 3) return value(node.parts[value(node.parts[0]).truth() ? 1 : 2]);
    if ((name == "and" || name == "or") && count == 2) {
      Value left = value(node.parts[0]);
      return left.truth() == (name == "or") ? left : value(node.parts[1]);
    }
    if (count == 2 && !is_identifier(name)) {
      const Value left = value(node.parts[0]);
      return binary(node, left, value(node.parts[1]));
    }
    List given = values(node);
    if ((name == "range" || name == "arange") && count >= 1 && count <= 3) return range(given, node);
    if (name == "min" || name == "max") {
      if (count == 1) given = items_of(given[0], node);
      if (given.empty()) fail(node.where, "this needs at least one value");
      return std::ranges::max(
          given, {}, [&](const Value& item) { return item.real(node.where) * (name == "min" ? -1 : 1); });
    }
    if (count == 2 && (name == "in" || name == "pow")) return binary(node, given[0], given[1]);
    if (count != 1) fail(node.where, fmt::format("there is no function '{}' of {} arguments", name, count));
    return function(node, given[0]);
  }

  const Names& names_;
  std::vector<std::pair<std::string, Value>> locals_;
  std::size_t steps_ = 0;
};

}  // namespace

bool Value::truth() const {
  if (is_list()) return !std::get<3>(held_)->empty();
  return is_text() ? !std::get<2>(held_)->empty() : real({}) != 0;
}

double Value::real(const Location& where) const {
  if (is_text() || is_list()) fail(where, "this needs a number");
  return is_integer() ? static_cast<double>(std::get<0>(held_)) : std::get<1>(held_);
}

std::int64_t Value::whole(const Location& where) const {
  if (is_integer()) return std::get<0>(held_);
  const double value = real(where);
  if (value != std::floor(value) || std::abs(value) > 0x1p62)
    fail(where, fmt::format("this needs a whole number below 2^62, not {}", value));
  return static_cast<std::int64_t>(value);
}

std::vector<Value> Value::items() const { return is_list() ? *std::get<3>(held_) : List{}; }

std::string Value::text() const {
  if (is_list()) return "a list";
  if (is_text()) return *std::get<2>(held_);
  if (is_integer()) return std::to_string(std::get<0>(held_));
  const std::string digits = fmt::format("{}", std::get<1>(held_));
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

Value evaluate(const Node& node, const Names& names) { return Evaluator(names).value(node); }

}  // namespace warpsmith::python
