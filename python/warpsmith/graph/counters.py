"""Gathers the counters that a graph advances, such as each layer's count of cached tokens, into one launch."""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch.fx import Node

from .nodes import aten, dtype, operands, shape, tensor
from .rewrite import Builder


def gather_counters(graph: Any) -> None:
    """Inductor fuses only work that shares data, so it would launch a kernel for each."""
    groups: dict[tuple[int, Any], list[Node]] = {}
    for copy in graph.find_nodes(op="call_function", target=aten.copy_.default):
        counter, total = copy.args[:2]
        old, step = operands(total, aten.add)
        counts = old is counter and counter.op == "placeholder" and type(step) is int and len(total.users) == 1
        if counts and shape(counter) in ((), (1,)) and dtype(counter) == torch.int64:
            groups.setdefault((step, tensor(counter).device), []).append(copy)

    builder = Builder(graph)
    for (step, _), copies in groups.items():
        if len(copies) > 1:
            with graph.inserting_before(min(copies)):
                totals = builder.call(aten._foreach_add.Scalar, [copy.args[0] for copy in copies], step)
                for index, copy in enumerate(copies):
                    single = copy.args[1]
                    copy.update_arg(1, builder.call(operator.getitem, totals, index))
                    graph.erase_node(single)
