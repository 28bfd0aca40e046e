#include "dsl/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/spirit/home/x3.hpp>
#include <boost/spirit/home/x3/binary.hpp>
#include <set>

#include "base/text.hpp"
#include "dsl/parse.hpp"

namespace warpsmith {
namespace {

namespace x3 = boost::spirit::x3;

// Spirit's character classes assert on bytes above 127, so the grammar is written with ranges.
namespace grammar {

auto any() { return x3::omit[x3::byte_]; }
auto letter() { return x3::char_('a', 'z') | x3::char_('A', 'Z') | x3::char_('_'); }
auto name_tail() { return x3::omit[letter() | x3::char_('0', '9')]; }
auto name() { return x3::omit[letter()] >> *name_tail(); }
auto comment() { return ("//" >> *(any() - '\n')) | ("/*" >> *(any() - "*/") >> "*/"); }
auto blank() { return x3::lit(' ') | '\t' | '\n' | '\f' | "\xc2\xa0" | comment(); }
auto string() { return '"' >> *(('\\' >> any()) | (any() - '"' - '\n')) >> '"'; }
auto character() { return '\'' >> -x3::lit('\\') >> any() >> '\''; }
// Braces inside comments, strings and characters do not count. An unclosed comment ends the match.
auto code_between_braces() { return *(comment() | string() | character() | (any() - '{' - '}' - "/*")); }

template <class T>
auto store(T& target) {
  return [&target](auto& context) { target = x3::_attr(context); };
}

auto integer(std::int64_t& value) {
  const auto hex = (x3::lit("0x") | "0X") >> x3::uint_parser<std::int64_t, 16>{}[store(value)];
  return (hex | x3::uint_parser<std::int64_t>{}[store(value)]) >> !(name_tail() | '.');
}

x3::symbols<const Spelling*> operators(bool binary) {
  x3::symbols<const Spelling*> table;
  for (const auto& spelling : spellings()) {
    const bool unary =
        spelling.op == Op::negate || spelling.op == Op::logical_not || spelling.op == Op::bit_not;
    if (binary ? spelling.precedence > 0 : unary) table.add(spelling.text, &spelling);
  }
  return table;
}

}  // namespace grammar

class Nested {
 public:
  Nested(int& nesting, Reader& reader) : nesting_(nesting) {
    if (++nesting_ > max_nesting)
      fail(reader.here(), fmt::format("nested too deeply: the limit is {} levels", max_nesting));
  }
  ~Nested() { --nesting_; }
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;

