"""Follows a product through the element-wise work that only it feeds."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
from torch.fx import Node

from ..graph.match import Recipe, expanded, permuted, reshaped
from ..graph.nodes import (
    Size,
    ancestors,
    argument,
    aten,
    behind,
    dtype,
    is_cast,
    is_expansion,
    is_reshape,
    is_tensor,
    is_widening,
    number,
    operation,
    shape,
    tensor,
)
from ..member import FEW_ROWS
from .formulas import Formula, formula, has_turn, named

Order = tuple[int, ...]

_HEADS = {
    aten.add: "+",
    aten.sub: "-",
    aten.mul: "*",
    aten.div: "/",
    aten.neg: "neg",
    aten.exp: "exp",
    aten.erf: "erf",
    aten.tanh: "tanh",
    aten.sigmoid: "sigmoid",
    aten.abs: "abs",
    aten.relu: "relu",
    aten.clamp_min: "max",
    aten.clamp_max: "min",
}
_TURNED_WIDTHS = (64, 128, 256)
_MOST_NODES = 96
_LARGEST_F32 = torch.finfo(torch.float32).max


class Side(NamedTuple):
    """An input of an epilogue. Its extents are some of M, and N or D: the width of a head, with which it repeats."""

    value: Recipe
    extents: tuple[str, ...]
    wide: bool  # f32, and not the product's type
    period: int | None = None


@dataclass(eq=False)
class Epilogue:
    products: Sequence[Node]  # two for a gate: those of `sum` and `other`
    rows: Size
    columns: int
    nodes: set[Node]
    out: Node
    # For `out` and each later node with the same elements: the order of its axes that makes it rows by columns.
    orders: dict[Node, Order]
    formula: Formula
    sides: dict[str, Side]
    period: int | None
    halved: bool = False  # `sum` and `other` are the halves of one product

    @property
    def gated(self) -> bool:
        return self.halved or len(self.products) > 1


def _is_layout(node: Node) -> bool:
    return is_reshape(node) or operation(node) is aten.permute


def _turned(node: Node) -> Node | None:
    """The x of `cat([-x[..., half:], x[..., :half]], -1)`."""
    last = len(shape(node)) - 1
    if operation(node) is not aten.cat or len(node.args[0]) != 2 or argument(node, "dim") not in (-1, last):
        return None
    negated, low = node.args[0]
    if operation(negated) is not aten.neg or shape(node)[-1] not in _TURNED_WIDTHS:
        return None
    half = shape(node)[-1] // 2
    wholes = {_whole(part, start, half) for part, start in ((low, 0), (negated.args[0], half))}
    return wholes.pop() if len(wholes) == 1 else None


def _whole(part: Node, start: int, half: int) -> Node | None:
    """The tensor of which this is the half that begins at `start`, along the last axis."""
    if operation(part) is aten.slice and argument(part, "step") == 1 and (argument(part, "start") or 0) == start:
        whole = part.args[0]
    elif operation(part.args[0] if part.args else None) is aten.split and part.args[1] * half == start:
        whole = part.args[0].args[0]
    else:
        return None
    return whole if shape(part)[-1] == half and shape(whole) == (*shape(part)[:-1], 2 * half) else None


class _Region:
    """The nodes that have one element for each of the product's, and can be computed from it."""

    def __init__(self, products: Sequence[Node], axes: Order, sizes: Sequence[Size], taken: set[Node]) -> None:
        self.products = products
        self.rows, self.columns = sizes
        self.type, self.device = dtype(products[0]), tensor(products[0]).device
        self.orders: dict[Node, Order] = dict.fromkeys(products, axes)
        self.halves: set[Node] = set()
        self.period: int | None = None
        self.has_turn = False

        waiting = sorted(user for product in products for user in product.users)
        while waiting and len(self.orders) < _MOST_NODES:
            node = heapq.heappop(waiting)
            if node in self.orders or node in taken:
                continue
            order = self._order_of(node) if is_tensor(node) else None
            if order is not None:
                self.orders[node] = order
            if order is not None or self._may_be_half(node):
                for user in node.users:
                    heapq.heappush(waiting, user)

    def _may_be_half(self, node: Node) -> bool:
        source = node.args[0] if node.args and isinstance(node.args[0], Node) else None
        cuts = operation(node) in (aten.slice, aten.split) and source in self.orders
        if cuts or (source in self.halves and (operation(node) is aten.neg or operation(source) is aten.split)):
            self.halves.add(node)
        return node in self.halves

    def _order_of(self, node: Node) -> Order | None:
        if dtype(node) not in (self.type, torch.float32):
            return None
        if (whole := _turned(node)) in self.orders:
            order = self.orders[whole]
            fits = order[-1] == len(order) - 1 and self.columns % shape(node)[-1] == 0
            if self.has_turn or len(self.products) > 1 or not fits or not self._repeats_with(shape(node)[-1]):
                return None
            self.has_turn = True
            return order

        inner = [each for each in node.all_input_nodes if each in self.orders]
        if not inner or any(each in self.halves for each in node.all_input_nodes):
            return None
        order = self.orders[inner[0]]
        if operation(node) is aten.permute:
            axes = [axis % len(order) for axis in node.args[1]]
            return tuple(map(axes.index, order))
        if is_reshape(node) and shape(node) != shape(inner[0]):
            return tuple(range(len(shape(node)))) if list(order) == sorted(order) else None
        if any(self.orders[each] != order or shape(each) != shape(node) for each in inner):
            return None
        if is_reshape(node) or is_cast(node, self.type):
            return order
        if operation(node) is aten.pow:
            return order if number(node.args[1]) in (2, 3) else None
        if operation(node) not in _HEADS or node.kwargs or len(node.args) > 2:
            return None
        return order if all(each in inner or self._accepts(each, node, order) for each in node.args) else None

    def _repeats_with(self, period: int | None) -> bool:
        self.period = self.period or period
        return period in (None, self.period)

    def _accepts(self, operand: Any, node: Node, order: Order) -> bool:
        if (constant := number(operand)) is not None:
            return bool(abs(constant) <= _LARGEST_F32)
        side = self.side(operand, shape(node), order)
        return side is not None and self._repeats_with(side.period)

    def side(self, operand: Any, sizes: Sequence[Size], order: Order) -> Side | None:
        """How an epilogue reads a tensor that is broadcast to these sizes."""
        operand = behind(operand, is_widening, is_expansion)
        if not is_tensor(operand) or dtype(operand) not in (self.type, torch.float32):
            return None
        padded = (1,) * (len(sizes) - len(shape(operand))) + shape(operand)
        whole, own = [sizes[axis] for axis in order], [padded[axis] for axis in order]
        cut = next((i for i in range(len(whole) + 1) if math.prod(whole[:i]) == self.rows), None)
        if cut is None or tensor(operand).device != self.device:
            return None
        rows, width = math.prod(own[:cut]), math.prod(own[cut:])
        if width not in (1, self.columns) and not width == own[-1] == whole[-1]:
            return None

        # With one head, a table is as wide as the product, but still has an axis for the heads.
        by_head = width != self.columns or (width == whole[-1] and cut < len(whole) - 1 and len(whole) > 3)
        value = permuted(reshaped(operand, *padded), order)
        # With few rows, a table always has one for each, as in the families that write caches.
        few = by_head and width != 1 and isinstance(self.rows, int) and self.rows <= FEW_ROWS
        if rows != self.rows and (rows != 1 or few):
            # A table is cheap to repeat for each sequence of a batch, but a matrix is not.
            if not by_head:
                return None
            value, rows = expanded(value, *whole[:cut], *own[cut:]), self.rows
        residual = width != 1 and len(sizes) > 1 and shape(operand) == tuple(sizes)
        extents = {"M": rows} if rows != 1 or few or residual else {}
        extents |= {"D" if by_head else "N": width} if width != 1 else {}
        value = reshaped(value, *(extents.values() or [1]))
        return Side(value, tuple(extents), dtype(operand) != self.type, extents.get("D"))

    def closed_at(self, out: Node) -> set[Node] | None:
        """The nodes that `out` is computed from, if nothing else needs any of them."""
        nodes = ancestors([out], lambda node: node in self.orders or node in self.halves)
        closed = all(node is out or nodes.issuperset(node.users) for node in nodes)
        return nodes if closed and nodes.issuperset(self.products) else None


