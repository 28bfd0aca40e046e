// An operator's constants, tensors and hooks as C++, for its reference and for kernels alike.
#pragma once

#include "dsl/operator.hpp"

namespace warpsmith {

/// After a #line, so that errors point into its file.
std::string quoted_code(const Code& code);
std::string constant_definition(const std::string& name, std::int64_t value);
std::string extent_list(const std::vector<Expr>& extents, const Bindings& bindings);
Bindings constant_dims(const Operator& op, const Shape& shape);

/// The type of a C++ value, and the expression that makes it.
struct Typed {
  std::string type;
  std::string value;
};

class OperatorCode {
 public:
  enum class Form : std::uint8_t { reference, kernel };

  OperatorCode(const Operator& op, const Shape& shape, Form form);

  /// The headers that the rest needs, and macros for what the operator has.
  [[nodiscard]] std::string preamble(bool with_hooks) const;
  /// The dims that do not vary, the lets that follow from them, the types and the parameters.
  [[nodiscard]] std::string constants() const;
  /// The other lets, for the top of a function.
  [[nodiscard]] std::string varying_lets() const;
  /// A namespace that holds `real`, the constants, the helpers, `struct Hooks` and then `more`.
  [[nodiscard]] std::string hooks_namespace(const std::string& more = "") const;
  [[nodiscard]] std::string namespace_name() const;
  /// The braces that make a `Hooks`, where the tensors' pointers and the dims that vary are in scope.
  [[nodiscard]] std::string hooks_value() const;

  /// A `ws::Tensor`, `ws::View` or `ws::Stack`, for a tensor that callers pass or a view.
  [[nodiscard]] Typed array(const Array& array) const;
  /// An input as a hook or a reference reads it: as numbers.
  [[nodiscard]] Typed input(const Array& array) const;
  /// Tensors that are read, and then views.
  [[nodiscard]] std::vector<const Array*> inputs() const;
  [[nodiscard]] std::string number_type(Type type) const;

 private:
  [[nodiscard]] bool mentioned(const std::string& name) const;
  [[nodiscard]] std::string formula(const Expr& expr) const;
  [[nodiscard]] std::vector<std::pair<std::string, Typed>> members() const;
  [[nodiscard]] std::string hooks_struct() const;
  [[nodiscard]] std::string visitors() const;

  const Operator& op_;
  Bindings bindings_;
  Form form_;
};

}  // namespace warpsmith
