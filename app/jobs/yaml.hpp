// YAML as a plain tree that knows where each part was written, within limits on size and nesting.
#pragma once

#include <optional>
#include <vector>

#include "runtime/expr.hpp"

namespace warpsmith {

inline constexpr int max_yaml_depth = 32;
/// With aliases written out.
inline constexpr int max_yaml_nodes = 100'000;

struct Yaml {
  enum class Kind : std::uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  Location where;
  std::string scalar;
  /// A list's items, or a map's values.
  std::vector<Yaml> items;
  std::vector<Word> keys;

  /// Each fails, naming `what`, unless the node is of that sort.
  [[nodiscard]] Word word(const std::string& what) const;
  [[nodiscard]] std::int64_t integer(const std::string& what) const;
  [[nodiscard]] double real(const std::string& what) const;
  [[nodiscard]] bool boolean(const std::string& what) const;
  [[nodiscard]] Expr expression() const;
  /// Where a parser of its own can read a value's text.
  [[nodiscard]] Location inner() const;
  /// A list's items. One value stands for a list of one, and nothing for an empty one.
  [[nodiscard]] std::vector<Yaml> list() const;

  /// Fails unless this is a map, or nothing, whose keys are among `known` in any letter case.
  void expect_keys(const std::vector<std::string>& known, const std::string& what) const;
  void expect_map(const std::string& what) const;
  /// Null if the key is absent or has no value.
  [[nodiscard]] const Yaml* find(const std::string& key) const;
  /// Fails if the key is absent.
  [[nodiscard]] const Yaml& needed(const std::string& key) const;
  /// The items under a key; none if it is absent.
  [[nodiscard]] std::vector<Yaml> listed(const std::string& key) const;
};

Yaml parse_yaml(const Source& source);
/// A YAML or JSON file.
Yaml read_yaml(const fs::path& path);

}  // namespace warpsmith
