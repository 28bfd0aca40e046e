"""Matches `torch._scaled_mm`, and writes its member of `gemm_fp8`."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch.fx import Node

from ..graph.match import Match, Recipe, RefusedError, Result, permuted, reshaped, type_declaration
from ..graph.nodes import argument, aten, dtype, is_dense, shape
from ..member import Member

SCALED_PRODUCT = aten._scaled_mm
_FP8_NAMES = {torch.float8_e4m3fn: "e4m3", torch.float8_e5m2: "e5m2"}
_BLOCK = 128


class _Scaling(NamedTuple):
    family: str
    words: str
    inputs: dict[str, Recipe]
    arguments: str = "x_scale, w_scale"  # those inputs, as PyTorch takes them


def _scaling(product: Node) -> _Scaling:
    of_x, of_w = argument(product, "scale_a"), argument(product, "scale_b")
    (rows, columns), depth = shape(product), shape(product.args[1])[0]
    spans, blocks = -(-depth // _BLOCK), -(-columns // _BLOCK)
    if {dtype(of_x), dtype(of_w)} != {torch.float32}:
        raise RefusedError("its scales are not in float32")
    if set(shape(of_x) + shape(of_w)) <= {1}:
        scales = {"x_scale": reshaped(of_x, 1, 1), "w_scale": reshaped(of_w, 1, 1)}
        return _Scaling("gemm_fp8_tensor", "each tensor", scales)
    if (shape(of_x), shape(of_w)) == ((rows, 1), (1, columns)):
        return _Scaling("gemm_fp8", "each row", {"x_scale": of_x, "w_scale": of_w})
    if (shape(of_x), shape(of_w)) == ((rows, spans), (spans, blocks)) and is_dense(of_w, (1, 0)):
        scales = {"x_scale": permuted(of_x, (1, 0)), "w_scale": permuted(of_w, (1, 0))}
        return _Scaling("gemm_fp8_blocks", "each block", scales, "x_scale.t(), w_scale.t()")
    raise RefusedError("its scales are not for tensors, for rows, or for dense blocks of 1 x 128 and 128 x 128")


def _member(product: Node, scaling: _Scaling) -> Member:
    x, weight = product.args[:2]
    biased, fast = argument(product, "bias") is not None, bool(argument(product, "use_fast_accum"))
    lines = [type_declaration(product), f"type TX = {_FP8_NAMES[dtype(x)]};", f"type TW = {_FP8_NAMES[dtype(weight)]};"]
    if not fast:
        lines.append("let CAREFUL = 1;")
    if biased:
        lines.append("in T bias[N];")
    options = f"{'bias=bias, ' if biased else ''}out_dtype={dtype(product)}, use_fast_accum={fast}"
    return Member(
        "linear_fp8_bias" if biased else "linear_fp8",
        scaling.family,
        f"An FP8 product with a scale for {scaling.words}{', and a bias' if biased else ''}.",
        tuple(lines),
        ("epilogue y[m, n] { return sum + bias(n); }",) if biased else (),
        f"torch._scaled_mm(x, w.t(), {scaling.arguments}, {options})",
        (("y", ("M", "N")),),
        output_type=dtype(product),
    )


def match_scaled_product(product: Node) -> Match:
    x, weight = product.args[:2]
    bias = argument(product, "bias")
    if not {dtype(x), dtype(weight)} <= set(_FP8_NAMES):
        raise RefusedError("a factor is in neither float8_e4m3fn nor float8_e5m2")
    if argument(product, "scale_result") is not None:
        raise RefusedError("it scales its result")
    if bias is not None and dtype(bias) != dtype(product):
        raise RefusedError("its bias has another type")
    if not all(isinstance(size, int) for size in shape(weight)):
        raise RefusedError("the sizes of its second factor are dynamic")
    if not is_dense(x) or not is_dense(weight, (1, 0)):
        raise RefusedError("a factor would have to be copied into another layout")

    scaling = _scaling(product)
    (rows, columns), depth = shape(product), shape(weight)[0]
    inputs = {"x": x, "w": permuted(weight, (1, 0)), **scaling.inputs}
    if bias is not None:
        inputs["bias"] = reshaped(bias, columns)
    result = Result()
    dims = {"M": rows, "N": columns, "K": depth}
    # At twice the rate of the 16-bit products that it is ranked among.
    return Match(_member(product, scaling), dims, inputs, [result], {product: result}, rows * columns * depth)
