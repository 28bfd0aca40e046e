"""Splits an attention's boolean mask into a range of keys, which is known now, and the part that comes as data."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Any

import torch
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import Node
from torch.fx.node import map_arg
from torch.utils._python_dispatch import _disable_current_modes

from ..graph.nodes import Size, ancestors, aten, behind, is_expansion, is_tensor, operands, shape

_MOST_ELEMENTS = 2**28


@dataclass(frozen=True)
class Band:
    """Query i sees the keys up to i, or with `from_end` up to i + keys - queries; with a `window`, only so many."""

    from_end: bool = False
    window: int | None = None


def _conjuncts(mask: Node) -> list[Node]:
    mask = behind(mask, is_expansion)
    for conjunction in (aten.bitwise_and, aten.logical_and):
        parts = operands(mask, conjunction)
        if all(is_tensor(part) and part.meta["val"].dtype == torch.bool for part in parts):
            return [each for part in parts for each in _conjuncts(part)]
    return [mask]


def _is_computable(node: Node) -> bool:
    if node.op != "call_function" or not is_tensor(node) or node.is_impure():
        return False
    if getattr(node.target, "namespace", "") not in ("aten", "prims"):
        return False
    static = all(isinstance(size, int) for size in shape(node))
    return static and node.meta["val"].numel() <= _MOST_ELEMENTS


def _computed(nodes: list[Node]) -> list[Any]:
    """Runs the part of the graph that gives these nodes, on the CPU."""
    values: dict[Node, Any] = {}
    for node in sorted(ancestors(nodes)):
        options = map_arg(node.kwargs, values.__getitem__) | ({"device": "cpu"} if "device" in node.kwargs else {})
        values[node] = node.target(*map_arg(node.args, values.__getitem__), **options)
    return [values[node] for node in nodes]


def _band_of(constants: list[Node], hides: bool, queries: int, keys: int) -> list[Band] | None:
    """No band if they hide nothing, and None if what they hide is no band."""
    with unset_fake_temporarily(), _disable_current_modes(), torch.device("cpu"):
        seen = functools.reduce(torch.logical_and, _computed(constants)) ^ hides
        if seen.all():
            return []
        everything = torch.ones(queries, keys, dtype=torch.bool)
        if (seen == everything.tril()).all():
            return [Band()]
        if (seen == everything.tril(keys - queries)).all():
            return [Band(from_end=True)]
        window = int((seen & everything).sum(-1).max())
        if queries == keys and window > 0 and (seen == everything.tril().triu(1 - window)).all():
            return [Band(window=window)]
    return None


@dataclass
class Masks:
    """One for a graph, whose layers mostly share a mask."""

    known: dict[Any, list[Band] | None] = field(default_factory=dict)

    def split(self, mask: Node, hides: bool, queries: Size, keys: Size) -> tuple[Band | None, list[Node]]:
        """The band, and the tensors that must all be true for a key within it to be seen; or false, if it `hides`."""
        parts = [behind(mask, is_expansion)] if hides else _conjuncts(mask)
        constants = [part for part in parts if all(map(_is_computable, ancestors([part])))]
        if not (constants and isinstance(queries * keys, int) and queries * keys <= _MOST_ELEMENTS):
            return None, parts
        key = (*constants, hides, queries, keys)
        if key not in self.known:
            self.known[key] = _band_of(constants, hides, queries, keys)
        if (bands := self.known[key]) is None:
            return None, parts
        return next(iter(bands), None), [part for part in parts if part not in constants]
