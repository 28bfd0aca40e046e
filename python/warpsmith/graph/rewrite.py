"""Puts calls of kernels in the place of matches."""

from __future__ import annotations

import functools
import math
import operator
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import sympy
import torch
from torch._guards import detect_fake_mode
from torch._inductor.inductor_prims import force_stride_order
from torch._inductor.pattern_matcher import stable_topological_sort
from torch.fx import Node
from torch.fx.node import map_arg

from ..kernels import RUN, UPDATE
from .match import Call, Match, Recipe, Result
from .nodes import ancestors, aten, behind, is_tensor, is_view, operation, shape, size_of, tensor
from .sizes import Sizes, operator_of


class Builder:
    def __init__(self, graph: Any) -> None:
        self.graph = graph
        self.fake_mode = detect_fake_mode([node.meta.get("val") for node in graph.nodes])
        self.built: dict[Any, Node] = dict(Sizes(graph).inputs)

    def call(self, target: Any, *arguments: Any, **options: Any) -> Node:
        node = self.graph.call_function(target, arguments, options)
        with self.fake_mode:
            node.meta["val"] = target(*map_arg(arguments, tensor), **map_arg(options, tensor))
        return node

    def build(self, recipe: Recipe) -> Any:
        if isinstance(recipe, tuple):
            return [self.build(part) for part in recipe]
        if isinstance(recipe, sympy.Integer):
            return int(recipe)
        if not isinstance(recipe, Call | Result | sympy.Expr):
            return recipe
        if recipe not in self.built:
            if isinstance(recipe, Call):
                node = self.call(recipe.target, *self.build(recipe.arguments), **dict(recipe.options))
            elif isinstance(recipe, Result):
                node = self.build(recipe.otherwise)
            else:
                node = functools.reduce(functools.partial(self.call, operator_of(recipe)), self.build(recipe.args))
            self.built[recipe] = node
        return self.built[recipe]

    def launch(self, match: Match, number: int) -> Node:
        inputs, dims = (self.build(tuple(each.values())) for each in (match.inputs, match.dims))
        if not (count := len(match.member.changed)):
            return self.call(RUN, match.member.name, number, inputs, dims)
        # The graph must stay functional. Inductor turns this form into a change in place, where that is safe.
        arguments = {"name": match.member.name, "number": number, "inputs": inputs[:-count], "dims": dims}
        changed = {"_all_bases": inputs[-count:], "_changed_length": count}
        changed |= {f"_changed_{index}_base_index": index for index in range(count)}
        return self.call(torch.ops.higher_order.auto_functionalized_v2, UPDATE, **arguments, **changed)


def _store_shared_inputs(builder: Builder, launches: Sequence[Node]) -> None:
    """Inductor would compute a table or a mask anew for each kernel that reads it."""
    readers = Counter(node for launch in launches for node in launch.all_input_nodes if is_tensor(node))
    for node, count in readers.items():
        source = behind(node, is_view)
        if count > 1 and operation(source) not in (None, operator.getitem):
            with builder.graph.inserting_before(min(node.users)):
                strides = tuple(math.prod(shape(node)[axis + 1 :]) for axis in range(len(shape(node))))
                stored = builder.call(force_stride_order, node, builder.build(strides))
            node.replace_all_uses_with(stored, launches.__contains__)


def rewrite(graph: Any, kernels: Mapping[Match, int]) -> None:
    """Takes each match with its kernel's number, after any whose result it reads."""
    builder = Builder(graph)
    reads_memory = any(operation(node) in (aten.as_strided, aten.as_strided_scatter) for node in graph.nodes)
    replacements: dict[Node, Node] = {}
    launches = []
    for match, number in kernels.items():
        with graph.inserting_before(max(match.replaces)):
            launches.append(builder.launch(match, number))
            for index, result in enumerate(match.results):
                builder.built[result] = builder.call(operator.getitem, launches[-1], index)
            for old, recipe in match.replaces.items():
                replacements[old] = builder.build(recipe)
                if reads_memory:
                    strides = builder.build(tuple(map(size_of, tensor(old).stride())))
                    replacements[old] = builder.call(force_stride_order, replacements[old], strides)

    candidates = ancestors(replacements)
    for old, new in replacements.items():
        old.replace_all_uses_with(new)
    _store_shared_inputs(builder, launches)
    stable_topological_sort(graph)
    # Inductor would keep PyTorch's attention, which counts as random even without dropout.
    for node in reversed(graph.nodes):
        seeded = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
        if node in candidates and not node.users and (seeded or not node.is_impure()):
            graph.erase_node(node)
    graph.lint()
