"""Finds `torch._grouped_mm` where it multiplies rows that are sorted by expert."""

from __future__ import annotations

from torch.fx import Node

from ..graph.match import Match, RefusedError, Result, permuted, type_declaration
from ..graph.nodes import argument, aten, dtype, is_dense, shape
from ..member import Member

GROUPED_PRODUCT = aten._grouped_mm
_MOST_EXPERTS = 1024
_SWAPPED = (0, 2, 1)


def _member(type_line: str, transposed: bool) -> Member:
    declarations = [type_line]
    if transposed:
        declarations += ["in T stored[E, K, N];", "view w[e, n, k] = stored[e, k, n];"]
    baseline = f"torch._grouped_mm(x, {'stored' if transposed else 'w.transpose(1, 2)'}, offsets)"
    summary = "A product for each expert."
    return Member("experts", "gemm_grouped", summary, tuple(declarations), (), baseline, (("y", ("M", "N")),))


def match_grouped(product: Node) -> Match:
    x, weights = product.args[:2]
    if (len(shape(x)), len(shape(weights))) != (2, 3):
        raise RefusedError("its groups are not rows of its first factor")
    if argument(product, "bias") is not None or dtype(product) != dtype(x):
        raise RefusedError("it has a bias, or an output of another type")
    if not all(isinstance(size, int) for size in shape(weights)):
        raise RefusedError("the sizes of its second factor are dynamic")
    rows, (experts, depth, width) = shape(x)[0], shape(weights)
    if experts > _MOST_EXPERTS:
        raise RefusedError(f"it has more than {_MOST_EXPERTS} experts")
    transposed = not is_dense(weights, _SWAPPED)
    if (transposed and not is_dense(weights)) or not is_dense(x):
        raise RefusedError("a factor would have to be copied into another layout")

    inputs = {"x": x, "offsets": argument(product, "offs")}
    inputs |= {"stored": weights} if transposed else {"w": permuted(weights, _SWAPPED)}
    dims, result = {"M": rows, "N": width, "K": depth, "E": experts}, Result()
    member = _member(type_declaration(x), transposed)
    return Match(member, dims, inputs, [result], {product: result}, 2 * rows * width * depth)
