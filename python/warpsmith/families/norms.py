"""Finds RMS and layer norms, from the square root at their heart."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import guard_float

from ..graph.match import Call, Match, Recipe, RefusedError, Result, nodes_in, reshaped, type_declaration
from ..graph.nodes import (
    ancestors,
    argument,
    aten,
    behind,
    depends_on,
    dtype,
    is_cast,
    is_conversion,
    is_copy,
    is_dense,
    is_reshape,
    is_tensor,
    is_widening,
    number,
    operands,
    operation,
    reduces_rows,
    shape,
    tensor,
)
from ..member import Member

_REDUCTIONS = (aten.mean, aten.var, aten.var_mean)


@dataclass(frozen=True, eq=False)
class Norm:
    root: Node
    x: Node
    out: Node
    eps: float
    centred: bool
    vectors: dict[str, Node]

    @property
    def gain(self) -> Node | None:
        """Its weight, if it is an RMS norm with one of x's type and no bias. Other kernels can take in such a norm."""
        plain = not self.centred and list(self.vectors) == ["weight"]
        return self.vectors["weight"] if plain and dtype(self.vectors["weight"]) == dtype(self.x) else None


def _source(node: Any) -> Any:
    return behind(node, is_copy, is_widening)


def _statistic(node: Any, alone: Any, position: int) -> Any:
    """The tensor of whose rows this is the variance or the mean: by that reduction alone, or from `var_mean`."""
    node = behind(node, is_conversion)
    if operation(node) is operator.getitem and node.args[1] == position:
        node, alone = node.args[0], aten.var_mean
    if not reduces_rows(node, alone) or (position == 0 and argument(node, "correction") != 0):
        return None
    return _source(node.args[0])


def _deviations(node: Any) -> tuple[Any, bool]:
    """Of `x - mean(x)`, x and True. Of anything else, itself and False."""
    x, mean = operands(_source(node), aten.sub)
    if is_tensor(x) and _statistic(mean, aten.mean, 1) is _source(x):
        return _source(x), True
    return _source(node), False


def _spread(node: Any) -> tuple[Any, bool] | None:
    """The `_deviations` of which this is the mean square."""
    if (x := _statistic(node, aten.var, 0)) is not None:
        return x, True
    squares = _statistic(node, aten.mean, 1)
    base, exponent = operands(squares, aten.pow)
    if number(exponent) == 2:
        return _deviations(base)
    left, right = map(_deviations, operands(squares, aten.mul))
    return left if left == right and is_tensor(left[0]) else None


def _under_root(root: Node) -> tuple[Any, Any]:
    spread, eps = operands(behind(root.args[0], is_conversion), aten.add)
    return (eps, spread) if number(spread) is not None else (spread, eps)


def is_root_of_norm(node: Node) -> bool:
    """Whether it is a square root, or the reciprocal of one, of a mean or a variance plus something."""
    if operation(node) not in (aten.rsqrt, aten.sqrt) and number(operands(node, aten.pow)[1]) != -0.5:
        return False
    spread = behind(_under_root(node)[0], is_conversion, lambda each: operation(each) is operator.getitem)
    return operation(spread) in _REDUCTIONS


def fix_epsilons(module: Any) -> None:
    """With `dynamic=True`, Dynamo makes every float an input. This guards on those that go under a square root."""
    for node in module.graph.nodes:
        if isinstance(value := node.meta.get("example_value"), torch.SymFloat) and value.node.hint is not None:
            sums = (user for user in node.users if user.target is operator.add)
            if any(root.target in (torch.rsqrt, torch.sqrt, "rsqrt", "sqrt") for each in sums for root in each.users):
                guard_float(value)


def _only_user(node: Node, taken: set[Node]) -> Node | None:
    users = list(node.users)
    return users[0] if len(users) == 1 and users[0] not in taken else None


def _other_operand(user: Node | None, wanted: Any, node: Node) -> Any:
    left, right = operands(user, wanted)
    return right if left is node else left


def _normalised(root: Node, deviations: tuple[Any, bool], taken: set[Node]) -> Node:
    user = _only_user(root, taken)
    while user is not None and is_conversion(user):
        root, user = user, _only_user(user, taken)
    if operation(behind(root, is_conversion)) is aten.sqrt:
        scaled, divisor = operands(user, aten.div)
        scaled = scaled if divisor is root else None
    else:
        scaled = _other_operand(user, aten.mul, root)
    if user is None:
        raise RefusedError("its scale is also used elsewhere")
    if _deviations(scaled) != deviations:
        raise RefusedError("what it scales is not what it took the mean square of")
    return user


