"""Writes the member of `attention` for an attention, which reads its tensors where they lie."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch.fx import Node

from ..graph.match import Call, Match, Recipe, RefusedError, Result, expanded, permuted, reshaped, type_declaration
from ..graph.nodes import (
    Size,
    aten,
    behind,
    dtype,
    has_strides,
    is_copy,
    is_dense,
    is_expansion,
    is_reshape,
    is_view,
    is_widening,
    shape,
    size_of,
    tensor,
)
from ..member import Member
from .attention_forms import Attention
from .gemm import Projection
from .masks import Band, Masks

_HEAD_SIZES = (64, 96, 128, 256)
_DECODED_QUERIES = 16
_SWAPPED = (0, 2, 1, 3)
_INDICES = {"B": "b", "H": "h", "S": "i", "KEYS": "j"}
# For q, k and v: the extents of its heads and positions, and the heads that precede it in a fused projection.
_ROLES = {"q": ("H", "S", ""), "k": ("HKV", "KEYS", "H + "), "v": ("HKV", "KEYS", "H + HKV + ")}


def _unrepeated(node: Node) -> Node:
    """The heads that an `expand` and a `reshape` repeat, or else the node itself."""
    wide = behind(node, is_reshape)
    if is_expansion(wide) and len(shape(wide)) == 5:
        batch, heads, copies, *rest = shape(wide)
        source = wide.args[0]
        if shape(node) == (batch, heads * copies, *rest) and shape(source) == (batch, heads, 1, *rest):
            source = behind(source, lambda each: is_reshape(each) and len(shape(each)) == 5)
            if shape(source) == (batch, heads, *rest):
                return source
    return node


@dataclass
class _Writer:
    dims: dict[str, Size]
    lines: list[str]
    features: list[str] = field(default_factory=list)
    hooks: list[str] = field(default_factory=list)
    inputs: dict[str, Recipe] = field(default_factory=dict)
    # The arguments of the baseline, and the terms of its mask.
    tensors: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    mask_extents: str = ""

    def size(self, extent: str) -> Size:
        return self.dims[extent] if extent in self.dims else self.dims.get("SK", self.dims["S"])

    @property
    def is_square(self) -> bool:
        return bool(self.size("KEYS") == self.dims["S"])

    def _fused(self, name: str, node: Node, projections: dict[Node, Projection]) -> Recipe | None:
        """The rows of q, k and v side by side in which this one lies, at its usual place."""
        batch, queries, own, shared, depth = (self.dims[dim] for dim in ("B", "S", "H", "HKV", "D"))
        width, start = (own + 2 * shared) * depth, {"q": 0, "k": own, "v": own + shared}[name] * depth
        if shape(node)[2] != queries or (name != "q" and not self.is_square):
            return None
        if node in projections:
            rows, *place = projections[node]
            return reshaped(rows, batch, queries, width) if place == [start, width] else None
        base = behind(node, is_view)
        if not isinstance(base.meta.get("val"), torch.Tensor) or dtype(base) != dtype(node) or not is_dense(base):
            return None
        offset = size_of(tensor(node).storage_offset()) - size_of(tensor(base).storage_offset())
        lies_there = offset == start and has_strides(node, (queries * width, depth, width, 1))
        fits = math.prod(shape(base)) == batch * queries * width
        return reshaped(base, batch, queries, width) if lies_there and fits else None

    def add_tensor(self, name: str, node: Node, projections: dict[Node, Projection]) -> None:
        heads, positions, before = _ROLES[name]
        rows = self._fused(name, node, projections)
        if rows is not None and self.inputs.get("qkv", rows) == rows:
            if "qkv" not in self.inputs:
                self.lines.append("in T qkv[B, S, (H + 2 * HKV) * D];")
            self.inputs["qkv"] = rows
            self.lines.append(f"view {name}[b, s, h, d] = qkv[b, s, {f'({before}h)' if before else 'h'} * D + d];")
            piece = f"qkv.unflatten(2, (-1, D)).split([H, HKV, HKV], 2)[{'qkv'.index(name)}]"
            self.tensors.append(f"{piece}.transpose(1, 2)")
        elif is_dense(node) and not is_dense(node, _SWAPPED):
            self.inputs[f"{name}h"] = node
            self.lines.append(f"in T {name}h[B, {heads}, {positions}, D];")
            self.lines.append(f"view {name}[b, s, h, d] = {name}h[b, h, s, d];")
            self.tensors.append(f"{name}h")
        else:
            if name != "q" and not self.is_square and is_view(node) and not is_dense(node, _SWAPPED):
                raise RefusedError("its keys and values would have to be copied out of a larger tensor")
            self.inputs[name] = permuted(node, _SWAPPED)
            self.tensors.append(f"{name}.transpose(1, 2)")

    def _broadcast(self, nodes: Sequence[Node], value: Recipe) -> tuple[Recipe, str, str, str]:
        """Drops the axes along which none of the nodes varies. Returns extents, indices and PyTorch's subscript too."""
        padded = [(1,) * (4 - len(shape(node))) + shape(node) for node in nodes]
        varies = [extent == "KEYS" or any(sizes[i] != 1 for sizes in padded) for i, extent in enumerate(_INDICES)]
        extents = [extent for extent, kept in zip(_INDICES, varies, strict=True) if kept]
        value = expanded(value, *(self.size(extent) if extent in extents else 1 for extent in _INDICES))
        subscript = ", ".join(":" if kept else "None" for kept in varies)
        indices = ", ".join(_INDICES[extent] for extent in extents)
        return reshaped(value, *map(self.size, extents)), ", ".join(extents), indices, subscript

    def add_mask(self, parts: Sequence[Node], negated: bool) -> None:
        if any(len(shape(part)) > 2 and shape(part)[-3] != 1 for part in parts):
            raise RefusedError("its mask differs from head to head")
        mask: Recipe = functools.reduce(lambda a, b: Call(aten.logical_and.default, (a, b)), parts)
        mask = Call(aten.logical_not.default, (mask,)) if negated else mask
        self.inputs["seen"], extents, indices, subscript = self._broadcast(parts, mask)
        self.mask_extents = extents
        self.lines += [
            f"in u8 seen[{extents}] ~ uniform(0, 1);",
            f"view mask[b, i, j] = seen[{indices}];",
            f"compute seen[{indices}] {{ return 1; }}   // it is timed with the most work",
            "distribution scattered: seen ~ uniform(0, 1);",
        ]
        self.conditions.append(f"(seen != 0)[{subscript}]")
        self.features.append("masked")

    def add_bias(self, bias: Node, narrow: torch.dtype) -> str:
        bias = behind(bias, is_expansion, is_widening)
        if dtype(bias) not in (narrow, torch.float32):
            raise RefusedError("its bias has another type")
        self.inputs["bias"], extents, indices, subscript = self._broadcast([bias], bias)
        self.lines.append(f"in {'T' if dtype(bias) == narrow else 'f32'} bias[{extents}];")
        self.hooks.append(
            "// The kernels take a score of -1e30 for a hidden key, but a softmax does not.\n"
            f"score[b, h, i, j] {{\n  const real added = bias({indices});\n"
            "  return score + (added == -INFINITY ? added : max(added, real(-1e29)));\n}"
        )
        self.features.append("biased")
        return f"bias[{subscript}].to(torch.{str(narrow).removeprefix('torch.')})"

    def add_band(self, band: Band) -> tuple[str, str]:
        """Returns the operator to derive from, and the band as a mask for PyTorch."""
        square = f"torch.ones(S, {'SK' if 'SK' in self.dims else 'S'}, dtype=torch.bool, device={self.tensor}.device)"
        self.features.append("window" if band.window else "causal")
        if band.window:
            self.dims["W"] = band.window
            return "attention_window", f"{square}.tril().triu(1 - W)"
        if "SK" not in self.dims:
            return "attention_causal", f"{square}.tril()"
        pairs = "2 * KEYS - min(S, KEYS)" if band.from_end else "min(S, KEYS)"
        self.lines.append(f"flops 2 * B * H * S * ({pairs}) * D on bf16;")
        self.hooks.append(f"last_key[b, h, i] {{ return {'i + KEYS - S' if band.from_end else 'i'}; }}")
        return "attention", f"{square}.tril({'SK - S' if band.from_end else ''})"

    def add_lengths(self, device: torch.device) -> None:
        """No key is read beyond the last that the mask shows. That is found once, for all layers that share it."""
        batch, queries, keys = map(self.size, ("B", "S", "KEYS"))
        options = (("dtype", torch.int32), ("device", device))
        if "seen" in self.inputs:
            counts = (("start", 1), ("step", 1), ("requires_grad", False), *options)
            ends = Call(aten.mul.Tensor, (self.inputs["seen"], Call(torch.ops.prims.iota.default, (keys,), counts)))
            rows = batch if self.mask_extents.startswith("B") else 1
            # The kernel takes the queries for the last keys, so there must be as many.
            ends = Call(aten.clamp_min.default, (ends, queries))
            lengths = expanded(Call(aten.amax.default, (reshaped(ends, rows, -1), (1,))), batch)
        else:
            lengths = Call(aten.full.default, ((batch,), keys), options)
        self.inputs["lengths"] = lengths
        self.hooks.append("last_key[b, h, i] { return KEYS - 1; }")

    @property
    def tensor(self) -> str:
        return next(iter(self.inputs))


