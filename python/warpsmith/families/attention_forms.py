"""Reads an attention from a call of `scaled_dot_product_attention`, or from two products round a softmax."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node

from ..graph.match import RefusedError
from ..graph.nodes import (
    argument,
    aten,
    behind,
    dtype,
    is_conversion,
    is_copy,
    is_reshape,
    is_tensor,
    number,
    operands,
    operation,
    reduces_rows,
    shape,
)


@dataclass
class Attention:
    """Each tensor has the axes batch, head, position and element, or can be broadcast to them."""

    out: Node
    query: Node
    key: Node
    value: Node
    scale: float | None
    causal: bool = False
    mask: Node | None = None
    mask_hides: bool = False  # true in the mask hides a key, where it usually shows one
    bias: Node | None = None


def read_marker(marker: Node) -> Attention:
    query, key, value, mask, dropout, causal, scale = marker.args[1:]
    if dropout != 0:
        raise RefusedError("it has dropout")
    if any(len(shape(each)) != 4 for each in (query, key, value)):
        raise RefusedError("its tensors do not have four axes")
    attention = Attention(marker, query, key, value, scale, causal)
    if mask is not None and dtype(mask) == torch.bool:
        attention.mask = mask
    else:
        attention.bias = mask
    return attention


def _by_heads(node: Node, heads: tuple[Any, ...]) -> Any:
    """The tensor with four axes that `matmul` flattened into this one."""
    source = behind(node, is_copy)
    source = behind(source.args[0], is_copy) if is_reshape(source) else source
    if shape(source) != (*heads, *shape(node)[1:]):
        raise RefusedError("its tensors do not have four axes")
    return source


def _softmax(node: Node) -> tuple[Any, Any, Any]:
    """The exponentials, their sum, and what they are taken of."""
    weights, total = operands(behind(node, is_reshape, is_conversion), aten.div)
    if operation(weights) is aten.exp and operation(total) is aten.sum and total.args[0] is weights:
        return weights, total, weights.args[0]
    return None, None, None


def follows_softmax(node: Node) -> bool:
    return operation(node) is aten.bmm and _softmax(node.args[0])[0] is not None


def misleads_inductor(node: Node) -> bool:
    """Inductor's own patterns take a softmax over any axis for an attention's, and then give a wrong result."""
    return follows_softmax(node) and not reduces_rows(_softmax(node.args[0])[1], aten.sum)


def _read_scores(scores: Any, attention: Attention) -> Node:
    """Goes back through the masks, the bias and the scale, and returns the product before them."""
    scale = 1.0
    while operation(scores := behind(scores, is_conversion)) is not aten.view:
        left, right = scores.args[:2] if operation(scores) and len(scores.args) > 1 else (None, None)
        if operands(scores, aten.mul)[0] and (factor := number(right)):
            scale, scores = scale * factor, left
        elif operands(scores, aten.div)[0] and (divisor := number(right)):
            scale, scores = scale / divisor, left
        elif operands(scores, aten.add)[0] and is_tensor(right) and scale == 1 and attention.bias is None:
            attention.bias, scores = right, left
        elif operation(scores) is aten.where and attention.mask is None and scale > 0:
            attention.mask, attention.mask_hides = left, number(right) == -math.inf
            if not attention.mask_hides and number(scores.args[2]) != -math.inf:
                raise RefusedError("it hides keys by a finite score")
            scores = scores.args[2 if attention.mask_hides else 1]
        else:
            raise RefusedError("its scores are changed by more than a scale, a bias and a mask")
    attention.scale = scale
    return scores


def read_products(second: Node) -> Attention:
    weights, total, shifted = _softmax(second.args[0])
    scores, peak = operands(shifted, aten.sub)
    if not (reduces_rows(total, aten.sum) and reduces_rows(peak, aten.amax) and peak.args[0] is scores):
        raise RefusedError("its softmax is not over the keys")
    heads, outs = shape(weights)[:2], list(second.users)
    if len(shape(weights)) != 4 or len(outs) != 1 or not is_reshape(outs[0]):
        raise RefusedError("its tensors do not have four axes")
    if shape(outs[0]) != (*shape(weights)[:3], shape(second)[2]) or shape(second.args[0])[1:] != shape(weights)[2:]:
        raise RefusedError("its tensors do not have four axes")

    value = _by_heads(second.args[1], heads)
    attention = Attention(outs[0], value, value, value, None)
    product = _read_scores(scores, attention)
    first = product.args[0]
    if operation(first) is not aten.bmm or shape(product) != shape(weights) or shape(first) != shape(second.args[0]):
        raise RefusedError("its scores are not a product of queries and keys")
    attention.query, keys = (_by_heads(factor, heads) for factor in first.args[:2])
    if operation(keys) is not aten.permute or [axis % 4 for axis in argument(keys, "dims")] != [0, 1, 3, 2]:
        raise RefusedError("its keys are stored by columns")
    attention.key = keys.args[0]

    steps = [first]
    for step in steps:
        if step is not second:
            if not all(user <= second for user in step.users) or not step.users:
                raise RefusedError("its scores or weights are also used elsewhere")
            steps += [user for user in step.users if user not in steps]
    return attention
