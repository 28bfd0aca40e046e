"""A generated member of one of the library's families, and an entry: such a member at one shape."""

from __future__ import annotations

import hashlib
import json
import textwrap
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

_BASELINE_WIDTH = 100
# The most rows for which a product streams its weights.
FEW_ROWS = 64


@dataclass(frozen=True)
class Member:
    """Its text holds no sizes, so that one member serves every layer and every model that computes the same."""

    label: str
    family: str
    summary: str
    declarations: tuple[str, ...]
    hooks: tuple[str, ...]
    baseline: str  # a Python expression that computes the same with PyTorch
    outputs: tuple[tuple[str, tuple[str, ...]], ...]  # each one's name, and the dims that are its extents
    parameters: tuple[tuple[str, float], ...] = ()
    changed: tuple[str, ...] = ()  # the inputs that it changes in place, which the baseline gives before the outputs
    output_type: Any = None  # a torch.dtype, where it is not that of the first input

    @cached_property
    def _body(self) -> str:
        pieces = textwrap.wrap(self.baseline, _BASELINE_WIDTH, drop_whitespace=False, break_on_hyphens=False)
        baseline = "baseline torch " + f"\n{'':15}".join(map(json.dumps, pieces)) + ";"
        parameters = [f"param f32 {name} = {value!r};" for name, value in self.parameters]
        paragraphs = ["\n".join([*self.declarations, *parameters, baseline]), *self.hooks]
        return textwrap.indent("\n\n".join(paragraphs), "  ")

    @cached_property
    def name(self) -> str:
        """The corpus and an export know a member by its name, so that changes with its text."""
        return f"{self.label}_{hashlib.sha256((self.family + self._body).encode()).hexdigest()[:8]}"

    @property
    def text(self) -> str:
        return f"// {self.summary}\nop {self.name} : {self.family} {{\n{self._body}\n}}\n"


@dataclass(frozen=True)
class Entry:
    member: Member
    shape: tuple[tuple[str, int], ...] = field(compare=False)
    _unordered: frozenset[tuple[str, int]] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_unordered", frozenset(self.shape))

    @property
    def decodes(self) -> bool:
        """Such a kernel is one of many short ones in a row, so it is timed in a chain."""
        if self.member.family == "gemm":
            return dict(self.shape)["M"] <= FEW_ROWS
        return self.member.family in ("gemm_norm", "gemm_norm_qkv", "head_norm_qkv", "attention_decode")

    def __str__(self) -> str:
        return " ".join([self.member.name, *(f"{dim}={size}" for dim, size in self.shape)])
