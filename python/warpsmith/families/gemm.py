"""Finds products, pairs those that form a gate, and stacks the projections that feed an attention."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch.fx import Node

from ..graph.match import Call, Match, Recipe, RefusedError, Result, nodes_in, permuted, reshaped, type_declaration
from ..graph.nodes import (
    Shape,
    argument,
    aten,
    behind,
    depends_on,
    is_dense,
    is_reshape,
    is_widening,
    operation,
    shape,
)
from .epilogues import Epilogue, find_epilogue
from .gemm_member import gemm_member, is_stacked, weight_names

PRODUCTS = (aten.mm, aten.addmm)
# No tile may lie in two pieces of a stack.
_SEAM = 64
_MOST_PIECES = 3


class Projection(NamedTuple):
    """Where a tensor of heads lies: in the columns of a kernel's output from `start` on."""

    rows: Result
    start: int
    width: int


def _factors(product: Node) -> tuple[Node, Node]:
    return product.args[-2], product.args[-1]


def _is_transposed(product: Node) -> bool:
    return not is_dense(_factors(product)[1], (1, 0))


def check_product(product: Node) -> None:
    x, weight = _factors(product)
    type_declaration(product)
    type_declaration(x)
    if operation(product) is aten.addmm:
        if (argument(product, "alpha"), argument(product, "beta")) != (1, 1):
            raise RefusedError("it has an alpha or a beta")
        if is_widening(product.args[0]):
            raise RefusedError("its addend has another type")
    if not all(isinstance(size, int) for size in shape(weight)):
        raise RefusedError("the sizes of its second factor are dynamic")
    if 1 in shape(weight):
        raise RefusedError("its second factor is a vector")
    if not (is_dense(weight) or is_dense(weight, (1, 0))) or (is_dense(x, (1, 0)) and not is_dense(x)):
        raise RefusedError("a factor would have to be copied into another layout")


def _input_of(product: Node) -> tuple[Node, Shape] | Node:
    """The same for products that can share a kernel."""
    x = _factors(product)[0]
    return product if _is_transposed(product) else (behind(x, is_reshape), shape(x))


def _reads(piece: Epilogue) -> list[Node]:
    factors = [factor for product in piece.products for factor in _factors(product)]
    return nodes_in(*factors, *(side.value for side in piece.sides.values()))


def _fold(products: Sequence[Node], siblings: dict[Node, list[Node]], taken: set[Node]) -> list[Epilogue]:
    pieces = []
    for product in products:
        if product not in taken:
            others = (other for other in siblings[product] if other > product and other not in taken)
            gates = (find_epilogue([product, other], taken) for other in others if shape(other) == shape(product))
            piece = next(filter(None, gates), None) or find_epilogue([product], taken)
            assert piece is not None
            pieces.append(piece)
            taken |= piece.nodes
    return pieces


def _can_stack(pieces: Sequence[Epilogue]) -> bool:
    shared = {name: side for piece in pieces for name, side in piece.sides.items() if not is_stacked(side)}
    own = [{name: side[1:] for name, side in piece.sides.items() if is_stacked(side)} for piece in pieces]
    periods = {piece.period for piece in pieces} - {None}
    widths = [shape(piece.products[0])[1] for piece in pieces]
    return (
        1 < len(pieces) <= _MOST_PIECES
        and len(periods) <= 1
        and all(width % step == 0 for width in widths for step in (_SEAM, *periods))
        and all(len(piece.products) == 1 for piece in pieces)
        and all(each == own[0] and all(extents == ("N",) for extents, *_ in each.values()) for each in own)
        and all(shared.get(name, side) == side for piece in pieces for name, side in piece.sides.items())
        and not depends_on([node for piece in pieces for node in _reads(piece)], [piece.out for piece in pieces])
    )


def _rows_of(piece: Epilogue) -> Recipe:
    return reshaped(permuted(piece.out, piece.orders[piece.out]), *shape(piece.products[0]))


def _restored(rows: Recipe, piece: Epilogue) -> Recipe:
    order = piece.orders[piece.out]
    stored = reshaped(rows, *(shape(piece.out)[axis] for axis in order))
    return permuted(stored, [order.index(axis) for axis in range(len(order))])


def _match(pieces: Sequence[Epilogue], projections: dict[Node, Projection]) -> Match:
    products = [product for piece in pieces for product in piece.products]
    x, transposed = _factors(products[0])[0], _is_transposed(products[0])
    (rows, depth), widths = shape(x), [shape(piece.products[0])[1] for piece in pieces]
    dims = {"M": rows, "N": sum(widths), "K": depth} | {f"N{i}": width for i, width in enumerate(widths) if i}
    if periods := [piece.period for piece in pieces if piece.period]:
        dims["D"] = periods[-1]

    inputs = {"x": reshaped(x, rows, depth)}
    for name, product in zip(weight_names(pieces, transposed), products, strict=True):
        inputs[name] = permuted(_factors(product)[1], (0, 1) if transposed else (1, 0))
    for index, piece in enumerate(pieces):
        for name, side in piece.sides.items():
            inputs[f"{name}{index}" if len(pieces) > 1 and is_stacked(side) else name] = side.value

    result = Result(Call(aten.cat.default, (tuple(map(_rows_of, pieces)), 1)))
    replaces = {}
    for index, piece in enumerate(pieces):
        own: Recipe = result
        if len(pieces) > 1:
            start = sum(widths[:index])
            own = Call(torch.ops.aten.slice.Tensor, (result, 1, start, start + widths[index]))
            for node, order in piece.orders.items():
                if order == (0, 2, 1, 3) and shape(node)[1] * shape(node)[3] == widths[index]:
                    projections[node] = Projection(result, start, sum(widths))
        replaces[piece.out] = _restored(own, piece)
    member = gemm_member(pieces, type_declaration(x), transposed)
    flops = 2 * rows * depth * sum(shape(product)[1] for product in products)
    return Match(member, dims, inputs, [result], replaces, flops)


def match_products(
    products: Sequence[Node], queries: set[Node], taken: set[Node]
) -> tuple[list[Match], dict[Node, Projection]]:
    """Only an attention reads a stack's pieces where they lie, so only the siblings of its query are stacked."""
    groups: dict[object, list[Node]] = {}
    for product in products:
        groups.setdefault(_input_of(product), []).append(product)
    siblings = {product: groups[_input_of(product)] for product in products}

    pieces: dict[object, list[Epilogue]] = {}
    for piece in _fold(products, siblings, taken):
        pieces.setdefault(_input_of(piece.products[0]), []).append(piece)
    matches = []
    projections: dict[Node, Projection] = {}
    for group in pieces.values():
        if not queries.isdisjoint(group[0].orders) and _can_stack(group):
            matches.append(_match(group, projections))
        else:
            matches += [_match([piece], projections) for piece in group]
    return matches, projections