def _dims(query: Node, key: Node, value: Node) -> dict[str, Size]:
    (batch, heads, queries, depth), (_, shared, keys, _) = shape(query), shape(key)
    if not all(isinstance(size, int) for size in (heads, shared, depth)):
        raise RefusedError("the number or the size of its heads is dynamic")
    if depth not in _HEAD_SIZES:
        raise RefusedError(f"its heads have {depth} elements, not 64, 96, 128 or 256")
    if not shape(key) == shape(value) == (batch, shared, keys, depth) or shared == 0 or heads % shared:
        raise RefusedError("the shapes of its queries, keys and values do not agree")
    return {"B": batch, "H": heads, "HKV": shared, "S": queries, "D": depth} | ({} if keys == queries else {"SK": keys})


def _decodes(attention: Attention, dims: dict[str, Size]) -> bool:
    """Whether a few queries meet more keys. One tile must hold all the queries that share a head of keys."""
    queries = dims["S"]
    if "SK" not in dims or not isinstance(queries, int):
        return False
    if queries == 1:
        return True
    # A hook for scores is told a query's position, and not its number.
    known = isinstance(dims["SK"], int) and dims["SK"] > queries and attention.bias is None
    return known and queries * dims["H"] // dims["HKV"] <= _DECODED_QUERIES


