// The grammar of Python's expressions, as far as python.hpp goes, on Boost.Spirit X3.
#include <fmt/format.h>

#include <algorithm>
#include <boost/spirit/home/x3.hpp>
#include <boost/spirit/home/x3/binary.hpp>

#include "app/jobs/plain/python.hpp"
#include "base/text.hpp"

namespace warpsmith::python {
namespace {

// Each level takes a frame for every precedence.
constexpr int deepest = 64;

namespace x3 = boost::spirit::x3;
using Kind = Node::Kind;

auto digits() { return +x3::omit[x3::char_('0', '9')]; }
auto letter() { return x3::omit[x3::char_('a', 'z') | x3::char_('A', 'Z') | x3::char_('_')]; }
auto word() { return letter() >> *(letter() | digits()); }
auto number() {
  return ((digits() >> -('.' >> -digits())) | ('.' >> digits())) >>
         -((x3::lit('e') | 'E') >> -(x3::lit('-') | '+') >> digits());
}
auto between(char quote) { return quote >> *(x3::omit[x3::byte_] - quote) >> quote; }

// From the loosest to the tightest.
const std::vector<std::vector<std::string>>& levels() {
  static const std::vector<std::vector<std::string>> table{
      {"or"},     {"and"},
      {"not"},    {"==", "!=", "<=", ">=", "<", ">", "in", "not"},
      {"|"},      {"^"},
      {"&"},      {"<<", ">>"},
      {"+", "-"}, {"*", "//", "/", "%"}};
  return table;
}
constexpr std::size_t negation_level = 2;
constexpr std::size_t comparison_level = 3;

class Parser {
 public:
  explicit Parser(const Location& range)
      : token_{range.file, range.offset, 0}, end_(range.offset + range.length) {
    advance();
  }

  Node whole() {
    Node node = conditional();
    if (token_.length != 0) expected("nothing more");
    return node;
  }

 private:
  void advance() {
    const char* const text = token_.file->text.data();
    const char* position = text + token_.offset + token_.length;
    x3::parse(position, text + end_, *(x3::lit(' ') | '\t' | '\n'));
    token_.offset = static_cast<std::size_t>(position - text);
    x3::parse(position, text + end_,
              (word() >> *('.' >> word())) | number() | between('"') | between('\'') | "**" | "//" | "==" |
                  "!=" | "<=" | ">=" | "<<" | ">>" | x3::omit[x3::byte_]);
    token_.length = static_cast<std::size_t>(position - text) - token_.offset;
    text_ = token_.text();
  }

  [[noreturn]] void expected(const std::string& what) const {
    fail(token_, fmt::format("expected {}, but found {}", what,
                             text_.empty() ? "the end" : fmt::format("'{}'", cut_short(text_, 40))));
  }

  bool accept(std::string_view text) {
    if (text_ != text) return false;
    advance();
    return true;
  }

  void expect(const std::string& text) {
    if (!accept(text)) expected("'" + text + "'");
  }

  static Node joined(Kind kind, std::string name, std::vector<Node> parts, const Location& where) {
    Node node{kind, std::move(name), {}, std::move(parts), where};
    for (const auto& part : node.parts) {
      node.size += part.size;
      node.depth = std::max(node.depth, part.depth + 1);
    }
    if (node.size > max_expression_terms || node.depth > max_expression_depth)
      fail(where, fmt::format("this expression is too large: the limits are {} levels and {} terms",
                              max_expression_depth, max_expression_terms));
    return node;
  }

  template <class... Part>
  static Node call(std::string name, const Location& where, Part... given) {
    std::vector<Node> parts;
    (parts.push_back(std::move(given)), ...);
    return joined(Kind::call, std::move(name), std::move(parts), where);
  }

  template <class Read>
  Node nested(Read read) {
    if (++nesting_ > deepest) fail(token_, fmt::format("nested too deeply: the limit is {} levels", deepest));
    Node node = read();
    --nesting_;
    return node;
  }

  Node conditional() {
    return nested([this] {
      Node value = chain(0);
      const Location where = token_;
      if (!accept("if")) return value;
      Node condition = chain(0);
      expect("else");
      return call("if", where, std::move(condition), std::move(value), conditional());
    });
  }

