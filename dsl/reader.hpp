// The pieces that both file grammars are made of (names, numbers, expressions, CUDA blocks), on Boost.Spirit
// X3. Each call skips blanks and comments, then consumes its piece or fails with a caret.
#pragma once

#include <functional>

#include "dsl/scope.hpp"

namespace warpsmith {

/// Enough to read back the text of any expression, which has brackets around each operation.
inline constexpr int max_nesting = 256;
static_assert(max_nesting > max_expression_depth + 1);
inline constexpr int max_declarations = 1000;

class Reader {
 public:
  /// What to do after each keyword of a block. It is told where the keyword stands.
  using Declarations = std::map<std::string, std::function<void(const Location&)>>;

  explicit Reader(const Location& range);

  bool accept(char punctuation);
  void expect(char punctuation);
  bool accept_keyword(const char* keyword);
  void expect_keyword(const char* keyword);
  void expect_end();
  [[nodiscard]] bool at_name();
  [[nodiscard]] bool at_end() { return here().offset == end_; }

  Word name();
  /// The position of the next name among `options`, in any letter case.
  std::size_t one_of(const std::vector<std::string>& options, const char* what);
  /// A string between double quotes, on one line, with no escapes.
  Word quoted();
  double real();
  /// A number before a comma or a closing bracket goes into `number`. Anything else is an expression.
  std::optional<Expr> real_or_expression(double& number);
  Expr expression();
  /// An expression without names.
  std::int64_t constant();
  /// Expressions between commas.
  std::vector<Expr> expressions(std::size_t most);
  /// `NAME[extent, ...]`
  Array array(Type type);
  Type type();
  /// A real number, as it is written.
  Word number();
  Code code();
  /// The text of a raw string, as C++ writes one: R"tag(text)tag".
  Code raw();

  /// Calls `item` once, and again after each comma.
  void list(const std::function<void()>& item);
  /// Declarations between braces. Those in `once` may not be repeated.
  void block(const Declarations& declarations, const std::vector<std::string>& once);

  /// The next token, for errors.
  Location here();

 private:
  template <class Parser>
  bool match(const Parser& parser);
  [[noreturn]] void expected(const std::string& what);
  [[nodiscard]] Location since(std::size_t start) const { return {file_, start, at_ - start}; }
  void skip();
  Expr chain(int least_precedence);
  Expr operand();
  Expr call(const Word& function);

  Source file_;
  std::size_t at_;
  std::size_t end_;
  int nesting_ = 0;
  int declarations_ = 0;
};

}  // namespace warpsmith
