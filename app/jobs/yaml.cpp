#include "app/jobs/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "dsl/parse.hpp"

namespace warpsmith {
namespace {

Location located(const Source& source, const YAML::Mark& mark) {
  return {source, static_cast<std::size_t>(std::max(0, mark.pos)), 1};
}

class Converter {
 public:
  explicit Converter(Source source) : source_(std::move(source)) {}

  Yaml convert(const YAML::Node& node, int depth) {
    Yaml yaml{.where = located(source_, node.Mark())};
    if (depth > max_yaml_depth)
      fail(yaml.where, fmt::format("nested too deeply: the limit is {} levels", max_yaml_depth));
    if (++nodes_ > max_yaml_nodes)
      fail(yaml.where,
           fmt::format("too large: the limit is {} values, with aliases written out", max_yaml_nodes));
    if (node.Tag().starts_with('!') && source_->text[yaml.where.offset] == '!') {
      fail(yaml.where, "YAML reads a leading '!' as a tag; put the text in quotes");
    }
    if (node.IsScalar()) {
      yaml.kind = Yaml::Kind::scalar;
      yaml.scalar = node.Scalar();
      bytes_ += yaml.scalar.size();
      if (bytes_ > 4 * max_source_bytes)
        fail(yaml.where, "too large: the limit is 4 MiB of text, with aliases written out");
      // Where the text stands in the file as it reads, errors can point inside it.
      for (const std::size_t start : {yaml.where.offset, yaml.where.offset + 1}) {
        if (start < source_->text.size() &&
            source_->text.compare(start, yaml.scalar.size(), yaml.scalar) == 0) {
          yaml.where = {source_, start, yaml.scalar.size()};
          break;
        }
      }
    } else if (node.IsSequence()) {
      yaml.kind = Yaml::Kind::list;
      for (const auto& item : node) yaml.items.push_back(convert(item, depth + 1));
    } else if (node.IsMap()) {
      yaml.kind = Yaml::Kind::map;
      convert_map(node, depth, yaml);
    }
    return yaml;
  }

 private:
  void convert_map(const YAML::Node& node, int depth, Yaml& map) {
    std::set<std::string> seen;
    std::vector<Yaml> merged;
    for (const auto& entry : node) {
      Word key = convert(entry.first, depth + 1).word("a key");
      if (!seen.insert(key.text).second) fail(key.where, fmt::format("the key '{}' is repeated", key.text));
      Yaml value = convert(entry.second, depth + 1);
      if (value.kind == Yaml::Kind::null) value.where = key.where;
      if (key.text == "<<") {
        merged = value.list();
        continue;
      }
      map.keys.push_back(std::move(key));
      map.items.push_back(std::move(value));
    }
    for (auto& base : merged) {
      base.expect_map("what '<<' merges");
      for (std::size_t i = 0; i < base.keys.size(); ++i) {
        if (!seen.insert(base.keys[i].text).second) continue;
        map.keys.push_back(std::move(base.keys[i]));
        map.items.push_back(std::move(base.items[i]));
      }
    }
  }

