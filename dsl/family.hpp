// What makes an operator open: named values that a job or a member can change, and hooks that a member fills.
#pragma once

#include <vector>

#include "base/names.hpp"
#include "dsl/scope.hpp"

namespace warpsmith {

inline constexpr std::size_t max_lineage = 8;

struct Let {
  Word name;
  Expr value;
};

struct TypeParameter {
  Word name;
  std::vector<Type> options;
  Type value = Type::f32;
};

/// A constant of the reference and of every kernel.
struct Parameter {
  Word name;
  Type type = Type::f32;
  double value = 0;
};

enum class HookResult : std::uint8_t { real, integer, boolean };
constexpr auto enum_names(HookResult /*tag*/) { return std::array{"real", "int", "bool"}; }

/// A function that the reference and the kernels both call.
struct Hook {
  Word name;
  HookResult result = HookResult::real;
  /// The output that it is for, if each has one of its own.
  Word tensor;
  std::vector<Word> indices;
  /// Its further arguments, which are reals.
  std::vector<Word> given;
  Code body;

  [[nodiscard]] std::string function() const {
    return tensor.text.empty() ? name.text : "ws_" + name.text + "_" + tensor.text;
  }
};

/// Values for an operator's types and parameters, each after its name.
struct Choices {
  std::vector<std::pair<Word, Word>> types;
  std::vector<std::pair<Word, Word>> parameters;
};

}  // namespace warpsmith