  Node chain(std::size_t level) {
    if (level == levels().size()) return unary();
    Location where = token_;
    if (level == negation_level)
      return accept("not") ? call("not", where, nested([&] { return chain(level); })) : chain(level + 1);
    Node left = chain(level + 1);
    std::optional<Node> compared;
    while (std::ranges::find(levels()[level], text_) != levels()[level].end()) {
      where = token_;
      const std::string name = text_;
      advance();
      if (name == "not") expect("in");
      Node right = chain(level + 1);
      if (level != comparison_level) {
        left = call(name, where, std::move(left), std::move(right));
        continue;
      }
      // a < b < c is a < b and b < c.
      Node link = call(name == "not" ? "in" : name, where, std::move(left), right);
      if (name == "not") link = call("not", where, std::move(link));
      compared = compared ? call("and", where, std::move(*compared), std::move(link)) : std::move(link);
      left = std::move(right);
    }
    return compared ? std::move(*compared) : std::move(left);
  }

  Node unary() {
    const Location where = token_;
    const auto operand = [this] { return nested([this] { return unary(); }); };
    if (accept("+")) return operand();
    if (accept("-")) return call("-", where, Node{.where = where}, operand());
    Node base = atom();
    while (accept("[")) {
      base = call("[]", where, std::move(base), conditional());
      expect("]");
    }
    return accept("**") ? call("**", where, std::move(base), operand()) : std::move(base);
  }

  Node atom() {
    const Location where = token_;
    const std::string text = text_;
    if (accept("[")) return sequence("]", where);
    if (accept("{")) return sequence("}", where);
    if (accept("(")) return sequence(")", where, true);
    Node node{.where = where};
    const std::string plain = text.substr(text.rfind('.') + 1);
    if (text.size() > 1 && (text[0] == '"' || text[0] == '\'')) {
      node.literal = text.substr(1, text.size() - 2);
    } else if (const auto integer = parse_integer(text)) {
      node.literal = *integer;
    } else if (const auto real = is_identifier(text) ? std::nullopt : parse_real(text)) {
      node.literal = *real;
    } else if (lowercase(text) == "true" || lowercase(text) == "false") {
      node.literal = std::int64_t{lowercase(text) == "true" ? 1 : 0};
    } else if (is_identifier(plain) && (plain == text || text == "math." + plain || text == "np." + plain)) {
      node = {Kind::name, plain, {}, {}, where};
    } else {
      expected("a value");
    }
    advance();
    if (node.kind != Kind::name || !accept("(")) return node;
    Node arguments = sequence(")", where);
    return arguments.kind == Kind::list ? joined(Kind::call, plain, std::move(arguments.parts), where)
                                        : call(plain, where, std::move(arguments));
  }

  // With `groups`, one item without a comma stands for itself.
  Node sequence(const std::string& closing, const Location& where, bool groups = false) {
    std::vector<Node> items;
    for (std::size_t size = 0; !accept(closing);) {
      if (!items.empty()) expect(",");
      if (!items.empty() && accept(closing)) break;
      Node item = conditional();
      if (closing == "}" && accept(":")) item = joined(Kind::list, "", {item, conditional()}, where);
      if (items.empty() && accept("for")) return comprehension(std::move(item), closing, where);
      if (items.empty() && groups && accept(closing)) return item;
      size += item.size;
      if (size > max_expression_terms)
        fail(where,
             fmt::format("this list has more than {} terms, which is the limit", max_expression_terms));
      items.push_back(std::move(item));
    }
    return joined(Kind::list, "", std::move(items), where);
  }

  Node comprehension(Node element, const std::string& closing, const Location& where) {
    const std::string variable = text_;
    if (!is_identifier(variable)) expected("a name");
    advance();
    expect("in");
    Node list = nested([this] { return chain(0); });
    Node condition =
        accept("if") ? nested([this] { return chain(0); }) : Node{.literal = std::int64_t{1}, .where = where};
    expect(closing);
    return joined(Kind::comprehension, variable, {std::move(element), std::move(list), std::move(condition)},
                  where);
  }

  Location token_;
  std::size_t end_;
  std::string text_;
  int nesting_ = 0;
};

}  // namespace

Node parse(const Location& where) { return Parser(where).whole(); }

}  // namespace warpsmith::python
