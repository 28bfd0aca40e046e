// The part of Python's expressions that T1 files and .npy headers are written in. Nothing in it can reach a
// file, a module or an attribute, and every evaluation is bounded.
#pragma once

#include <map>
#include <variant>
#include <vector>

#include "runtime/expr.hpp"

namespace warpsmith::python {

inline constexpr std::size_t max_items = 100'000;
inline constexpr std::size_t max_steps = 2'000'000;

/// A truth value is an integer, a tuple is a list, and a dictionary is a list of pairs.
class Value {
 public:
  Value(std::int64_t number = 0) : held_(number) {}
  Value(double number) : held_(number) {}
  Value(std::string text) : held_(std::make_shared<const std::string>(std::move(text))) {}
  Value(std::vector<Value> items) : held_(std::make_shared<const std::vector<Value>>(std::move(items))) {}

  [[nodiscard]] bool is_integer() const { return held_.index() == 0; }
  [[nodiscard]] bool is_text() const { return held_.index() == 2; }
  [[nodiscard]] bool is_list() const { return held_.index() == 3; }
  [[nodiscard]] bool truth() const;
  /// Each fails at `where` unless the value is of that sort.
  [[nodiscard]] double real(const Location& where) const;
  [[nodiscard]] std::int64_t whole(const Location& where) const;
  /// None, unless it is a list.
  [[nodiscard]] std::vector<Value> items() const;
  /// As C would write it; a text without its quotes.
  [[nodiscard]] std::string text() const;

 private:
  std::variant<std::int64_t, double, std::shared_ptr<const std::string>,
               std::shared_ptr<const std::vector<Value>>>
      held_;
};

struct Node {
  enum class Kind : std::uint8_t {
    literal,
    name,
    list,
    /// An operator or a function, by `name`. A conditional is "if", with the condition first.
    call,
    /// Parts: the element, the list, and the condition. `name` is the variable.
    comprehension,
  };

  Kind kind = Kind::literal;
  std::string name;
  Value literal;
  std::vector<Node> parts;
  Location where;
  std::size_t size = 1;
  std::size_t depth = 1;
};

using Names = std::map<std::string, Value>;

Node parse(const Location& where);
Value evaluate(const Node& node, const Names& names);

/// The same as an integer expression over the genes, whose names in `names` stand for their lists of values.
/// A quotient is rounded down.
Expr translate(const Node& node, const Names& names, const std::vector<std::string>& genes);

}  // namespace warpsmith::python
