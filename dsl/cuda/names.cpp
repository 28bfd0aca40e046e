#include "dsl/cuda/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace warpsmith::cuda_text {
namespace {

constexpr const char* macro_prefix = "ws_gene_";

/// By the positions of tokens: the name, and the end of the code in which it means this.
struct Declaration {
  std::size_t name = 0;
  std::size_t end = 0;
  /// Empty unless a gene can take its place.
  Tokens value;
};

bool is_member(Tokens tokens, std::size_t i) {
  const auto back = [&](std::size_t steps) { return i >= steps ? tokens[i - steps] : ""; };
  return (back(1) == "." && back(2) != ".") || (back(1) == ">" && back(2) == "-") ||
         (back(1) == ":" && back(2) == ":");
}

// Such a declaration is the source's default, for when no tuner defines the name.
bool is_fallback(const Outline& outline, std::size_t position) {
  std::vector<bool> open;
  for (const auto& directive : outline.directives) {
    if (directive.before > position) break;
    if (directive.word(0).starts_with("if"))
      open.push_back(has(directive.tokens, outline.at(position)) || has(directive.tokens, "kernel_tuner"));
    if (directive.word(0) == "endif" && !open.empty()) open.pop_back();
  }
  return std::ranges::count(open, true) > 0;
}

bool is_declared_at(const Outline& outline, std::size_t i) {
  static const std::set<Token> no_types{"return", "case",  "else",     "do",  "new", "delete", "sizeof",
                                        "throw",  "const", "volatile", "and", "or",  "not"};
  static const std::set<Token> followers{",", ")", ">", "=", ";", "[", "{"};
  const Token before = outline.at(i - 1);
  if (outline.at(i + 1) == "=" && outline.at(i + 2) != "=" && (before == "," || before == "{")) return true;
  const Token type = before == "const" ? outline.at(i - 2) : before;
  return is_identifier(type) && !no_types.contains(type) && followers.contains(outline.at(i + 1));
}

// Up to the end of the declarator. In a template's parameters, '>' ends it too.
Tokens initialiser(const Outline& outline, std::size_t first, bool in_template) {
  std::size_t end = first;
  for (; end < outline.code.size(); ++end) {
    const Token token = outline.code[end];
    if (token == "," || token == ";" || token == ")" || token == "}" || (in_template && token == ">")) break;
    if (token == "(" || token == "{") end = outline.closing(end);
  }
  return outline.between(first, end);
}

Declaration declaration_at(const Outline& outline, std::size_t name) {
  std::size_t first = name;
  while (first > 0 && outline.at(first - 1) != ";" && outline.at(first - 1) != "{" &&
         outline.at(first - 1) != "}")
    --first;
  const Tokens lead = outline.between(first, name);
  const bool enumerator = outline.at(first - 1) == "{" &&
                          has(outline.between(first - std::min<std::size_t>(first, 5), first), "enum");
  const bool in_template =
      has(lead, "template") && std::ranges::count(lead, "<") > std::ranges::count(lead, ">");
  const bool in_parentheses = std::ranges::count(lead, "(") > std::ranges::count(lead, ")");

  Declaration made{name, outline.code.size()};
  const auto item = std::ranges::upper_bound(outline.items, name, {}, &Item::end);
  if (item != outline.items.end() && !enumerator) {
    if (in_template || in_parentheses || name > item->stop) made.end = item->end;
    for (std::size_t i = item->stop; i < name; ++i) {
      if (outline.at(i) == "{" && outline.closing(i) > name) made.end = outline.closing(i);
    }
  }

  if (!lead.empty() && lead.front() == "typedef") made.value = lead.subspan(1);
  if (outline.at(name + 1) != "=" || in_parentheses) return made;
  const Tokens value = initialiser(outline, name + 2, in_template);
  const bool literal =
      std::ranges::none_of(value, [](Token token) { return is_identifier(token) && token != "f"; });
  if (enumerator || in_template || has(lead, "constexpr") || has(lead, "using") ||
      (has(lead, "const") && literal))
    made.value = value;
  return made;
}

std::vector<Declaration> declarations_of(const Outline& outline, Token name) {
  std::vector<Declaration> found;
  for (std::size_t i = 1; i < outline.code.size(); ++i) {
    if (outline.code[i] == name && is_declared_at(outline, i) && !is_fallback(outline, i))
      found.push_back(declaration_at(outline, i));
  }
  return found;
}

// Whether ## could make the name from parts, so that it is used without being written.
bool may_be_pasted(const Outline& outline, std::string_view name) {
  return std::ranges::any_of(outline.directives, [&](const Directive& directive) {
    for (std::size_t i = 1; i + 2 < directive.tokens.size(); ++i) {
      if (directive.word(i) == "#" && directive.word(i + 1) == "#" &&
          (name.starts_with(directive.word(i - 1)) || name.ends_with(directive.word(i + 2))))
        return true;
    }
    return false;
  });
}

// nvcc expands no macros in a pragma. Kernel Tuner takes an unroll of 0 to mean that there is no pragma.
void rename_in(const Directive& directive, const std::string& name, const std::string& value,
               std::vector<Edit>& edits) {
  if (directive.word(0) == "line" || (directive.word(0) == "include" && directive.word(1) != name)) return;
  const bool pragma = directive.word(0) == "pragma";
  for (std::size_t i = pragma ? 2 : 1; i < directive.tokens.size(); ++i) {
    if (directive.tokens[i] != name || is_member(directive.tokens, i)) continue;
    if (pragma && value == "0" && directive.tokens.size() == 3) {
      const auto start = static_cast<std::size_t>(directive.tokens[i].data() - directive.text.data());
      edits.push_back({directive.text.substr(0, start + name.size()), ""});
    } else {
      edits.push_back({directive.tokens[i], pragma ? value : macro_prefix + name});
    }
  }
}

std::string renamed(std::string_view text, const Genes& genes) {
  const auto tokens = tokens_of(text);
  std::vector<Edit> edits;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (genes.contains(std::string(tokens[i])) && !is_member(tokens, i))
      edits.push_back(insert_before(tokens[i], macro_prefix));
  }
  return edited(text, std::move(edits));
}

}  // namespace

