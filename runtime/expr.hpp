// The integer expression language of lets, constraints, extents and launch sizes.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/shape.hpp"
#include "base/source.hpp"
#include "runtime/launcher/formula.hpp"

namespace warpsmith {

/// Limits on one expression, with its lets written out.
inline constexpr std::size_t max_expression_depth = 200;
inline constexpr std::size_t max_expression_terms = 10'000;

using launcher::Op;

/// How an operation is written. Binary operators have C's precedence, higher binding tighter; the others have
/// 0.
struct Spelling {
  Op op;
  const char* text;
  int precedence;
};
std::span<const Spelling> spellings();

/// One value for each of many points. A shorter column stands for itself, repeated.
using Column = std::vector<std::int64_t>;

/// An immutable tree, cheap to copy. Arithmetic is 64-bit; overflow and division by zero give no value.
class Expr {
 public:
  Expr(std::int64_t number = 0, Location where = {});
  static Expr named(Word name);
  /// Stands for `slots[index]` in `evaluate`.
  static Expr slot(std::size_t index);
  /// Folds to a number where it can.
  static Expr apply(Op op, std::vector<Expr> operands, Location where = {});

  [[nodiscard]] Op op() const;
  /// The number, or the slot's index.
  [[nodiscard]] std::int64_t value() const;
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const std::vector<Expr>& operands() const;
  [[nodiscard]] const Location& where() const;

  /// The names and slots in it, with repeats.
  [[nodiscard]] std::vector<Expr> leaves() const;
  /// Replaces the names that `bindings` has.
  [[nodiscard]] Expr substitute(const std::map<std::string, Expr>& bindings) const;
  [[nodiscard]] std::optional<std::int64_t> evaluate(std::span<const std::int64_t> slots = {}) const;
  /// The same for many points at once. Of any two columns, one's length divides the other's. Where `evaluate`
  /// gives no value, this gives any.
  [[nodiscard]] Column evaluate_all(std::span<const Column> slots) const;
  [[nodiscard]] std::optional<std::int64_t> at(const Shape& shape) const;
  /// Text that parses back to the same expression. With another name for `cdiv`, it is C++.
  [[nodiscard]] std::string text(const char* cdiv = "cdiv") const;

 private:
  struct Node;
  explicit Expr(Node node);
  std::shared_ptr<const Node> node_;
};

using Bindings = std::map<std::string, Expr>;
Bindings bindings_of(const Shape& shape);

/// Fails at the first name that is not among `known`.
void check_names(const Expr& expr, const std::vector<std::string>& known);

inline Expr operator+(const Expr& a, const Expr& b) { return Expr::apply(Op::add, {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return Expr::apply(Op::multiply, {a, b}); }

}  // namespace warpsmith