 private:
  int& nesting_;
};

}  // namespace

Reader::Reader(const Location& range)
    : file_(range.file), at_(range.offset), end_(range.offset + range.length) {}

template <class Parser>
bool Reader::match(const Parser& parser) {
  const char* const text = file_->text.data();
  const char* position = text + at_;
  if (!x3::parse(position, text + end_, parser)) return false;
  at_ = static_cast<std::size_t>(position - text);
  return true;
}

void Reader::skip() {
  match(*grammar::blank());
  if (match(&x3::lit("/*"))) fail({file_, at_, 2}, "this comment is never closed");
}

Location Reader::here() {
  skip();
  const std::size_t start = at_;
  if (!match(+grammar::name_tail())) match(grammar::any() >> *x3::omit[x3::char_('\x80', '\xbf')]);
  Location token = since(start);
  at_ = start;
  return token;
}

void Reader::expected(const std::string& what) {
  constexpr std::size_t longest_shown = 40;
  const Location token = here();
  const std::string found =
      token.length == 0 ? "the end" : fmt::format("'{}'", cut_short(token.text(), longest_shown));
  fail(token, fmt::format("expected {}, but found {}", what, found));
}

bool Reader::accept(char punctuation) { return match(*grammar::blank() >> x3::lit(punctuation)); }

void Reader::expect(char punctuation) {
  if (accept(punctuation)) return;
  // A semicolon is missing where the declaration ends, which is often the line before the next token.
  if (punctuation == ';' && match(&(*(x3::lit(' ') | '\t' | grammar::comment()) >> '\n')))
    fail({file_, at_, 1}, "expected ';'");
  expected(fmt::format("'{}'", punctuation));
}

bool Reader::accept_keyword(const char* keyword) {
  const std::size_t start = at_;
  if (at_name() && lowercase(name().text) == keyword) return true;
  at_ = start;
  return false;
}

void Reader::expect_keyword(const char* keyword) {
  if (!accept_keyword(keyword)) expected(fmt::format("'{}'", keyword));
}

void Reader::expect_end() {
  skip();
  if (at_ != end_) expected("nothing more");
}

bool Reader::at_name() { return match(&(*grammar::blank() >> grammar::name())); }

Word Reader::name() {
  skip();
  const std::size_t start = at_;
  if (!match(grammar::name())) expected("a name");
  return {since(start).text(), since(start)};
}

std::size_t Reader::one_of(const std::vector<std::string>& options, const char* what) {
  if (!at_name()) expected(fmt::format("a {}", what));
  const Word word = name();
  const auto index = find_name(options, word.text);
  if (!index)
    fail(word.where, fmt::format("unknown {} '{}'{}", what, word.text, suggestion(word.text, options)));
  return *index;
}

Word Reader::quoted() {
  skip();
  const std::size_t start = at_;
  if (!match('"' >> *(grammar::any() - '"' - '\n') >> '"')) expected("text between double quotes");
  return {file_->text.substr(start + 1, at_ - start - 2), since(start)};
}

double Reader::real() {
  skip();
  const std::size_t start = at_;
  const auto sign = -(x3::lit('-') | '+');
  const auto digits = +x3::omit[x3::char_('0', '9') | x3::char_('.')];
  const bool found = match(sign >> digits >> -((x3::lit('e') | 'E') >> sign >> digits));
  const auto value = found ? parse_real(since(start).text()) : std::nullopt;
  if (value) return *value;
  at_ = start;
  expected("a number");
}

Word Reader::number() {
  const std::size_t start = here().offset;
  real();
  return {since(start).text(), since(start)};
}

std::optional<Expr> Reader::real_or_expression(double& number) {
  const auto literal = +x3::omit[x3::char_('0', '9') | x3::char_(".eE+-")];
  const std::size_t start = here().offset;
  const bool alone = match(literal) && parse_real(since(start).text()) &&
                     match(&(*grammar::blank() >> (x3::lit(',') | ')')));
  at_ = start;
  if (!alone) return expression();
  number = real();
  return std::nullopt;
}

Expr Reader::expression() {
  const Nested nested(nesting_, *this);
  const std::size_t start = here().offset;
  Expr condition = chain(1);
  if (!accept('?')) return condition;
  const Expr yes = expression();
  expect(':');
  const Expr no = expression();
  return Expr::apply(Op::select, {condition, yes, no}, since(start));
}

Expr Reader::chain(int least_precedence) {
  static const auto binary = grammar::operators(true);
  const std::size_t start = here().offset;
  Expr left = operand();
  for (;;) {
    const std::size_t before = at_;
    const Spelling* spelling = nullptr;
    skip();
    if (!match(binary[grammar::store(spelling)]) || spelling->precedence < least_precedence) {
      at_ = before;
      return left;
    }
    const Expr right = chain(spelling->precedence + 1);
    left = Expr::apply(spelling->op, {left, right}, since(start));
  }
}

Expr Reader::operand() {
  static const auto unary = grammar::operators(false);
  const std::size_t start = here().offset;
  const Spelling* spelling = nullptr;
  std::int64_t number = 0;
  if (match(unary[grammar::store(spelling)]) || accept('+')) {
    const Nested nested(nesting_, *this);
    const Expr inner = operand();
    return spelling != nullptr ? Expr::apply(spelling->op, {inner}, since(start)) : inner;
  }
  if (match(grammar::integer(number))) return {number, since(start)};
  if (match(&x3::char_('0', '9'))) expected("a whole number below 2^63");
  if (accept('(')) {
    Expr inner = expression();
    expect(')');
    return inner;
  }
  if (!at_name()) expected("an expression");
  Word word = name();
  return accept('(') ? call(word) : Expr::named(std::move(word));
}

Expr Reader::call(const Word& function) {
  static const std::vector<std::string> names{"cdiv", "min", "max"};
  const auto index = find_name(names, function.text);
  if (!index)
    fail(function.where,
         fmt::format("unknown function '{}'{}", function.text, suggestion(function.text, names)));
  const Op op = std::array{Op::cdiv, Op::min, Op::max}[*index];
  const auto arguments = expressions(max_expression_depth);
  expect(')');
  const Location where = since(function.where.offset);
  if (arguments.size() < 2 || (op == Op::cdiv && arguments.size() > 2)) {
    fail(where, fmt::format("{} takes two arguments{}", function.text, op == Op::cdiv ? "" : " or more"));
  }
  Expr result = arguments.front();
  for (std::size_t i = 1; i < arguments.size(); ++i) result = Expr::apply(op, {result, arguments[i]}, where);
  return result;
}

std::int64_t Reader::constant() {
  const Expr expr = expression();
  const auto value = expr.evaluate();
  if (!value) fail(expr.where(), "expected a constant whole number");
  return *value;
}

std::vector<Expr> Reader::expressions(std::size_t most) {
  std::vector<Expr> exprs;
  list([&] {
    if (exprs.size() == most) fail(here(), fmt::format("at most {} values can stand here", most));
    exprs.push_back(expression());
  });
  return exprs;
}

Array Reader::array(Type type) {
  Word word = name();
  expect('[');
  auto extents = expressions(max_rank);
  expect(']');
  return {std::move(word.text), type, std::move(extents), std::move(word.where)};
}

Type Reader::type() { return static_cast<Type>(one_of(names_of(type_table()), "type")); }

Code Reader::code() {
  const Location opening = here();
  expect('{');
  for (std::size_t depth = 1; depth > 0;) {
    match(grammar::code_between_braces());
    if (match(x3::lit('{'))) {
      ++depth;
    } else if (match(x3::lit('}'))) {
      --depth;
    } else {
      skip();
      fail(opening, "this '{' is never closed");
    }
  }
  return {file_, opening.offset + 1, at_ - opening.offset - 2};
}

Code Reader::raw() {
  const Location opening = here();
  if (!match("R\"" >> *grammar::name_tail() >> '(')) expected("a raw string");
  const std::string closing = ")" + file_->text.substr(opening.offset + 2, at_ - opening.offset - 3) + '"';
  const std::size_t start = at_;
  const std::size_t end = file_->text.find(closing, start);
  if (end == std::string::npos || end + closing.size() > end_)
    fail(opening, "this raw string is never closed");
  at_ = end + closing.size();
  return {file_, start, end - start};
}

void Reader::list(const std::function<void()>& item) {
  item();
  while (accept(',')) item();
}

void Reader::block(const Declarations& declarations, const std::vector<std::string>& once) {
  std::vector<std::string> keywords;
  for (const auto& [keyword, action] : declarations) keywords.push_back(keyword);
  std::set<std::string> seen;
  const Location opening = here();
  expect('{');
  while (!accept('}')) {
    if (accept(';')) continue;
    const Location where = here();
    if (where.length == 0) fail(opening, "this '{' is never closed");
    if (++declarations_ > max_declarations)
      fail(where, fmt::format("a file has at most {} declarations", max_declarations));
    const std::string& keyword = keywords[one_of(keywords, "declaration")];
    if (!seen.insert(keyword).second && std::ranges::find(once, keyword) != once.end()) {
      fail(where, fmt::format("'{}' is declared twice", keyword));
    }
    declarations.at(keyword)(where);
  }
}

Expr parse_expression(const Location& where) {
  Reader reader(where);
  Expr expr = reader.expression();
  reader.expect_end();
  return expr;
}

}  // namespace warpsmith