class _Reader:
    """Turns a region into a formula, and names its inputs after what they do."""

    def __init__(self, region: _Region) -> None:
        self.region = region
        self.sides: dict[str, Side] = {}
        self.formulas: dict[Node, Formula] = {}

    def input(self, side: Side, head: str, partner: Formula) -> Formula:
        for name, known in self.sides.items():
            if known == side:
                return formula(name)
        if "D" in side.extents:
            stem = "sines" if partner.head == "turn" else "cosines" if self.region.has_turn else "table"
        elif head in "+-":
            stem = "r" if len(side.extents) == 2 else "bias"
        else:
            stem = "factor"
        names = (f"{stem}_{count}" if count > 1 else stem for count in itertools.count(1))
        name = next(name for name in names if name not in self.sides)
        self.sides[name] = side
        return formula(name)

    def read(self, node: Node) -> Formula:
        if node not in self.formulas:
            self.formulas[node] = named(self._read(node))
        return self.formulas[node]

    def _read(self, node: Node) -> Formula:
        region = self.region
        if node in region.products:
            product = formula(("sum", "other")[region.products.index(node)])
            if operation(node) is not aten.addmm:
                return product
            return formula("+", product, self.operand(node.args[0], node, "+", product))
        if (whole := _turned(node)) is not None:
            return formula("turn", self.read(whole))
        if _is_layout(node) or is_cast(node, region.type):
            return self.read(node.args[0])
        if operation(node) is aten.pow:
            base = self.read(node.args[0])
            square = formula("*", base, base)
            return square if number(node.args[1]) == 2 else formula("*", square, base)
        head = _HEADS[operation(node)]
        inner = [self.read(each) for each in node.args if each in region.orders]
        # The product's side goes first where it can, so that `r + y` and `y + r` are one member.
        args = sorted(node.args, key=lambda each: each not in region.orders) if head in "+*" else node.args
        return formula(head, *(self.operand(each, node, head, inner[0]) for each in args))

    def operand(self, value: Any, node: Node, head: str, partner: Formula) -> Formula:
        if value in self.region.orders:
            return self.read(value)
        if (constant := number(value)) is not None:
            return formula(constant)
        side = self.region.side(value, shape(node), self.region.orders[node])
        assert side is not None
        return self.input(side, head, partner)


