#include "dsl/cuda/outline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/spirit/home/x3.hpp>
#include <boost/spirit/home/x3/binary.hpp>
#include <set>

#include "base/text.hpp"

namespace warpsmith::cuda_text {
namespace {

// Without `directives`, a '#' is a mark like any other.
std::vector<Token> lex(std::string_view text, std::vector<Directive>* directives) {
  namespace x3 = boost::spirit::x3;
  const auto any = x3::omit[x3::byte_];
  const auto comment = ("//" >> *(any - '\n')) | ("/*" >> *(any - "*/") >> "*/");
  const auto literal = [&](char quote) { return quote >> *(('\\' >> any) | (any - quote - '\n')) >> quote; };
  const auto word =
      +x3::omit[x3::char_('a', 'z') | x3::char_('A', 'Z') | x3::char_('0', '9') | x3::char_('_')];
  std::vector<Token> tokens;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data();
       x3::parse(at, end, *(x3::lit(' ') | '\t' | '\n' | "\\\n" | comment)) && at != end;) {
    const char* const start = at;
    if (directives != nullptr &&
        x3::parse(at, end, '#' >> *(x3::lit("\\\n") | literal('"') | comment | (any - '\n')))) {
      directives->push_back({{start, at}, lex({start + 1, at}, nullptr), tokens.size()});
    } else if (x3::parse(at, end, word | literal('"') | literal('\'') | any)) {
      tokens.emplace_back(start, at);
    }
  }
  return tokens;
}

int depth_change(Token token, bool angles = false) {
  if (token == "(" || token == "[" || token == "{" || (angles && token == "<")) return 1;
  return token == ")" || token == "]" || token == "}" || (angles && token == ">") ? -1 : 0;
}

// A name is the last word before a parenthesis, but for attributes, which begin with two underscores.
std::optional<std::size_t> opening_in(const Outline& outline, const Item& item) {
  std::optional<std::size_t> found;
  for (std::size_t i = item.first + 1; i < item.stop && !(found && outline.at(i) == ":"); ++i) {
    if (outline.at(i) != "(") continue;
    const Token before = outline.at(i - 1);
    if (is_identifier(before) && !before.starts_with("__") && before != "noexcept" && before != "decltype" &&
        before != "alignas")
      found = i;
    i = outline.closing(i);
  }
  return found;
}

}  // namespace

bool Directive::defines_object() const {
  return word(0) == "define" && tokens.size() > 1 &&
         (word(2) != "(" || tokens[2].data() != tokens[1].data() + tokens[1].size());
}

Outline::Outline(std::string_view text) : source(text) {
  code = lex(text, &directives);
  for (std::size_t first = 0; first < code.size();) {
    Item item{first, first};
    while (item.stop < code.size() && at(item.stop) != "{" && at(item.stop) != "}" && at(item.stop) != ";")
      ++item.stop;
    if (item.stop == code.size()) return;
    const bool scope = has(heading(item), "namespace") || (item.stop - first == 2 && at(first) == "extern");
    item.end = (at(item.stop) == "{" && !scope ? closing(item.stop) : item.stop) + 1;
    if (item.end > code.size()) return;
    item.opening = opening_in(*this, item);
    items.push_back(item);
    first = item.end;
  }
}

Tokens Outline::between(std::size_t first, std::size_t end) const {
  end = std::min(end, code.size());
  return first < end ? Tokens(code).subspan(first, end - first) : Tokens();
}

// Only brackets of its own kind are counted, since macros and #if may leave others open.
std::size_t Outline::closing(std::size_t opening) const {
  constexpr std::string_view pairs = "()[]{}<>";
  const Token close = pairs.substr(pairs.find(code[opening]) + 1, 1);
  int depth = 0;
  for (std::size_t i = opening; i < code.size(); ++i) {
    depth += static_cast<int>(code[i] == code[opening]) - static_cast<int>(code[i] == close);
    if (depth == 0) return i;
  }
  return code.size();
}

Token Outline::name(const Item& item) const {
  return item.opening && at(item.stop) == "{" ? code[*item.opening - 1] : "";
}

std::vector<Tokens> Outline::parameters(const Item& function) const {
  if (!function.opening) return {};
  return split(between(*function.opening + 1, closing(*function.opening)), true);
}

bool Outline::is_kernel(const Item& item) const {
  return !name(item).empty() && has(heading(item), "__global__");
}

const Item* Outline::kernel(std::string_view kernel_name) const {
  const auto found = std::ranges::find_if(
      items, [&](const Item& item) { return name(item) == kernel_name && is_kernel(item); });
  return found == items.end() ? nullptr : &*found;
}

std::vector<Item> Outline::reached_from(std::string_view function) const {
  std::set<Token> words{function};
  std::vector<bool> reached(items.size());
  for (bool grew = true; grew;) {
    grew = false;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (reached[i] || name(items[i]).empty() || !words.contains(name(items[i]))) continue;
      if (name(items[i]) != function && !is_kernel(items[i]) && !has(heading(items[i]), "__device__"))
        continue;
      reached[i] = grew = true;
      words.insert(body(items[i]).begin(), body(items[i]).end());
    }
  }
  std::vector<Item> found;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (reached[i]) found.push_back(items[i]);
  }
  std::ranges::stable_partition(found, [&](const Item& item) { return name(item) == function; });
  return found;
}

bool Outline::mentions(Token word) const {
  return has(code, word) ||
         std::ranges::any_of(directives, [&](const Directive& each) { return has(each.tokens, word); });
}

std::string Outline::place(Token token) const {
  std::string_view file;
  std::int64_t line = 1;
  std::size_t from = 0;
  for (const auto& directive : directives) {
    if (directive.word(0) != "line" || directive.word(2).size() < 2 || offset(directive.text) > offset(token))
      continue;
    file = directive.word(2).substr(1, directive.word(2).size() - 2);
    line = parse_integer(directive.word(1)).value_or(1) - 1;
    from = offset(directive.text);
  }
  return fmt::format("{}:{}", file,
                     line + std::ranges::count(source.substr(from, offset(token) - from), '\n'));
}

std::vector<Token> tokens_of(std::string_view text) { return lex(text, nullptr); }

bool has(Tokens tokens, Token word) { return std::ranges::find(tokens, word) != tokens.end(); }

std::string_view spanned(Tokens tokens) {
  if (tokens.empty()) return {};
  const char* const first = tokens.front().data();
  return {first, static_cast<std::size_t>(tokens.back().data() - first) + tokens.back().size()};
}

std::vector<Tokens> split(Tokens tokens, bool angles) {
  std::vector<Tokens> parts;
  std::size_t first = 0;
  int depth = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    depth += depth_change(tokens[i], angles);
    if (depth != 0 || tokens[i] != ",") continue;
    parts.push_back(tokens.subspan(first, i - first));
    first = i + 1;
  }
  if (first < tokens.size()) parts.push_back(tokens.subspan(first));
  return parts;
}

std::string short_name(std::string_view kernel) {
  const std::string_view qualified = trimmed(kernel.substr(0, kernel.find('<')));
  return std::string(qualified.substr(qualified.rfind(':') + 1));
}

}  // namespace warpsmith::cuda_text
