"""Finds norms on the heads of queries and keys. A product's epilogue cannot sum over a head, so they get a launch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from torch.fx import Node

from ..graph.nodes import shape
from .epilogues import Epilogue, find_epilogue_after
from .formulas import formula
from .norms import Norm

_DEPTHS = (64, 128, 256)


@dataclass
class NormedHeads:
    norms: list[Norm]  # of the queries and of the keys
    # What follows each norm, and then the values as they are.
    pieces: list[Epilogue]


def find_normed_heads(projected: Sequence[Epilogue], norms: Sequence[Norm], taken: set[Node]) -> NormedHeads | None:
    if len(projected) != 3:
        return None
    *normed, values = projected
    heads = NormedHeads([], [])
    for piece in normed:
        norm = next((norm for norm in norms if norm.x in piece.orders), None)
        if norm is None or norm.gain is None or norm.out in taken:
            return None
        order, depth = piece.orders[norm.x], shape(norm.x)[-1]
        if order[-1] != len(order) - 1 or depth not in _DEPTHS or piece.columns % depth:
            return None
        after = find_epilogue_after(norm.out, order, piece, taken)
        if after.period not in (None, depth):
            return None
        after.period = depth
        heads.norms.append(norm)
        heads.pieces.append(after)
    if heads.norms[0].eps != heads.norms[1].eps:
        return None
    out = values.out
    heads.pieces.append(
        Epilogue([out], values.rows, values.columns, set(), out, values.orders, formula("sum"), {}, None)
    )
    return heads
