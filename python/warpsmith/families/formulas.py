"""The arithmetic of an epilogue, which is written out twice: as a hook, and as a PyTorch expression."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple


@dataclass(frozen=True, eq=False)
class Formula:
    """An operation, or a leaf: a name or a number. Those that `formula` makes are equal only if they are identical."""

    head: str | float
    parts: tuple[Formula, ...]


@cache
def formula(head: str | float, *parts: Formula) -> Formula:
    return Formula(head, parts)


class Spelling(NamedTuple):
    hook: str
    torch: str
    # Only a smooth operation has a function, because only smooth formulas can be compared at a few points.
    function: Callable[..., float] | None = None


def _sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x))


def _gelu_tanh(x: float) -> float:
    return x / 2 * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


_INFIX = {"+": 1, "-": 1, "*": 2, "/": 2}
_TIGHTEST = 3
_SPELLINGS = {
    "+": Spelling("{} + {}", "{} + {}", lambda a, b: a + b),
    "-": Spelling("{} - {}", "{} - {}", lambda a, b: a - b),
    "*": Spelling("{} * {}", "{} * {}", lambda a, b: a * b),
    "/": Spelling("{} / {}", "{} / {}", lambda a, b: a / b),
    "neg": Spelling("-({})", "-({})", lambda a: -a),
    "exp": Spelling("exp({})", "torch.exp({})", math.exp),
    "erf": Spelling("erf({})", "torch.erf({})", math.erf),
    "tanh": Spelling("tanh({})", "torch.tanh({})", math.tanh),
    "sigmoid": Spelling("sigmoid({})", "torch.sigmoid({})", _sigmoid),
    "silu": Spelling("silu({})", "F.silu({})", lambda x: x * _sigmoid(x)),
    "gelu": Spelling("gelu({})", "F.gelu({})", lambda x: x / 2 * (1 + math.erf(x / math.sqrt(2)))),
    "gelu_tanh": Spelling("gelu_tanh({})", "F.gelu({}, approximate='tanh')", _gelu_tanh),
    "abs": Spelling("fabs({})", "torch.abs({})"),
    "relu": Spelling("max({}, 0)", "F.relu({})"),
    "max": Spelling("max({}, {})", "torch.clamp_min({}, {})"),
    "min": Spelling("min({}, {})", "torch.clamp_max({}, {})"),
    # The turn of a rotary embedding. A hook is given the other half's value, and PyTorch the whole head.
    "turn": Spelling("(n % D < PAIR ? -1 : 1) * ({})", "(lambda a, b: torch.cat([-b, a], -1))(*({}).chunk(2, -1))"),
}
ACTIVATIONS = ("silu", "gelu", "gelu_tanh", "relu", "tanh", "sigmoid")
_POINTS = (-19.0, -6.1, -2.9, -1.3, -0.4, 0.0, 0.2, 0.9, 1.7, 3.3, 7.7, 23.0)


def terms(root: Formula) -> list[Formula]:
    """Each term once, after its parts."""
    found: dict[Formula, None] = {}

    def visit(term: Formula) -> None:
        if term not in found:
            for part in term.parts:
                visit(part)
            found[term] = None

    visit(root)
    return list(found)


def has_turn(root: Formula) -> bool:
    return any(term.head == "turn" for term in terms(root))


def uses(root: Formula) -> Counter[Formula]:
    return Counter(part for term in terms(root) for part in term.parts)


def rebuilt(root: Formula, change: Callable[[Formula], Formula]) -> Formula:
    """Applies `change` to each term, from the leaves up."""
    new: dict[Formula, Formula] = {}
    for term in terms(root):
        new[term] = change(formula(term.head, *(new[part] for part in term.parts)))
    return new[root]


def _value(term: Formula, known: dict[Formula, float]) -> float:
    if term not in known:
        if isinstance(term.head, str):
            function = _SPELLINGS[term.head].function if term.parts else None
            known[term] = function(*(_value(part, known) for part in term.parts)) if function else math.nan
        else:
            known[term] = term.head
    return known[term]


def _agree(a: Formula, b: Formula, variable: Formula) -> bool:
    try:
        pairs = [(_value(a, {variable: x}), _value(b, {variable: x})) for x in _POINTS]
    except ArithmeticError:
        return False
    return all(math.isclose(*pair, rel_tol=1e-6, abs_tol=1e-7) for pair in pairs)


@cache
def named(term: Formula) -> Formula:
    """Puts an activation's name in the place of its arithmetic, however that was spelt."""
    if term.head in ("*", "/"):
        for variable in terms(term)[:-1]:
            for name in ("silu", "gelu", "gelu_tanh"):
                if _agree(term, formula(name, variable), variable):
                    return formula(name, variable)
    return term


def _written(root: Formula, language: str, leaf: Callable[[Any], str], shared: set[Formula]) -> list[tuple[str, str]]:
    """Names and expressions: first those of the shared terms, and last the root's."""
    texts: dict[Formula, tuple[str, int]] = {}
    bindings: list[tuple[str, str]] = []
    for term in terms(root):
        strength = _INFIX.get(str(term.head), _TIGHTEST)
        if not term.parts:
            text = leaf(term.head)
        else:
            parts = [texts[part] for part in term.parts]
            brackets = [own < strength + side and term.head in _INFIX for side, (_, own) in enumerate(parts)]
            filled = [f"({part})" if needed else part for (part, _), needed in zip(parts, brackets, strict=True)]
            text = getattr(_SPELLINGS[str(term.head)], language).format(*filled)
            if term.head == "turn":
                strength = _INFIX["*"]
        if term in shared:
            bindings.append((f"v{len(bindings)}", text))
            text, strength = bindings[-1][0], _TIGHTEST
        texts[term] = text, strength
    return [*bindings, ("", texts[root][0])]


def hook_lines(root: Formula, leaves: Mapping[str, str]) -> list[str]:
    shared = {term for term, count in uses(root).items() if count > 1 and term.parts}
    lines = _written(root, "hook", lambda head: leaves.get(head) or f"real({head!r})", shared)
    return [f"const real {name} = {text};" if name else f"return {text};" for name, text in lines]


def torch_expression(root: Formula, leaves: Mapping[str, str]) -> str:
    # A leaf may be a whole product, which must not be computed twice.
    shared = {term for term, count in uses(root).items() if count > 1 and isinstance(term.head, str)}
    *bindings, (_, text) = _written(root, "torch", lambda head: leaves.get(head) or repr(head), shared)
    for name, value in reversed(bindings):
        text = f"(lambda {name}: {text})({value})"
    return text