def _tail(node: Node, x: Node, taken: set[Node]) -> tuple[Node, dict[str, Node]]:
    """The last node of x's type that a weight, a bias and casts lead to, and those vectors."""

    def is_vector(value: Any) -> bool:
        if not is_tensor(value) or tensor(value).device != tensor(x).device or len(shape(value)) > len(shape(x)):
            return False
        fits = shape(value)[-1:] == shape(x)[-1:] and math.prod(shape(value)) == shape(x)[-1]
        return fits and dtype(value) in (dtype(x), torch.float32)

    vectors: dict[str, Node] = {}
    found = None
    while True:
        if dtype(node) == dtype(x):
            found = node, dict(vectors)
        if (user := _only_user(node, taken)) is None:
            break
        weight, bias = (_source(_other_operand(user, wanted, node)) for wanted in (aten.mul, aten.add))
        if not vectors and is_vector(weight):
            vectors["weight"] = weight
        elif "bias" not in vectors and is_vector(bias):
            vectors["bias"] = bias
        elif not is_cast(user, dtype(x)):
            break
        node = user
    if found is None:
        raise RefusedError("its result has another type than its input")
    return found


def _member(x: Node, eps: float, centred: bool, vectors: dict[str, Node], residual: bool, total: bool) -> Member:
    wide = [name for name, vector in vectors.items() if dtype(vector) != dtype(x)]
    lines = [type_declaration(x)]
    lines += ["let CENTRED = 1;"] * centred + ["in T r[M, N];"] * residual
    lines += [f"in {'f32' if name in wide else 'T'} {name}[N];" for name in vectors]
    lines += ["out T total[M, N];"] * total

    # Only torch.compile makes one kernel of the form in f32, but that is also what the model gets.
    widened = ".float()" if wide or residual else ""
    rows = "s" if residual else f"x{widened}"
    weight, bias = (f"{name}{widened}" if name in vectors else None for name in ("weight", "bias"))
    if centred:
        baseline = f"F.layer_norm({rows}, (N,), {weight}, {bias}, eps)"
    else:
        baseline = f"F.rms_norm({rows}, (N,), {weight}, eps)"
        baseline = f"({baseline} + {bias})" if bias else baseline
    baseline += ".to(x.dtype)" if widened else ""
    if residual:
        baseline = f"(lambda s: {f'({baseline}, s.to(x.dtype))' if total else baseline})(x.float() + r)"

    label = ("layernorm" if centred else "rmsnorm") + "_residual" * residual
    summary = f"{'A layer' if centred else 'An RMS'} norm of {'x + r' if residual else 'x'}"
    summary += ", and that sum." if total else "."
    outputs = tuple((name, ("M", "N")) for name in ["y", "total"][: 1 + total])
    return Member(label, "rmsnorm", summary, tuple(lines), (), baseline, outputs, (("eps", eps),))


def _is_needed_elsewhere(x: Node, out: Node) -> bool:
    """Whether anything reads x but the norm that ends in `out`."""
    between = ancestors([out], lambda node: node >= x)
    inside = {node for node in between if depends_on([node], [x])}
    return not all(node is out or inside.issuperset(node.users) for node in inside)


def read_norm(root: Node, taken: set[Node]) -> Norm:
    spread, eps = _under_root(root)
    if (deviations := _spread(spread)) is None:
        raise RefusedError("it is not the plain mean square or variance of the last axis")
    x, centred = deviations
    type_declaration(x)
    if (eps := number(eps)) is None or not 0 <= eps < math.inf:
        raise RefusedError("its epsilon is not a constant")
    if not isinstance(shape(x)[-1], int):
        raise RefusedError("its width is dynamic")
    if not is_dense(x):
        raise RefusedError("its input would have to be copied into another layout")
    out, vectors = _tail(_normalised(root, deviations, taken), x, taken)
    return Norm(root, x, out, eps, centred, vectors)


def match_norm(norm: Norm, taken: set[Node]) -> Match:
    x, out, vectors = norm.x, norm.out, norm.vectors
    rows, width = math.prod(shape(x)[:-1]), shape(x)[-1]

    addends = operands(x, aten.add)
    residual = x not in taken and not depends_on(nodes_in(*vectors.values()), [x])
    residual &= all(is_tensor(each) and (shape(each), dtype(each)) == (shape(x), dtype(x)) for each in addends)
    total = residual and _is_needed_elsewhere(x, out)
    inputs: dict[str, Recipe] = {
        name: reshaped(each, rows, width) for name, each in zip("xr", addends if residual else [x], strict=False)
    }
    inputs["weight"] = Call(aten.full.default, ((width,), 1), (("dtype", dtype(x)), ("device", tensor(x).device)))
    inputs |= {name: reshaped(vector, width) for name, vector in vectors.items()}

    replaced = [out, x][: 1 + total]
    results = [Result() for _ in replaced]
    replaces = {node: reshaped(result, *shape(x)) for node, result in zip(replaced, results, strict=True)}
    taken.update([out, x] if residual else [out])
    member = _member(x, norm.eps, norm.centred, vectors, residual, total)
    match = Match(member, {"M": rows, "N": width}, inputs, results, replaces, 4 * rows * width)
    producer = behind(x, is_reshape)
    if not residual and torch.Tag.pointwise in getattr(producer.target, "tags", ()):
        match.fuses_with = producer
    return match