def match_attention(attention: Attention, projections: dict[Node, Projection], masks: Masks) -> Match:
    query, key, value = attention.query, _unrepeated(attention.key), _unrepeated(attention.value)
    if shape(key) != shape(value):
        key, value = attention.key, attention.value
    writer = _Writer(_dims(query, key, value), [type_declaration(query), "dims B = 1 varies;"])
    dims = writer.dims
    band = Band() if attention.causal else None
    parts: list[Node] = []
    if attention.mask is not None:
        found, parts = masks.split(attention.mask, attention.mask_hides, dims["S"], writer.size("KEYS"))
        if band and found:
            raise RefusedError("it is causal and has a mask too")
        band = band or found
    decodes = band is None and _decodes(attention, dims)
    if decodes:
        dims["KEYS"] = dims.pop("SK")
        writer.features.append("decode")
    elif "SK" in dims:
        writer.lines += ["dims SK = 4096 varies;", "let KEYS = SK;"]
    scale: tuple[tuple[str, float], ...] = ()
    if attention.scale is not None and not math.isclose(attention.scale, dims["D"] ** -0.5, rel_tol=1e-7):
        if not 1e-30 < abs(attention.scale) < 1e30:
            raise RefusedError(f"its scale is {attention.scale}")
        scale = (("scale", attention.scale),)
    for name, node in zip("qkv", (query, key, value), strict=True):
        writer.add_tensor(name, behind(node, lambda each: is_copy(each) and is_view(each)), projections)

    if parts:
        writer.add_mask(parts, attention.mask_hides)
    bias = attention.bias is not None and writer.add_bias(attention.bias, dtype(query))
    family, banded = writer.add_band(band) if band else ("attention_decode" if decodes else "attention", "")
    if decodes:
        writer.add_lengths(tensor(query).device)

    options = ["scale=scale"] if scale else []
    if parts or bias or band not in (None, Band()):
        mask = " & ".join(filter(None, [*writer.conditions, banded]))
        options.append(f"attn_mask={f'torch.where({mask}, {bias}, -torch.inf)' if bias and mask else bias or mask}")
        # PyTorch's kernels for masks do not all take grouped heads, so a model repeats them.
        if dims["H"] != dims["HKV"]:
            writer.tensors[1:] = [f"{each}.repeat_interleave(H // HKV, 1)" for each in writer.tensors[1:]]
        spares_mask = False
    else:
        options += [f"is_causal={band is not None}", "enable_gqa=H != HKV"]
        spares_mask = attention.mask is not None
    baseline = f"F.scaled_dot_product_attention({', '.join(writer.tensors + options)}).transpose(1, 2).contiguous()"

    label, summary = "_".join(["attention", *writer.features]), ", ".join(["Attention", *writer.features]) + "."
    outputs = (("o", ("B", "S", "H", "D")),)
    member = Member(label, family, summary, tuple(writer.lines), tuple(writer.hooks), baseline, outputs, scale)
    flops = (2 if band else 4) * math.prod(map(writer.size, ("B", "H", "S", "KEYS", "D")))
    result = Result()
    replaces = {attention.out: permuted(result, _SWAPPED)}
    varying = ("B", "KEYS") if decodes else ("B", "S", "SK")
    return Match(member, dims, writer.inputs, [result], replaces, flops, varying, spares_mask=spares_mask)
