"""Questions about the nodes of a graph. None of them adds a guard on a dynamic size."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch.fx import Node

aten = torch.ops.aten
CAST = torch.ops.prims.convert_element_type
# These keep the elements and their row-major order.
RESHAPES = (aten.view, aten._unsafe_view, aten.reshape, aten.unsqueeze, aten.squeeze, aten.clone, aten.alias)
TYPE_NAMES = {torch.bfloat16: "bf16", torch.float16: "f16"}

Size = Any  # an int, or a SymPy expression of the dynamic sizes
Shape = tuple[Size, ...]


def size_of(size: Any) -> Size:
    if not isinstance(size, torch.SymInt):
        return size
    return int(size.node.expr) if size.node.expr.is_number else size.node.expr


def tensor(node: Node) -> Any:
    """The fake tensor that stands for the node's value."""
    return node.meta["val"]


def is_tensor(node: Any) -> bool:
    return isinstance(node, Node) and isinstance(node.meta.get("val"), torch.Tensor)


def shape(node: Node) -> Shape:
    return tuple(map(size_of, tensor(node).shape))


def dtype(node: Node) -> Any:
    return tensor(node).dtype


def operation(node: Any) -> Any:
    """What a node calls, whichever the overload. None for an input or a number."""
    if not isinstance(node, Node) or node.op != "call_function":
        return None
    return getattr(node.target, "overloadpacket", node.target)


def argument(node: Node, name: str) -> Any:
    """An argument by its name in the operator's schema, or None if this overload has no such."""
    for position, declared in enumerate(node.target._schema.arguments):
        if declared.name == name:
            return node.args[position] if position < len(node.args) else node.kwargs.get(name, declared.default_value)
    return None


def operands(node: Any, wanted: Any) -> tuple[Any, Any]:
    """Those of a binary operation, if the node is one, without an `alpha` or a rounding mode. Else two Nones."""
    if operation(node) is wanted and len(node.args) == 2 and not node.kwargs:
        return node.args[0], node.args[1]
    return None, None


def number(value: Any) -> float | None:
    """The value of a literal, or of a scalar tensor that the graph makes of one."""
    if operation(value) in (aten.scalar_tensor, aten.full) and shape(value) == () and dtype(value).is_floating_point:
        return number(value.args[0 if operation(value) is aten.scalar_tensor else 1])
    return float(value) if isinstance(value, int | float) else None


def behind(node: Any, *passes: Callable[[Any], bool]) -> Any:
    """Goes back through first arguments, for as long as one of the tests lets it."""
    while any(test(node) for test in passes):
        node = node.args[0]
    return node


def is_reshape(node: Any) -> bool:
    if operation(node) in (aten.expand, aten.slice):
        return shape(node) == shape(node.args[0])
    return operation(node) in RESHAPES and dtype(node) == dtype(node.args[0])


def is_copy(node: Any) -> bool:
    return is_reshape(node) and shape(node) == shape(node.args[0])


def is_expansion(node: Any) -> bool:
    return operation(node) is aten.expand


def is_view(node: Any) -> bool:
    """Whether it is another look at the memory of its first argument. An item of a split is one."""
    if operation(node) is None or not node.args or not isinstance(node.args[0], Node):
        return False
    if isinstance(node.args[0].meta.get("val"), list | tuple):
        return is_view(node.args[0])
    return operation(node) is aten._unsafe_view or getattr(node.target, "is_view", False)


def is_cast(node: Any, narrow: Any) -> bool:
    """Whether it converts between this 16-bit type and f32. A kernel computes in f32, and skips these."""
    return operation(node) is CAST and {dtype(node), dtype(node.args[0])} <= {narrow, torch.float32}


def is_conversion(node: Any) -> bool:
    return is_copy(node) or any(is_cast(node, narrow) for narrow in TYPE_NAMES)


def is_widening(node: Any) -> bool:
    return operation(node) is CAST and dtype(node) == torch.float32 and dtype(node.args[0]) in TYPE_NAMES


def is_settled(node: Node) -> bool:
    """Whether it is a view of a parameter or a buffer that the graph never changes, and that is read where it lies."""
    source = behind(node, is_view)
    index = getattr(source.meta.get("desc"), "idx", None)
    context = torch._guards.TracingContext.try_get()
    static = context is not None and context.fw_metadata and index in context.fw_metadata.static_input_indices
    changed = any(operation(user) is aten.copy_ for user in source.users)
    return (
        source.op == "placeholder" and bool(static) and not changed and size_of(tensor(node).storage_offset()) % 8 == 0
    )


def has_strides(node: Node, strides: Sequence[Size]) -> bool:
    actual = map(size_of, tensor(node).stride())
    return all(size == 1 or a == b for size, a, b in zip(shape(node), actual, strides, strict=True))


def is_dense(node: Node, order: Sequence[int] | None = None) -> bool:
    """Whether it would be contiguous with its axes in this order."""
    sizes = shape(node)
    strides, step = [0] * len(sizes), 1
    for axis in reversed(range(len(sizes)) if order is None else order):
        strides[axis], step = step, step * sizes[axis]
    return has_strides(node, strides)


def reduces_rows(node: Any, wanted: Any) -> bool:
    """Whether it is this reduction, over the last axis alone, which it keeps."""
    if operation(node) is not wanted or not argument(node, "keepdim"):
        return False
    return list(argument(node, "dim") or ()) in ([-1], [len(shape(node.args[0])) - 1])


def ancestors(nodes: Iterable[Node], within: Callable[[Node], bool] = lambda _: True) -> set[Node]:
    """These nodes and all that they are computed from, without leaving those for which `within` holds."""
    found: set[Node] = set()
    waiting = list(nodes)
    while waiting:
        if (node := waiting.pop()) not in found and within(node):
            found.add(node)
            waiting += node.all_input_nodes
    return found


def depends_on(nodes: Iterable[Node], sources: Sequence[Node]) -> bool:
    first = min(sources)
    return not ancestors(nodes, lambda node: node >= first).isdisjoint(sources)