std::vector<Tokens> values_of(const Outline& outline, Token name) {
  std::vector<Tokens> values;
  for (const auto& directive : outline.directives) {
    if (directive.defines_object() && directive.word(1) == name && directive.tokens.size() > 2)
      values.push_back(Tokens(directive.tokens).subspan(2));
  }
  for (const auto& declaration : declarations_of(outline, name)) {
    if (!declaration.value.empty()) values.push_back(declaration.value);
  }
  return values;
}

bool declares(const Outline& outline, Token name) {
  return !values_of(outline, name).empty() || !declarations_of(outline, name).empty();
}

std::vector<Edit> setting_edits(const Outline& outline, const Genes& genes) {
  std::vector<Edit> edits;
  for (const auto& [name, value] : genes) {
    for (const Tokens written : values_of(outline, name)) edits.push_back({spanned(written), value});
  }
  return edits;
}

WithMacros with_macros(std::string_view source, std::string_view kernel, const Genes& genes) {
  const Outline outline(source);
  std::vector<Edit> edits;
  std::string macros;
  for (const auto& [name, value] : genes) {
    const auto declarations = declarations_of(outline, name);
    const auto hidden = [&](std::size_t position) {
      return std::ranges::any_of(declarations, [&](const Declaration& each) {
        return each.name <= position && position < each.end;
      });
    };
    const std::size_t earlier = edits.size();
    for (std::size_t i = 0; i < outline.code.size(); ++i) {
      if (outline.code[i] == name && !is_member(outline.code, i) && !hidden(i))
        edits.push_back({outline.code[i], macro_prefix + name});
    }
    for (const auto& directive : outline.directives) {
      if (has(directive.tokens, name) && !hidden(directive.before - 1))
        rename_in(directive, name, value, edits);
    }
    // Variants that differ only in their launch then have one source, and are compiled once.
    const bool used =
        edits.size() > earlier || mentions(kernel, name) ||
        std::ranges::any_of(genes, [&](const auto& other) { return mentions(other.second, name); });
    if (used) macros += fmt::format("#define {}{} {}\n", macro_prefix, name, renamed(value, genes));
    if (declarations.empty() && may_be_pasted(outline, name))
      macros += fmt::format("#define {} {}\n", name, renamed(value, genes));
  }
  return {macros + edited(source, std::move(edits)), renamed(kernel, genes)};
}

}  // namespace warpsmith::cuda_text