  Source source_;
  int nodes_ = 0;
  std::size_t bytes_ = 0;
};

// The library reads a whole bracketed line before it builds anything, which is slow where brackets run away.
void check_brackets(const Source& source) {
  constexpr int runaway = 8 * max_yaml_depth;
  int depth = 0;
  for (std::size_t i = 0; i < source->text.size(); ++i) {
    const char letter = source->text[i];
    depth = std::max(
        0, depth + (letter == '[' || letter == '{' ? 1 : 0) - (letter == ']' || letter == '}' ? 1 : 0));
    if (depth > runaway)
      fail({source, i, 1}, fmt::format("nested too deeply: the limit is {} levels", max_yaml_depth));
  }
}

}  // namespace

Word Yaml::word(const std::string& what) const {
  if (kind != Kind::scalar || scalar.empty()) fail(where, fmt::format("{} must be a single value", what));
  return {std::string(trimmed(scalar)), where};
}

std::int64_t Yaml::integer(const std::string& what) const {
  std::string digits = word(what).text;
  std::erase(digits, '_');
  if (const auto value = parse_integer(digits)) return *value;
  const double value = parse_real(digits).value_or(0.5);
  if (value != std::floor(value) || std::abs(value) > 0x1p53)
    fail(where, fmt::format("{} must be a whole number, not '{}'", what, scalar));
  return static_cast<std::int64_t>(value);
}

double Yaml::real(const std::string& what) const {
  const auto value = parse_real(word(what).text);
  if (!value) fail(where, fmt::format("{} must be a number, not '{}'", what, scalar));
  return *value;
}

bool Yaml::boolean(const std::string& what) const {
  const auto index = find_name({"true", "yes", "on", "false", "no", "off"}, word(what).text);
  if (!index) fail(where, what + " is true or false");
  return *index < 3;
}

Expr Yaml::expression() const { return parse_expression(inner()); }

Location Yaml::inner() const {
  if (kind != Kind::scalar)
    fail(where, "this must be one expression; put it in quotes if it has ': ' or ', '");
  if (where.text() == scalar) return where;
  // The text was folded or escaped, so it is parsed as a copy that keeps the file's name and line.
  const auto line = static_cast<std::size_t>(where.line());
  const Source copy = make_source(where.file->path, std::string(line - 1, '\n') + scalar);
  return {copy, line - 1, copy->text.size() - line + 1};
}

std::vector<Yaml> Yaml::list() const {
  return kind == Kind::list || kind == Kind::null ? items : std::vector{*this};
}

void Yaml::expect_map(const std::string& what) const {
  if (kind != Kind::map && kind != Kind::null)
    fail(where, fmt::format("{} must be a map of 'key: value'", what));
}

void Yaml::expect_keys(const std::vector<std::string>& known, const std::string& what) const {
  expect_map(what);
  std::set<std::size_t> seen;
  for (const auto& key : keys) {
    const auto index = find_name(known, key.text);
    if (!index)
      fail(key.where, fmt::format("unknown key '{}' in {}{}", key.text, what, suggestion(key.text, known)));
    if (!seen.insert(*index).second) fail(key.where, fmt::format("the key '{}' is repeated", key.text));
  }
}

const Yaml* Yaml::find(const std::string& key) const {
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (lowercase(keys[i].text) == lowercase(key)) return items[i].kind == Kind::null ? nullptr : &items[i];
  }
  return nullptr;
}

const Yaml& Yaml::needed(const std::string& key) const {
  const Yaml* value = find(key);
  if (value == nullptr) fail(where, fmt::format("'{}' is missing", key));
  return *value;
}

std::vector<Yaml> Yaml::listed(const std::string& key) const {
  return find(key) != nullptr ? find(key)->list() : std::vector<Yaml>{};
}

Yaml read_yaml(const fs::path& path) {
  std::string text = read_source(path)->text;
  // JSON is YAML too, once its tabs are gone.
  if (lowercase(path.extension().string()) == ".json") std::ranges::replace(text, '\t', ' ');
  return parse_yaml(make_source(path, std::move(text)));
}

Yaml parse_yaml(const Source& source) {
  check_brackets(source);
  try {
    std::optional<Yaml> root;
    for (const auto& document : YAML::LoadAll(source->text)) {
      if (document.IsNull()) continue;
      if (root)
        fail(located(source, document.Mark()), "a file holds one YAML document, and this is a second");
      root = Converter(source).convert(document, 0);
    }
    return root.value_or(Yaml{.where = {source}});
  } catch (const YAML::Exception& error) {
    // The library's own guard against deep recursion has no better message than this one.
    const bool deep = error.msg == YAML::ErrorMsg::BAD_FILE;
    fail(located(source, error.mark),
         deep ? fmt::format("nested too deeply: the limit is {} levels", max_yaml_depth)
              : "this is not valid YAML: " + error.msg);
  }
}

}  // namespace warpsmith
