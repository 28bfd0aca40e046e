"""A match is a part of a graph that one kernel can compute. It describes the change, and makes none."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from torch.fx import Node

from ..member import Member
from .nodes import TYPE_NAMES, Size, aten, behind, dtype, is_reshape, shape

Recipe = Any  # a value for the graph: a node, a size, a Call, a Result, or a tuple of recipes


class RefusedError(Exception):
    """Says why a product, an attention or a norm is left to PyTorch."""


@dataclass(frozen=True)
class Call:
    """Equal calls become one node, so a table or a mask is prepared once for all layers."""

    target: Any
    arguments: tuple[Recipe, ...]
    options: tuple[tuple[str, Any], ...] = ()


@dataclass(frozen=True, eq=False)
class Result:
    """An output of a kernel. Another kernel may read it, if it says how to get the same `otherwise`."""

    otherwise: Recipe = None


@dataclass(eq=False)
class Match:
    member: Member
    dims: dict[str, Size]
    inputs: dict[str, Recipe]
    results: list[Result]  # the outputs, and then the new values of the inputs that it changes
    replaces: dict[Node, Recipe]
    flops: Size
    varying: tuple[str, ...] = ("M",)
    # A node that Inductor would compute in one kernel with this match, unless another match takes it.
    fuses_with: Node | None = None
    # The member's baseline spares PyTorch a mask that the graph gives it.
    spares_mask: bool = False
    # Dims that do not bear on its time, with the sizes to tune them at.
    tuned_at: dict[str, int] = field(default_factory=dict)

    @property
    def dynamic(self) -> bool:
        return not all(isinstance(size, int) for size in self.dims.values())


def reshaped(value: Recipe, *sizes: Size) -> Recipe:
    if isinstance(value, Node):
        value = behind(value, is_reshape)
        if shape(value) == sizes:
            return value
    return Call(aten.reshape.default, (value, sizes))


def permuted(value: Recipe, order: Sequence[int]) -> Recipe:
    return value if list(order) == sorted(order) else Call(aten.permute.default, (value, tuple(order)))


def expanded(value: Recipe, *sizes: Size) -> Recipe:
    return Call(aten.expand.default, (value, sizes))


def leaves(recipe: Recipe) -> Iterator[Any]:
    if isinstance(recipe, Call | tuple):
        for part in recipe.arguments if isinstance(recipe, Call) else recipe:
            yield from leaves(part)
    elif isinstance(recipe, Result):
        yield from leaves(recipe.otherwise)
    else:
        yield recipe


def nodes_in(*recipes: Recipe) -> list[Node]:
    return [leaf for leaf in leaves(recipes) if isinstance(leaf, Node)]


def type_declaration(node: Node) -> str:
    if dtype(node) not in TYPE_NAMES:
        raise RefusedError(f"it is in {str(dtype(node)).removeprefix('torch.')}, not bfloat16 or float16")
    return f"type T = {TYPE_NAMES[dtype(node)]};"
