#include "dsl/view.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace warpsmith {
namespace {

bool is(const Expr& expr, std::int64_t number) { return expr.op() == Op::number && expr.value() == number; }

// These drop zeros and ones, so that a stride of 1 is known to be one at every shape.
Expr plus(const Expr& a, const Expr& b) {
  if (is(a, 0)) return b;
  return is(b, 0) ? a : a + b;
}

Expr times(const Expr& a, const Expr& b) {
  if (is(a, 0) || is(b, 1)) return a;
  return is(b, 0) || is(a, 1) ? b : a * b;
}

// How much `expr` grows with the index.
Expr slope(const Expr& expr, const std::string& index, const Bindings& indices) {
  const auto constant = [&](const Expr& part) {
    return std::ranges::none_of(part.leaves(),
                                [&](const Expr& leaf) { return indices.contains(leaf.name()); });
  };
  if (constant(expr)) return 0;
  if (expr.op() == Op::name) return expr.name() == index ? 1 : 0;
  const auto& parts = expr.operands();
  if (expr.op() == Op::add) return plus(slope(parts[0], index, indices), slope(parts[1], index, indices));
  if (expr.op() == Op::subtract && constant(parts[1])) return slope(parts[0], index, indices);
  if (expr.op() == Op::multiply && constant(parts[0]))
    return times(parts[0], slope(parts[1], index, indices));
  if (expr.op() == Op::multiply && constant(parts[1]))
    return times(slope(parts[0], index, indices), parts[1]);
  fail(expr.where(), "a view's indices can only be multiplied by sizes, and added");
}

}  // namespace

bool View::transposed() const {
  const auto& strides = window.strides;
  return strides.size() >= 2 && !is(strides.back(), 1) && is(strides[strides.size() - 2], 1);
}

Expr place_view(View& view, const Array& base) {
  if (view.indices.size() != view.extents.size())
    fail(view.where,
         fmt::format("'{}' takes {} indices, not {}", view.name, view.extents.size(), view.indices.size()));
  if (view.at.size() != base.extents.size())
    fail(view.pieces.front().where,
         fmt::format("'{}' takes {} indices, not {}", base.name, base.extents.size(), view.at.size()));
  view.type = base.type;
  Window& window = view.window = {view.extents, std::vector<Expr>(view.extents.size()), 0};
  Bindings origin;
  for (const auto& index : view.indices) origin[index.text] = 0;
  Expr elements = 1;
  for (std::size_t axis = base.extents.size(); axis-- > 0; elements = times(elements, base.extents[axis])) {
    window.offset = plus(window.offset, times(elements, view.at[axis].substitute(origin)));
    for (std::size_t i = 0; i < view.indices.size(); ++i)
      window.strides[i] =
          plus(window.strides[i], times(elements, slope(view.at[axis], view.indices[i].text, origin)));
  }

  Expr least = window.offset;
  Expr last = window.offset;
  for (std::size_t i = 0; i < view.extents.size(); ++i) {
    least = Expr::apply(Op::min, {least, window.strides[i]});
    last = plus(last, times(window.strides[i], view.extents[i] + -1));
  }
  return Expr::apply(Op::logical_and,
                     {Expr::apply(Op::less_equal, {0, least}), Expr::apply(Op::less, {last, elements})},
                     view.where);
}

void place_stack(View& view, const std::vector<Array>& pieces) {
  const auto rest = [](const Array& array) {
    std::string text = info(array.type).name;
    for (std::size_t axis = 1; axis < array.extents.size(); ++axis) text += " " + array.extents[axis].text();
    return text;
  };
  if (!view.extents.empty() && view.extents.size() != pieces.front().extents.size())
    fail(view.where,
         fmt::format("'{}' has {} extents, and so must its pieces", view.name, view.extents.size()));
  view.type = pieces.front().type;
  view.extents = pieces.front().extents;
  view.extents.front() = 0;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (rest(pieces[i]) != rest(pieces.front()))
      fail(view.pieces[i].where, "the pieces of a view may differ only in their first extent");
    view.starts.push_back(view.extents.front());
    view.extents.front() = plus(view.extents.front(), pieces[i].extents.front());
  }
}

}  // namespace warpsmith
