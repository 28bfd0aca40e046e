#include "app/jobs/plain/host_values.hpp"

#include <algorithm>
#include <set>

#include "app/jobs/plain/elements.hpp"
#include "base/text.hpp"
#include "dsl/cuda/names.hpp"
#include "dsl/parse.hpp"

namespace warpsmith {
namespace {

using namespace cuda_text;

bool is_triple(const Outline& outline, std::size_t first, Token mark) {
  return outline.at(first) == mark && outline.at(first + 1) == mark && outline.at(first + 2) == mark;
}

bool is_integer_type(Token word) {
  static const std::set<Token> words{"int",  "unsigned", "long",    "size_t",
                                     "uint", "uint32_t", "int64_t", "uint64_t"};
  return words.contains(word);
}

// Every program has its own name for it.
bool rounds_up(Token function) {
  std::string name = lowercase(function);
  std::erase(name, '_');
  return name.ends_with("ceildiv") || name.ends_with("divup") || name.ends_with("divceil") || name == "cdiv";
}

std::optional<std::int64_t> integer_in(Token literal) {
  return parse_integer(literal.substr(0, literal.find_first_of("uUlL")));
}

}  // namespace

std::optional<LaunchSite> launch_site(const Outline& outline, std::string_view kernel) {
  for (std::size_t i = 0; i < outline.code.size(); ++i) {
    if (outline.at(i) != kernel || outline.at(i + 1) != "<") continue;
    LaunchSite site{i};
    std::size_t opening = i + 1;
    if (!is_triple(outline, opening, "<")) {
      site.template_arguments = split(outline.between(opening + 1, outline.closing(opening)), true);
      opening = outline.closing(opening) + 1;
    }
    if (!is_triple(outline, opening, "<")) continue;
    std::size_t end = opening;
    while (end < outline.code.size() && !(is_triple(outline, end, ">") && outline.at(end + 3) == "(")) ++end;
    if (end == outline.code.size()) break;
    site.configuration = split(outline.between(opening + 3, end), false);
    site.arguments = split(outline.between(end + 4, outline.closing(end + 3)), false);
    if (site.configuration.size() >= 2) return site;
  }
  return std::nullopt;
}

std::optional<std::int64_t> literal_constant(const Outline& outline, Token name) {
  const auto values = values_of(outline, name);
  const auto same = [&](Tokens value) {
    return value.size() == 1 && value.front() == values.front().front();
  };
  return !values.empty() && std::ranges::all_of(values, same) ? parse_integer(values.front().front())
                                                              : std::nullopt;
}

// The last that the function gives it before the launch, or else the file's own.
Tokens HostValues::definition(Token name) const {
  const auto function = std::ranges::upper_bound(outline_.items, position_, {}, &Item::end);
  if (function == outline_.items.end()) return {};
  for (std::size_t i = position_; i-- > function->stop;) {
    if (outline_.at(i) != name || outline_.at(i - 1) == ".") continue;
    const Token next = outline_.at(i + 1);
    if ((next == "(" || next == "{") && (outline_.at(i - 1) == "dim3" || outline_.at(i - 1) == ","))
      return outline_.between(i + 2, outline_.closing(i + 1));
    if (next != "=" || outline_.at(i + 2) == "=") continue;
    const Tokens rest = outline_.between(i + 2, position_);
    const auto parts = split(Tokens(rest.begin(), std::ranges::find(rest, ";")), false);
    return parts.empty() ? Tokens() : parts.front();
  }
  const auto values = function->opening && has(outline_.heading(*function), name) ? std::vector<Tokens>()
                                                                                  : values_of(outline_, name);
  return values.empty() ? Tokens() : values.front();
}

std::vector<Tokens> HostValues::axes(Tokens tokens) const {
  Tokens sizes = tokens.size() == 1 && !known.contains(std::string(tokens.front()))
                     ? definition(tokens.front())
                     : tokens;
  const bool constructed = sizes.size() > 3 && sizes.front() == "dim3";
  if (constructed) sizes = sizes.subspan(2, sizes.size() - 3);
  auto parts = split(sizes, false);
  const bool declared = !sizes.empty() && sizes.data() != tokens.data() &&
                        sizes.data() > outline_.code.data() &&
                        sizes.data() < outline_.code.data() + outline_.code.size() &&
                        outline_.at(outline_.position(sizes.front()) - 1) != "=";
  return constructed || declared ? parts : std::vector{tokens};
}

bool HostValues::write_name(Tokens tokens, std::size_t& next, std::string& text, int depth) const {
  const Token name = tokens[next];
  const auto ahead = [&](std::size_t steps) {
    return next + steps < tokens.size() ? tokens[next + steps] : "";
  };
  const auto bracketed = [&](Tokens inner) {
    text += '(';
    const bool written = write(inner, text, depth + 1);
    text += ')';
    return written;
  };
  if (name == "sizeof") {
    const auto elements = ahead(3) == ")" ? elements_called(ahead(2)) : std::nullopt;
    next += 3;
    if (elements) text += std::to_string(elements->width * info(elements->type).bytes);
    return elements.has_value();
  }
  if (ahead(1) == "(") {
    if (rounds_up(name) || name == "min" || name == "max") text += rounds_up(name) ? "cdiv" : name;
    return rounds_up(name) || name == "min" || name == "max" || is_integer_type(name);
  }
  if (ahead(1) == ".") {
    const auto sizes = axes(tokens.subspan(next, 1));
    const std::size_t axis = std::string_view("xyz").find(ahead(2));
    next += 2;
    return axis < sizes.size() && sizes[axis].front() != name && bracketed(sizes[axis]);
  }
  const Tokens own = definition(name);
  const std::size_t length = text.size();
  if (!known.contains(std::string(name)) && !own.empty() &&
      (own.size() != 1 || !literal_constant(outline_, name)) && bracketed(own))
    return true;
  text.resize(length);
  text += name;
  return true;
}

bool HostValues::write(Tokens tokens, std::string& text, int depth) const {
  constexpr int deepest = 6;
  constexpr std::size_t longest = 1000;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (depth > deepest || text.size() > longest) return false;
    std::size_t end = i + 1;
    while (end < tokens.size() && is_integer_type(tokens[end])) ++end;
    if (tokens[i] == "(" && end > i + 1 && end < tokens.size() && tokens[end] == ")") {
      i = end;
    } else if (is_identifier(tokens[i])) {
      if (!write_name(tokens, i, text, depth)) return false;
    } else if (const auto number = integer_in(tokens[i])) {
      text += std::to_string(*number);
    } else if (std::string_view("+-*/%<>(),").find(tokens[i]) != std::string_view::npos) {
      text += tokens[i];
    } else {
      return false;
    }
  }
  return true;
}

std::optional<Expr> HostValues::value(Tokens tokens) const {
  std::string text;
  if (!write(tokens, text, 0)) return std::nullopt;
  try {
    return parse_expression({make_source("the host's code", text), 0, text.size()}).substitute(known);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<Expr> HostValues::allocated(Token pointer) const {
  for (std::size_t i = 0; i < outline_.code.size(); ++i) {
    if (!outline_.at(i).starts_with("cudaMalloc") || outline_.at(i + 1) != "(") continue;
    const auto arguments = split(outline_.between(i + 2, outline_.closing(i + 1)), false);
    if (arguments.size() < 2 || !has(arguments[0], pointer)) continue;
    HostValues there(outline_, i);
    there.known = known;
    return there.value(arguments[1]);
  }
  return std::nullopt;
}

}  // namespace warpsmith
