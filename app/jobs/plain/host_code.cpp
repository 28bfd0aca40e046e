#include "app/jobs/plain/host_code.hpp"

#include <algorithm>
#include <boost/spirit/home/x3.hpp>
#include <boost/spirit/home/x3/binary.hpp>
#include <set>
#include <span>
#include <sstream>

#include "base/text.hpp"

namespace warpsmith {
namespace {

using Tokens = std::vector<std::string_view>;

// Words, literals and single marks, without blanks, comments and directives. `macros` gets the names that are
// defined.
Tokens tokens_of(std::string_view source, std::set<std::string, std::less<>>& macros) {
  namespace x3 = boost::spirit::x3;
  const auto any = x3::omit[x3::byte_];
  const auto comment = ("//" >> *(any - '\n')) | ("/*" >> *(any - "*/") >> "*/");
  const auto literal = [&](char quote) { return quote >> *(('\\' >> any) | (any - quote - '\n')) >> quote; };
  const auto word =
      +x3::omit[x3::char_('a', 'z') | x3::char_('A', 'Z') | x3::char_('0', '9') | x3::char_('_')];
  Tokens tokens;
  const char* const end = source.data() + source.size();
  for (const char* at = source.data();
       x3::parse(at, end, *(x3::lit(' ') | '\t' | '\n' | comment)) && at != end;) {
    const char* const start = at;
    if (x3::parse(at, end, '#' >> *(x3::lit("\\\n") | literal('"') | comment | (any - '\n')))) {
      std::string directive;
      std::string name;
      std::istringstream(std::string(start + 1, at)) >> directive >> name;
      if (directive == "define") macros.insert(name.substr(0, name.find('(')));
    } else if (x3::parse(at, end, word | literal('"') | literal('\'') | any)) {
      tokens.emplace_back(start, at);
    }
  }
  return tokens;
}

bool declares_host_function(std::span<const std::string_view> heading,
                            const std::set<std::string, std::less<>>& macros) {
  static const std::set<std::string_view> kept{"__global__", "__device__", "__constant__",
                                               "__shared__", "constexpr",  "static_assert",
                                               "typedef",    "using",      "="};
  const auto opening = std::ranges::find(heading, "(");
  return !heading.empty() && heading.back() == ")" &&
         std::none_of(
             heading.begin(), opening,
             [&](std::string_view token) { return kept.contains(token) || macros.contains(token); }) &&
         std::ranges::find(heading, "__global__") == heading.end() &&
         std::ranges::find(heading, "__device__") == heading.end();
}

}  // namespace

std::string without_host_functions(std::string source) {
  std::set<std::string, std::less<>> macros;
  const Tokens tokens = tokens_of(source, macros);
  for (auto first = tokens.begin(); first != tokens.end();) {
    auto last = std::find_if(first, tokens.end(), [](std::string_view token) {
      return token == "{" || token == "}" || token == ";";
    });
    if (last == tokens.end()) break;
    const std::span heading(first, last);
    const bool scope = std::ranges::find(heading, "namespace") != heading.end() ||
                       (heading.size() == 2 && heading[0] == "extern");
    for (int depth = *last == "{" && !scope ? 1 : 0; depth > 0;) {
      // Branches of an #if may each open a brace. The rest of such a file is left as it is.
      if (++last == tokens.end()) return source;
      depth += (*last == "{" ? 1 : 0) - (*last == "}" ? 1 : 0);
    }
    ++last;
    if (declares_host_function(heading, macros)) {
      for (const auto token : std::span(first, last)) {
        const auto start = source.begin() + (token.data() - source.data());
        std::replace_if(start, start + std::ssize(token), [](char letter) { return letter != '\n'; }, ' ');
      }
    }
    first = last;
  }
  return source;
}

}  // namespace warpsmith