def _longest(region: _Region) -> Epilogue | None:
    for out in sorted(region.orders, reverse=True):
        if dtype(out) == region.type and not _is_layout(out) and (nodes := region.closed_at(out)):
            reader = _Reader(region)
            orders = {node: order for node, order in region.orders.items() if behind(node, _is_layout) is out}
            root = reader.read(out)
            by_head = has_turn(root) or any(side.period for side in reader.sides.values())
            period = region.period if by_head else None
            return Epilogue(
                region.products, region.rows, region.columns, nodes, out, orders, root, reader.sides, period
            )
    return None


def find_epilogue(products: Sequence[Node], taken: set[Node]) -> Epilogue | None:
    """The longest that ends in the product's type. One product always has one, if only the empty one."""
    return _longest(_Region(products, (0, 1), shape(products[0]), taken))


def find_gate_of_halves(product: Node, taken: set[Node]) -> Epilogue | None:
    """For a product that is only cut into two halves, which meet again element by element."""
    rows, columns = shape(product)
    whole, before = product, {product}
    while len(whole.users) == 1 and is_reshape(user := next(iter(whole.users))) and shape(user)[-1] == columns:
        before.add(whole := user)
    cuts = [cut for user in whole.users for cut in (user.users if operation(user) is aten.split else [user])]
    half = columns // 2
    low, high = ([cut for cut in cuts if _whole(cut, start, half) is whole] for start in (0, half))
    if operation(product) is not aten.mm or (len(cuts), len(low), len(high)) != (2, 1, 1):
        return None
    found = _longest(_Region(low + high, tuple(range(len(shape(whole)))), (rows, half), taken))
    return found and replace(found, products=[product], nodes={*found.nodes, *before, *whole.users}, halved=True)


def find_epilogue_after(node: Node, order: Order, like: Epilogue, taken: set[Node]) -> Epilogue:
    """The same with this node as `sum`. With its axes in this order, it has the rows and columns of `like`."""
    found = _longest(_Region([node], order, (like.rows, like.columns), taken))
    assert found is not None
    return found
