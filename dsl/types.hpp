// Element types, and the tensors and code blocks that operators and templates both declare.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dsl/expr.hpp"

namespace warpsmith {

/// The harness kernels take these numbers, so the order is fixed.
enum class Type : std::uint8_t { f64, f32, f16, bf16, i32, u32, u64, i8, u8, i16, u16, i64 };

struct TypeInfo {
  std::string name;
  std::int64_t bytes;
  bool integer;
  double largest;
  /// Absolute differences below this are underflow, not error.
  double negligible;
};
const std::vector<TypeInfo>& type_table();
inline const TypeInfo& info(Type type) { return type_table()[static_cast<std::size_t>(type)]; }

inline constexpr std::size_t max_rank = 6;

/// A row-major array whose extents are expressions.
struct Array {
  std::string name;
  Type type = Type::f64;
  std::vector<Expr> extents;
  Location where;

  /// Fails unless every extent is from 1 to 2^31 - 1 and the array is under 1 TiB.
  [[nodiscard]] std::vector<std::int64_t> extents_at(const Shape& shape) const;
  [[nodiscard]] std::int64_t elements_at(const Shape& shape) const;
  [[nodiscard]] std::int64_t bytes_at(const Shape& shape) const {
    return elements_at(shape) * info(type).bytes;
  }
};

/// CUDA between braces, kept as it was written.
using Code = Location;

/// The names declared so far in an operator and a template, which share one scope.
class Scope {
 public:
  Scope();
  /// Fails if the name is taken or reserved.
  void declare(const std::string& name, const Location& where);

 private:
  std::map<std::string, Location> declared_;
};

}  // namespace warpsmith
