"""Finds where new keys and values are put into their caches, and writes that part of a member."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node

from ..graph.match import Match, Result, reshaped
from ..graph.nodes import (
    argument,
    aten,
    behind,
    depends_on,
    dtype,
    is_dense,
    is_reshape,
    is_tensor,
    operands,
    operation,
    shape,
    tensor,
)
from .epilogues import Epilogue

_NAMES = ("k_cache", "v_cache")
# Only one place of a cache is touched, so its size says nothing about the time. A short one is quick to check.
_TUNED_KEYS = 4


@dataclass(frozen=True)
class _Layout:
    heads_first: bool
    heads: int
    tokens: int
    depth: int
    keys: Any


@dataclass(frozen=True)
class _Write:
    node: Node
    layout: _Layout
    first: Node  # holds the position of each sequence's first new token


def _is_kept(write: Node) -> bool:
    """Whether it changes an input of the graph, whose old contents nothing else needs."""
    cache = write.args[0]
    others = [user for user in cache.users if user is not write]
    copied_back = [(operation(user), *user.args) for user in others] == [(aten.copy_, cache, write)]
    return cache.op == "placeholder" and copied_back and is_dense(cache)


def _first_position(index: Node) -> Node | None:
    """Each layer may count its own tokens. Reading that count, and not a sum with it, saves a launch."""
    addends = operands(index, aten.add)
    for steps, start in (addends, addends[::-1]):
        counts = operation(steps) is torch.ops.prims.iota and shape(steps) == shape(index)
        if counts and (steps.kwargs["start"], steps.kwargs["step"]) == (0, 1) and is_tensor(start):
            alike = dtype(start) == dtype(index) and tensor(start).device == tensor(index).device
            if alike and shape(start) in ((), (1,)):
                return start
    return index if shape(index) == (1,) else None


def _read_write(write: Node, piece: Epilogue) -> _Write | None:
    cache, (*skipped, index), new = write.args[:3]
    if new not in piece.orders or argument(write, "accumulate") or not _is_kept(write) or len(shape(cache)) != 4:
        return None
    if skipped not in ([None], [None, None]) or index is None or dtype(index) != torch.int64 or len(shape(index)) != 1:
        return None
    axis = len(skipped)
    sizes = [*shape(cache)[:axis], *shape(index), *shape(cache)[axis + 1 :]]
    if list(shape(new)) != sizes or dtype(new) != dtype(cache) or tensor(index).device != tensor(cache).device:
        return None
    wanted = (0, axis, 3 - axis, 3)
    batch, tokens, heads, depth = (sizes[each] for each in wanted)
    long = [[each for each in order if sizes[each] != 1] for order in (wanted, piece.orders[new])]
    if long[0] != long[1] or batch * tokens != piece.rows or depth % 32 or piece.period not in (None, depth):
        return None
    first = _first_position(index)
    layout = _Layout(axis == 2, heads, tokens, depth, shape(cache)[axis])
    return first and _Write(write, layout, behind(first, is_reshape))


def _find_write(piece: Epilogue) -> _Write | None:
    writes = [user for node in piece.orders for user in node.users if operation(user) is aten.index_put]
    return _read_write(writes[0], piece) if len(writes) == 1 else None


@dataclass(frozen=True)
class Caches:
    """Two caches of one layout, which get the last two pieces of a stack at the same positions."""

    writes: tuple[Node, Node]
    layout: _Layout
    first: Node

    @property
    def declarations(self) -> list[str]:
        return [
            "dims S = 1;",
            f"let SEQUENCES = cdiv(M, S), HEADS_FIRST = {int(self.layout.heads_first)};",
            "require KEYS >= S;",
            "in i64 step[1] ~ uniform(0, KEYS - S);",
            "view positions[m] = step[0];",
            "distribution beyond: step ~ uniform(-2 * KEYS, 2 * KEYS);",
        ]

    @property
    def hooks(self) -> list[str]:
        return [
            "sequence[m] { return m / S; }",
            "// As in PyTorch, a negative position counts from the end.\n"
            "position[m] {\n  const int j = positions(m) + m % S;\n  return j < 0 ? j + KEYS : j;\n}",
        ]

    def baseline(self, pieces: str) -> str:
        skipped, turn = ("None, None", ".transpose(1, 2)") if self.layout.heads_first else ("None", "")
        writes = [
            f"torch.ops.aten.index_put_({name}, [{skipped}, at], y.view(-1, S, N // D, D)[:, :, {heads}]{turn})"
            for name, heads in zip(_NAMES, ("-2 * HKV:-HKV", "-HKV:"), strict=True)
        ]
        rows = f"torch.cat({pieces}, 1)"
        return f"(lambda y, at: ({', '.join(writes)}, y))({rows}, step + torch.arange(S, device=x.device))"

    def add_to(self, match: Match) -> None:
        """Makes a match of the stack write the caches too."""
        member, layout = match.member, self.layout
        match.member = dataclasses.replace(
            member,
            label=f"{member.label}_cache",
            summary=f"{member.summary.removesuffix('.')}, into caches.",
            declarations=(*member.declarations, *self.declarations),
            hooks=(*member.hooks, *self.hooks),
            baseline=self.baseline(member.baseline),
            changed=_NAMES,
        )
        match.dims |= {"HKV": layout.heads, "D": layout.depth, "S": layout.tokens, "KEYS": layout.keys}
        match.varying += ("KEYS",)
        match.tuned_at = {"KEYS": max(_TUNED_KEYS, layout.tokens)}
        match.inputs["step"] = reshaped(self.first, 1)
        for name, write in zip(_NAMES, self.writes, strict=True):
            match.inputs[name] = write.args[0]
            match.results.append(Result())
            match.replaces[write] = match.results[-1]


def find_caches(pieces: Sequence[Epilogue]) -> Caches | None:
    """Takes queries, keys and values."""
    if len(pieces) != 3 or not (key := _find_write(pieces[1])) or not (value := _find_write(pieces[2])):
        return None
    layout = key.layout
    if (layout, key.first) != (value.layout, value.first) or depends_on([key.first], [piece.out for piece in pieces]):
        return None
    if pieces[0].columns % layout.depth or pieces[0].period not in (None, layout.depth):
        return None
    return Caches((key.node, value.node), layout, key.first)
