// A view: an input that callers do not pass, because its elements lie in inputs that they do.
#pragma once

#include "runtime/array.hpp"

namespace warpsmith {

struct View : Array {
  /// The tensor that it lies in, or several that lie end to end along their first axis.
  std::vector<Word> pieces;
  /// As written, for a view of one tensor: the view's indices, and that tensor's in terms of them.
  std::vector<Word> indices;
  std::vector<Expr> at;
  Window window;
  /// Of a stack: the row at which each piece starts.
  std::vector<Expr> starts;

  [[nodiscard]] bool stacked() const { return indices.empty(); }
  /// Whether its neighbours in memory are those of a column.
  [[nodiscard]] bool transposed() const;
};

/// Works out the window of a view whose type and extents are set. Returns the condition that it lies within
/// `base`.
Expr place_view(View& view, const Array& base);
/// Works out the type and extents of a stack.
void place_stack(View& view, const std::vector<Array>& pieces);

}  // namespace warpsmith
