"""The dynamic sizes of a graph: their values in the call that is being compiled, and how to compute with them."""

from __future__ import annotations

import operator
from typing import Any

import sympy
import torch
from torch.fx import Node
from torch.utils._sympy.functions import FloorDiv

from .nodes import Size, size_of

_OPERATORS = {sympy.Add: operator.add, sympy.Mul: operator.mul, sympy.Pow: operator.pow, FloorDiv: operator.floordiv}


def operator_of(size: Size) -> Any:
    return next((function for kind, function in _OPERATORS.items() if isinstance(size, kind)), None)


class Sizes:
    def __init__(self, graph: Any) -> None:
        self.inputs: dict[Size, Node] = {}
        self.examples: dict[Size, int] = {}
        for node in graph.find_nodes(op="placeholder"):
            value = node.meta.get("val")
            if isinstance(value, torch.SymInt) and value.node.hint is not None and value.node.expr.is_Symbol:
                self.inputs[size_of(value)] = node
                self.examples[size_of(value)] = int(value.node.hint)

    def knows(self, size: Size) -> bool:
        """A size that depends on the data is not known before the call."""
        if not isinstance(size, sympy.Expr) or size.is_Integer or size in self.inputs:
            return True
        return operator_of(size) is not None and all(map(self.knows, size.args))

    def example(self, size: Size) -> int:
        return size if isinstance(size, int) else int(size.subs(self.examples))
