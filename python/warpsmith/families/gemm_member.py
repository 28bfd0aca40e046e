"""Writes the member of `gemm` for a product and its epilogue, or for several that are stacked."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Sequence

from ..member import Member
from .epilogues import Epilogue, Side
from .formulas import ACTIVATIONS, Formula, formula, has_turn, hook_lines, rebuilt, terms, torch_expression, uses

_WEIGHTS = " ~ normal(0, 0.02)"
_LINEAR = ("+", "-", "*", "neg", "turn")
_OUTPUTS = (("y", ("M", "N")),)


def is_stacked(side: Side) -> bool:
    """In a stack, each piece has its own input of this kind."""
    return "N" in side.extents


def _declaration(name: str, side: Side, width: str = "N") -> str:
    extents = ", ".join(width if extent == "N" else extent for extent in side.extents) or "1"
    drawn = " ~ uniform(-1, 1)" if name in ("cosines", "sines") else ""
    return f"in {'f32' if side.wide else 'T'} {name}[{extents}]{drawn};"


def _element(name: str, side: Side, column: str) -> str:
    indices = {"M": "m", "N": column, "D": f"{column} % D"}
    return f"{name}({', '.join(indices[extent] for extent in side.extents) or 0})"


def _statements(piece: Epilogue) -> list[str]:
    leaves = {"sum": "sum", "other": "other", "sum'": "other"}
    for name, side in piece.sides.items():
        leaves |= {name: _element(name, side, "n"), f"{name}'": _element(name, side, "partner")}

    def at_partner(term: Formula) -> Formula:
        return formula(f"{term.head}'") if term.head in leaves else term

    def turned(term: Formula) -> Formula:
        return formula("turn", rebuilt(term.parts[0], at_partner)) if term.head == "turn" else term

    lines = hook_lines(rebuilt(piece.formula, turned), leaves)
    if any("partner" in line for line in lines):
        lines.insert(0, "const int partner = n % D < PAIR ? n + PAIR : n - PAIR;")
    return lines


def _hook(pieces: Sequence[Epilogue], widths: Sequence[str]) -> tuple[str, ...]:
    if all(piece.formula is formula("sum") for piece in pieces):
        return ()
    # Every piece is worked out, and the 32 columns of a head choose alike. The compiler then joins the loads of
    # neighbours' angles, which it does not behind a branch.
    column = "(n & -32)" if any(has_turn(piece.formula) for piece in pieces) else "n"
    parts: list[str] = []
    choices: list[str] = []
    for index, (piece, following) in enumerate(itertools.pairwise(pieces), start=1):
        if piece.formula is not following.formula:
            parts += [f"const real part{index} = [&] {{", *(f"  {line}" for line in _statements(piece)), "}();"]
            choices.append(f"if ({column} < {' - '.join(['N', *widths[index:]])}) return part{index};")
    lines = [*parts, *choices, *_statements(pieces[-1])]
    if len(lines) == 1:
        return (f"epilogue y[m, n] {{ {lines[0]} }}",)
    return ("\n".join(["epilogue y[m, n] {", *(f"  {line}" for line in lines), "}"]),)


def _baseline(piece: Epilogue, weights: Sequence[str], suffix: str, given: str = "") -> str:
    """What the model runs. A bias goes into `F.linear`, where cuBLASLt adds it. Without weights, `sum` is `given`."""
    heads = ".unflatten(-1, (-1, D))" if piece.period else ""
    broadcasts = {("M",): "[:, None, None]" if heads else "[:, None]", ("M", "D"): "[:, None]"}
    leaves = {
        name: name + (suffix + heads if is_stacked(side) else broadcasts.get(side.extents, ""))
        for name, side in piece.sides.items()
    }
    root, leaves["sum"] = piece.formula, given
    if piece.halved:
        leaves |= {"sum": f"low{heads}", "other": f"high{heads}"}
    for product, weight in zip(("sum", "other"), () if piece.halved else weights, strict=False):
        leaves[product] = f"F.linear(x, {weight}){heads}"
        for name, side in piece.sides.items():
            biased = formula("+", formula(product), formula(name))
            if side.extents == ("N",) and not side.wide and biased in terms(root) and uses(root)[biased.parts[0]] == 1:
                leaves[f"{product}+"] = f"F.linear(x, {weight}, {name}{suffix}){heads}"
                root = rebuilt(root, lambda term: formula(f"{product}+") if term is biased else term)  # noqa: B023
    ending = ".flatten(1)" if heads else ""
    if any(side.wide for side in piece.sides.values()):
        ending += ".to(x.dtype)"
    text = torch_expression(root, leaves)
    if piece.halved:
        text = f"(lambda low, high: {text})(*F.linear(x, w).chunk(2, -1))"
    return f"({text}){ending}" if ending else text


def _features(pieces: Sequence[Epilogue]) -> list[str]:
    """Words for what is folded in, in the order that it is computed."""
    words = {name: name for name in (*ACTIVATIONS, "bias")} | {"r": "residual", "factor": "scale", "turn": "rope"}
    heads = [term.head for piece in pieces for term in terms(piece.formula)]
    return list(dict.fromkeys(words[head] for head in heads if head in words and isinstance(head, str)))


def weight_names(pieces: Sequence[Epilogue], transposed: bool) -> list[str]:
    if len(pieces) > 1:
        return [f"w{index}" for index in range(len(pieces))]
    return ["gate", "up"] if len(pieces[0].products) > 1 else ["stored" if transposed else "w"]


def gemm_member(
    pieces: Sequence[Epilogue], type_declaration: str, transposed: bool, eps: float | None, settled: bool
) -> Member:
    """With an `eps`, the rows of x go through an RMS norm first. `settled` weights may be read early."""
    stacked, gated = len(pieces) > 1, pieces[0].gated
    turns = any(has_turn(piece.formula) for piece in pieces)
    weights = weight_names(pieces, transposed)
    later = [f"N{index}" for index in range(1, len(pieces))]
    widths = [" - ".join(["N", *later]), *later]

    lines = [type_declaration]
    if stacked:
        lines.append(f"dims {', '.join(f'{width} = 1024' for width in later)};")
    if any(piece.period for piece in pieces):
        lines += ["dims D = 128;", f"require {' && '.join(f'{width} % D == 0' for width in ['N', *later])};"]
    if transposed:
        lines += [f"in T stored[K, N]{_WEIGHTS};", "view w[n, k] = stored[k, n];"]
    elif pieces[0].halved:
        lines.append(f"in T w[2 * N, K]{_WEIGHTS};")
    else:
        lines += [f"in T {name}[{width}, K]{_WEIGHTS};" for name, width in zip(weights, itertools.cycle(widths))]
    if settled:
        lines.append(f"settled {', '.join(weights)};")
    if len(weights) > 1:
        lines.append(f"view w = {', '.join(weights)};")
    for name, side in {name: side for piece in pieces for name, side in piece.sides.items()}.items():
        if stacked and is_stacked(side):
            lines += [_declaration(f"{name}{index}", side, width) for index, width in enumerate(widths)]
            lines.append(f"view {name} = {', '.join(f'{name}{index}' for index in range(len(pieces)))};")
        else:
            lines.append(_declaration(name, side))
    if gated or turns:
        lines.append(f"let PAIR = {'N' if gated else 'D / 2'};")
    # The baseline rounds at each step, and must pass too. A curve magnifies the rounding of a huge sum.
    steps = [term.head for piece in pieces for term in terms(piece.formula) if term.parts]
    curved = gated or not set(steps) <= set(_LINEAR)
    if eps is not None and steps:
        lines.append(f"tolerance {'8e-2 whole 1e-2' if curved else '4e-2 whole 8e-3'};")
    elif len(steps) > 1:
        lines.append(f"tolerance {'4e-2' if turns else '2e-2'};")
    if curved:
        lines.append("stress 1;")

    if stacked:
        parts = [_baseline(piece, [weights[index]], str(index)) for index, piece in enumerate(pieces)]
        baseline = f"[{', '.join(parts)}]"
    else:
        baseline = _baseline(pieces[0], ["stored.t()"] if transposed else weights, "")
    features = _features(pieces)
    label, summary = ("linear", "A product") if not gated else ("gated", "Two products, of which one gates the other")
    if stacked:
        label, summary = "projections", f"{len(pieces)} products of one input, side by side"
    summary += f", with {', '.join(features)}." if features else "."
    label, hooks = "_".join([label, *features]), _hook(pieces, widths)
    if eps is None:
        return Member(label, "gemm", summary, tuple(lines), hooks, baseline, _OUTPUTS)
    summary = f"An RMS norm, then {summary[0].lower()}{summary[1:]}"
    baseline = f"(lambda x: {baseline})(F.rms_norm(x, (K,), gain, eps))"
    return Member(f"norm_{label}", "gemm_norm", summary, tuple(lines), hooks, baseline, _OUTPUTS, (("eps", eps),))


def in_cache_family(member: Member, pieces: Sequence[Epilogue], family: str) -> Member:
    """The families that write caches come with a rotary embedding. This takes back what the pieces do not use."""
    used = {name for piece in pieces for name in piece.sides}
    lines = [f"view {name}[m, d] = x[0, 0];   // not used" for name in ("cosines", "sines") if name not in used]
    if not any(has_turn(piece.formula) for piece in pieces):
        lines.append("let PAIR = 0;")
    hooks = member.hooks or ("epilogue y[m, n] { return sum; }",)
    return dataclasses.replace(member, family=family, declarations=(*member.declarations, *lines), hooks=hooks)


def heads_member(pieces: Sequence[Epilogue], type_declaration: str, eps: float) -> Member:
    """For queries, keys and values that lie side by side, of which the first two get a norm on each head."""
    sides = {name: side for piece in pieces for name, side in piece.sides.items()}
    lines = [type_declaration, "dims N1 = 1024, N2 = 1024;", "require N1 == HKV * D && N2 == N1;"]
    lines += [_declaration(name, side) for name, side in sides.items()]
    parts = [
        _baseline(piece, [], "", f"F.rms_norm({name}.unflatten(-1, (-1, D)), (D,), {name}_gain, eps)")
        for name, piece in zip("qk", pieces, strict=False)
    ]
    baseline = f"(lambda q, k, v: [{', '.join(parts)}, v])(*x.split([N - N1 - N2, N1, N2], 1))"
    features = _features(pieces)
    summary = "An RMS norm of each head of queries and keys" + (f", with {', '.join(features)}." if features else ".")
    label, hooks = "_".join(["head_norm", *features]), _hook(pieces, ["N - N1 - N2", "N1", "N2"])
    member = Member(label, "head_norm_qkv", summary, tuple(lines), hooks, baseline, _OUTPUTS, (("eps", eps),))
    return in_cache_family(member, pieces, member.family)
