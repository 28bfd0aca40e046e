"""Packs quantised weights into the layout that `gemm_w4` reads. docs/four-bit.md describes it."""

from __future__ import annotations

from dataclasses import dataclass

import torch

from .errors import InputError

LAYOUT = 1
_STRIP, _GROUP = 16, 128


@dataclass(frozen=True)
class PackedWeights:
    """The inputs of `gemm_w4` under their names. Save `layout` with them."""

    w: torch.Tensor
    scales: torch.Tensor
    zeros: torch.Tensor | None
    layout: int = LAYOUT


def _as_nibbles(name: str, values: torch.Tensor) -> torch.Tensor:
    if values.is_floating_point() or values.is_complex():
        raise InputError(f"{name} must hold integers, not {values.dtype}")
    least, most = int(values.min()), int(values.max())
    if least < 0 or most > 15:
        raise InputError(f"{name} must be from 0 to 15, but are from {least} to {most}; add 8 to signed ones")
    return values.to(torch.uint8)


def _by_strips(factors: torch.Tensor) -> torch.Tensor:
    """Rows r and r + 8 of a strip become neighbours, because one thread needs both."""
    return factors.reshape(-1, 2, 8, factors.shape[1]).permute(0, 3, 2, 1).flatten(1).contiguous()


def pack_w4(codes: torch.Tensor, scales: torch.Tensor, zeros: torch.Tensor | None = None) -> PackedWeights:
    """Packs the weights `(codes[n, k] - zeros[n, k // 128]) * scales[n, k // 128]`, on the device that they are on.

    `codes` and `zeros` are integers from 0 to 15, and without `zeros` each is 8. `scales` has the activations' type.
    """
    if codes.dim() != 2 or 0 in codes.shape or codes.shape[0] % _STRIP or codes.shape[1] % _GROUP:
        raise InputError(
            f"codes must be [N, K], with N a multiple of {_STRIP} and K of {_GROUP}; it is {list(codes.shape)}"
        )
    rows, depth = codes.shape
    wanted = [rows, depth // _GROUP]
    for name, factors in (("scales", scales), ("zeros", zeros)):
        if factors is not None and list(factors.shape) != wanted:
            raise InputError(f"{name} must be {wanted}, one for each {_GROUP} codes; it is {list(factors.shape)}")
    if scales.dtype not in (torch.bfloat16, torch.float16):
        raise InputError(f"scales must be bfloat16 or float16, as the activations are, not {scales.dtype}")

    # A row is 8 * lower + r, and a column 64 * block + 16 * step + 8 * right + 2 * pair + odd.
    split = _as_nibbles("codes", codes).reshape(-1, 2, 8, depth // 64, 4, 2, 4, 2)
    strip, lower, r, block, step, right, pair, odd = range(8)
    nibbles = split.permute(strip, block, r, pair, step, odd, right, lower)
    words = (nibbles[..., 0] | nibbles[..., 1] << 4).flatten(1).contiguous().view(torch.uint32)
    return PackedWeights(words, _by_strips(scales), None if zeros is None else _by_strips(_as_nibbles("zeros", zeros)))
