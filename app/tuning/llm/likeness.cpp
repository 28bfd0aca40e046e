#include "app/tuning/llm/likeness.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace warpsmith {
namespace {

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// Words, strings and single marks, from `at` on.
std::vector<std::string_view> lexemes_of(std::string_view text, std::size_t at) {
  std::vector<std::string_view> lexemes;
  const auto past = [&](std::string_view closing, std::size_t from) {
    return std::min(text.find(closing, from), text.size() - closing.size()) + closing.size();
  };
  while (at < text.size()) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      at = past(rest[1] == '/' ? "\n" : "*/", at + 2);
      continue;
    }
    std::size_t end = rest.front() == '"' ? past("\"", at + 1) : at + 1;
    while (is_word_letter(rest.front()) && end < text.size() && is_word_letter(text[end])) ++end;
    if (std::isspace(static_cast<unsigned char>(rest.front())) == 0)
      lexemes.push_back(text.substr(at, end - at));
    at = end;
  }
  return lexemes;
}

// A name that the template does not declare, such as `expf`, has a meaning of its own.
std::set<std::string_view> own_names(const Template& kernel, const std::vector<std::string_view>& lexemes) {
  static const std::set<std::string_view> types{"auto", "bool", "double", "float", "int", "u32", "u64"};
  std::set<std::string_view> names;
  for (const auto& gene : kernel.genes) names.insert(gene.name);
  for (const auto& let : kernel.lets) names.insert(let.name.text);
  for (const auto& array : kernel.scratch) names.insert(array.name);
  for (const auto& launch : kernel.launches) {
    for (const auto& array : launch.shared) names.insert(array.name);
  }
  for (std::size_t i = 1; i < lexemes.size(); ++i) {
    if (types.contains(lexemes[i - 1]) && is_identifier(lexemes[i])) names.insert(lexemes[i]);
  }
  return names;
}

}  // namespace

std::string essence_of(const Template& kernel) {
  const std::string& text = kernel.source().text;
  auto lexemes = lexemes_of(text, kernel.where.offset + kernel.where.length);
  const auto lexeme_at = [&](const Location& where) {
    return std::ranges::find_if(
        lexemes, [&](std::string_view lexeme) { return lexeme.data() == text.data() + where.offset; });
  };
  if (kernel.origin) {
    const auto stamp = lexeme_at(kernel.origin->where);
    if (stamp != lexemes.begin() && lexemes.end() - stamp >= 2) lexemes.erase(stamp - 1, stamp + 2);
  }
  for (const auto& gene : kernel.genes) {
    if (gene.kind == GeneKind::layout) continue;
    const auto values = std::find(lexeme_at(gene.where), lexemes.end(), "{");
    std::sort(values, std::find(values, lexemes.end(), "}"));
  }
  const auto names = own_names(kernel, lexemes);
  std::map<std::string_view, std::string> numbers;
  for (auto& lexeme : lexemes) {
    if (names.contains(lexeme))
      lexeme = numbers.try_emplace(lexeme, "$" + std::to_string(numbers.size())).first->second;
  }
  return fingerprint(lexemes);
}

std::optional<std::string> Originals::claim(const std::string& essence, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const auto [original, fresh] = names_.try_emplace(essence, name);
  return fresh ? std::nullopt : std::optional(original->second);
}

void Originals::release(const std::string& essence) {
  const std::scoped_lock lock(mutex_);
  names_.erase(essence);
}

void Originals::add(const std::string& essence, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  names_[essence] = name;
}

}  // namespace warpsmith
