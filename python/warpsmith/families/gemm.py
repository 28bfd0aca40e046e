"""Finds products, pairs those that form a gate, stacks those that feed an attention, and takes in a norm."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch.fx import Node

from ..graph.match import Call, Match, Recipe, RefusedError, Result, nodes_in, permuted, reshaped, type_declaration
from ..graph.nodes import (
    Shape,
    Size,
    argument,
    aten,
    behind,
    depends_on,
    dtype,
    is_dense,
    is_reshape,
    is_settled,
    is_widening,
    operation,
    shape,
)
from ..member import FEW_ROWS
from .caches import Caches, find_caches
from .epilogues import Epilogue, find_epilogue, find_gate_of_halves
from .gemm_member import gemm_member, heads_member, in_cache_family, is_stacked, weight_names
from .heads import find_normed_heads
from .norms import Norm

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
    factors = [factor for product in piece.products for factor in product.all_input_nodes]
    return nodes_in(*factors, *(side.value for side in piece.sides.values()))


def _fold(products: Sequence[Node], siblings: dict[Node, list[Node]], taken: set[Node]) -> list[Epilogue]:
    pieces = []
    for product in products:
        if product not in taken:
            others = (other for other in siblings[product] if other > product and other not in taken)
            gates = (find_epilogue([product, other], taken) for other in others if shape(other) == shape(product))
            halves = None if _is_transposed(product) else find_gate_of_halves(product, taken)
            piece = halves or next(filter(None, gates), None) or find_epilogue([product], taken)
            assert piece is not None
            pieces.append(piece)
            taken |= piece.nodes
    return pieces


def _can_stack(pieces: Sequence[Epilogue]) -> bool:
    shared = {name: side for piece in pieces for name, side in piece.sides.items() if not is_stacked(side)}
    own = [{name: side[1:] for name, side in piece.sides.items() if is_stacked(side)} for piece in pieces]
    periods = {piece.period for piece in pieces if piece.period}
    return (
        1 < len(pieces) <= _MOST_PIECES
        and len(periods) <= 1
        and all(piece.columns % step == 0 for piece in pieces for step in (_SEAM, *periods))
        and not any(piece.gated for piece in pieces)
        and all(each == own[0] and all(extents == ("N",) for extents, *_ in each.values()) for each in own)
        and all(shared.get(name, side) == side for piece in pieces for name, side in piece.sides.items())
        and not depends_on([node for piece in pieces for node in _reads(piece)], [piece.out for piece in pieces])
    )


def _rows_of(piece: Epilogue) -> Recipe:
    return reshaped(permuted(piece.out, piece.orders[piece.out]), piece.rows, piece.columns)


def _restored(rows: Recipe, piece: Epilogue) -> Recipe:
    order = piece.orders[piece.out]
    stored = reshaped(rows, *(shape(piece.out)[axis] for axis in order))
    return permuted(stored, [order.index(axis) for axis in range(len(order))])


def _side_inputs(pieces: Sequence[Epilogue]) -> dict[str, Recipe]:
    return {
        f"{name}{index}" if len(pieces) > 1 and is_stacked(side) else name: side.value
        for index, piece in enumerate(pieces)
        for name, side in piece.sides.items()
    }


def _dims(pieces: Sequence[Epilogue], **more: Size) -> dict[str, Size]:
    dims = {"M": pieces[0].rows, "N": sum(piece.columns for piece in pieces), **more}
    dims |= {f"N{index}": piece.columns for index, piece in enumerate(pieces) if index}
    periods = [piece.period for piece in pieces if piece.period]
    return dims | ({"D": periods[0]} if periods else {})


def _has_few_rows(piece: Epilogue) -> bool:
    return isinstance(piece.rows, int) and piece.rows <= FEW_ROWS


def _norm_before(pieces: Sequence[Epilogue], norms: Sequence[Norm]) -> Norm | None:
    """The norm that only these products read, if their kernels can compute it as they go."""
    products = {product for piece in pieces for product in piece.products}
    x = _factors(pieces[0].products[0])[0]
    norm = next((norm for norm in norms if norm.out is behind(x, is_reshape)), None)
    if norm is None or norm.gain is None or not _has_few_rows(pieces[0]) or any(map(_is_transposed, products)):
        return None
    # The kernel multiplies by the gain before it divides by the root, which can overflow f16.
    if dtype(x) != torch.bfloat16 or shape(norm.x)[-1] != shape(x)[1] or shape(x)[1] % 8:
        return None
    readers = list(norm.out.users)
    for reader in readers:
        if is_reshape(reader):
            readers += reader.users
        elif reader not in products:
            return None
    return norm


class Products:
    """A graph's products, each with its epilogue, in groups that have one input."""

    def __init__(self, products: Sequence[Node], queries: set[Node], taken: set[Node]) -> None:
        self.queries, self.taken = queries, taken
        self.projections: dict[Node, Projection] = {}
        groups: dict[object, list[Node]] = {}
        for product in products:
            groups.setdefault(_input_of(product), []).append(product)
        siblings = {product: groups[_input_of(product)] for product in products}
        self.groups: dict[object, list[Epilogue]] = {}
        for piece in _fold(products, siblings, taken):
            self.groups.setdefault(_input_of(piece.products[0]), []).append(piece)

    def matches(self, norms: Sequence[Norm]) -> Iterator[Match]:
        """The root of each norm that a match takes in is then `taken`."""
        for group in self.groups.values():
            if norm := _norm_before(group, norms):
                self.taken.update([norm.root, norm.out])
            if self._is_for_attention(group):
                yield self._product(group, norm, find_caches(group) if norm else None)
            elif _has_few_rows(group[0]) and _can_stack(group) and (both := self._with_heads(group, norm, norms)):
                yield from both
            else:
                yield from (self._product([piece], norm) for piece in group)

    def _is_for_attention(self, pieces: Sequence[Epilogue]) -> bool:
        """Only an attention reads a stack's pieces where they lie, so only the siblings of its query are stacked."""
        return not self.queries.isdisjoint(pieces[0].orders) and _can_stack(pieces)

    def _outputs(self, pieces: Sequence[Epilogue]) -> tuple[Result, dict[Node, Recipe]]:
        result = Result(Call(aten.cat.default, (tuple(map(_rows_of, pieces)), 1)))
        replaces, start = {}, 0
        for piece in pieces:
            own: Recipe = result
            if len(pieces) > 1:
                own = Call(torch.ops.aten.slice.Tensor, (result, 1, start, start + piece.columns))
                for node, order in piece.orders.items():
                    if order == (0, 2, 1, 3) and shape(node)[1] * shape(node)[3] == piece.columns:
                        self.projections[node] = Projection(result, start, sum(each.columns for each in pieces))
            replaces[piece.out] = _restored(own, piece)
            start += piece.columns
        return result, replaces

    def _product(self, pieces: Sequence[Epilogue], norm: Norm | None, caches: Caches | None = None) -> Match:
        products = [product for piece in pieces for product in piece.products]
        x, transposed = _factors(products[0])[0], _is_transposed(products[0])
        rows, depth = shape(x)
        inputs = {"x": reshaped(norm.x if norm else x, rows, depth)}
        if norm:
            inputs["gain"] = reshaped(norm.gain, depth)
        for name, product in zip(weight_names(pieces, transposed), products, strict=True):
            inputs[name] = permuted(_factors(product)[1], (0, 1) if transposed else (1, 0))

        result, replaces = self._outputs(pieces)
        settled = _has_few_rows(pieces[0]) and all(is_settled(_factors(product)[1]) for product in products)
        member = gemm_member(pieces, type_declaration(x), transposed, norm.eps if norm else None, settled)
        flops = 2 * rows * depth * sum(shape(product)[1] for product in products)
        match = Match(member, _dims(pieces, K=depth), inputs | _side_inputs(pieces), [result], replaces, flops)
        if caches:
            match.member = in_cache_family(member, pieces, "gemm_norm_qkv")
            caches.add_to(match)
        return match

    def _with_heads(self, group: Sequence[Epilogue], norm: Norm | None, norms: Sequence[Norm]) -> list[Match]:
        """A stack, and then a launch for the norms on its heads, for what follows them, and for the caches."""
        heads = find_normed_heads(group, norms, self.taken)
        if not heads or not self._is_for_attention(heads.pieces) or not (caches := find_caches(heads.pieces)):
            return []
        for own, piece in zip(heads.norms, heads.pieces, strict=False):
            self.taken.update([own.root, *piece.nodes])
        stack, dims = self._product(group, norm), _dims(heads.pieces)
        inputs: dict[str, Recipe] = {"x": stack.results[0]}
        inputs |= {f"{name}_gain": reshaped(own.gain, dims["D"]) for name, own in zip("qk", heads.norms, strict=True)}
        result, replaces = self._outputs(heads.pieces)
        del replaces[group[-1].out]
        member = heads_member(heads.pieces, type_declaration(group[0].out), heads.norms[0].eps)
        match = Match(member, dims, inputs | _side_inputs(heads.pieces), [result], replaces, 8 * dims["M"] * dims["N"])
        caches.add_to(match)
        return [stack, match]
