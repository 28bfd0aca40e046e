// A user's CUDA source as tokens, and the declarations at its top level. Nothing is preprocessed, so that
// each token keeps its place in the text.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::cuda_text {

/// A word, a literal or a single mark. It points into the source.
using Token = std::string_view;
using Tokens = std::span<const Token>;

struct Directive {
  std::string_view text;
  /// Those after the '#'.
  std::vector<Token> tokens;
  /// The position of the code's next token.
  std::size_t before = 0;

  [[nodiscard]] Token word(std::size_t position) const {
    return position < tokens.size() ? tokens[position] : "";
  }
  /// Whether it defines a macro that takes no arguments.
  [[nodiscard]] bool defines_object() const;
};

/// A declaration outside classes and functions, by the positions of its tokens.
struct Item {
  std::size_t first = 0;
  /// The brace or the semicolon that ends its heading.
  std::size_t stop = 0;
  std::size_t end = 0;
  /// Of a function: the parenthesis after its name.
  std::optional<std::size_t> opening;
};

/// The source must outlive it.
class Outline {
 public:
  explicit Outline(std::string_view text);

  std::string_view source;
  /// Without blanks, comments and directives.
  std::vector<Token> code;
  std::vector<Directive> directives;
  /// Branches of an #if may each open a brace. They end before such a declaration.
  std::vector<Item> items;

  /// Empty beyond both ends.
  [[nodiscard]] Token at(std::size_t position) const { return position < code.size() ? code[position] : ""; }
  [[nodiscard]] Tokens between(std::size_t first, std::size_t end) const;
  [[nodiscard]] std::size_t offset(Token token) const {
    return static_cast<std::size_t>(token.data() - source.data());
  }
  [[nodiscard]] std::size_t position(const Token& token) const {
    return static_cast<std::size_t>(&token - code.data());
  }
  /// The position of the bracket that closes this one, or the end of the code.
  [[nodiscard]] std::size_t closing(std::size_t opening) const;

  [[nodiscard]] Tokens heading(const Item& item) const { return between(item.first, item.stop); }
  [[nodiscard]] Tokens body(const Item& item) const { return between(item.stop, item.end); }
  /// Empty unless it is a function with a body.
  [[nodiscard]] Token name(const Item& item) const;
  [[nodiscard]] std::vector<Tokens> parameters(const Item& function) const;
  [[nodiscard]] bool is_kernel(const Item& item) const;
  /// The functions of this name, then those that they call, in the order of the source.
  [[nodiscard]] std::vector<Item> reached_from(std::string_view function) const;
  /// The definition of a kernel; null if macros hide it.
  [[nodiscard]] const Item* kernel(std::string_view kernel_name) const;

  /// Whether the code or a directive has this token.
  [[nodiscard]] bool mentions(Token word) const;
  /// "file.cu:12", by the #line directives.
  [[nodiscard]] std::string place(Token token) const;
};

std::vector<Token> tokens_of(std::string_view text);
bool has(Tokens tokens, Token word);
/// The text from the first of them to the last, with what lies between.
std::string_view spanned(Tokens tokens);
/// At the commas outside brackets. With `angles`, < and > are brackets too.
std::vector<Tokens> split(Tokens tokens, bool angles);
/// "ns::blur<float, 4>" gives "blur".
std::string short_name(std::string_view kernel);

}  // namespace warpsmith::cuda_text
