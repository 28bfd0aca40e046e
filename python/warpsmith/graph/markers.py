"""Keeps sight of `scaled_dot_product_attention`, which tracing turns into other operators on each device.

A marker follows each call, and holds its result and its arguments. It is later replaced by a kernel's output or
by that result, so an attention that stays with PyTorch is exactly as PyTorch would have traced it.
"""

from __future__ import annotations

from typing import Any

import torch

from .nodes import operation

_LIBRARY = torch.library.Library("warpsmith", "FRAGMENT")
_LIBRARY.define(
    "attended(Tensor result, Tensor query, Tensor key, Tensor value, Tensor? mask, float dropout, bool causal,"
    " float? scale) -> Tensor"
)
_LIBRARY.impl("attended", lambda result, *_: result.clone(), "CompositeExplicitAutograd")
torch.library.register_fake(
    "warpsmith::attended", lambda result, *_: result.new_empty_strided(result.shape, result.stride()), lib=_LIBRARY
)
MARKER = torch.ops.warpsmith.attended

_ATTEND = torch.nn.functional.scaled_dot_product_attention


def marked_attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    result = _ATTEND(query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa)
    if result.is_nested or result.requires_grad:
        return result
    # Under autocast, the inputs had another type.
    inputs = [each.to(result.dtype) for each in (query, key, value)]
    return MARKER(result, *inputs, attn_mask, dropout_p, is_causal, scale)


def add_markers(module: Any) -> None:
    """Changes a module from Dynamo, which computes the same afterwards."""
    for node in module.graph.nodes:
        if operation(node) in (_ATTEND, torch.ops.aten.scaled_dot_product_attention):
            node.target = marked_attention
    module.recompile()


def remove_markers(graph: Any) -> None:
    for node in graph.find_nodes(op="call_function", target=MARKER.default):
        node.replace_all_uses_with(node.args[0])
        graph.erase_node(node)
