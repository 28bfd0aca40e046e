// Arrays in device memory, whose sizes depend on the dims.
#pragma once

#include "runtime/expr.hpp"
#include "runtime/types.hpp"

namespace warpsmith {

using launcher::max_rank;

/// Elements of an array that lie at regular distances from each other. Distances count elements.
struct Window {
  std::vector<Expr> extents;
  std::vector<Expr> strides;
  Expr offset;
};

/// A row-major array whose extents are expressions.
struct Array {
  std::string name;
  Type type = Type::f64;
  std::vector<Expr> extents;
  Location where;
  /// The operator's type parameter that gives the type, if one does.
  Word type_parameter;

  /// Fails unless every extent is from 1 to 2^31 - 1 and the array is under 1 TiB.
  [[nodiscard]] std::vector<std::int64_t> extents_at(const Shape& shape) const;
  [[nodiscard]] std::int64_t elements_at(const Shape& shape) const;
  [[nodiscard]] std::int64_t bytes_at(const Shape& shape) const {
    return elements_at(shape) * info(type).bytes;
  }
};

}  // namespace warpsmith
