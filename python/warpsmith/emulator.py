"""Runs a member's default variant on the emulator, with tensors that go through files."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from . import program
from .kernels import Dims, Routine, Tensors, empty_outputs
from .member import Entry, Member
from .workload import Workload

# The logits of a real vocabulary take longer than the program's own limit.
_TIMEOUT = "10m"


def _mapped(path: Path, like: Any) -> Any:
    return torch.from_file(str(path), shared=True, size=like.numel(), dtype=like.dtype).view(like.shape)


def on_emulator(member: Member) -> Routine:
    def routine(tensors: Tensors, dims: Dims) -> Sequence[Any]:
        outputs = empty_outputs(member, dims, next(iter(tensors.values())))
        with tempfile.TemporaryDirectory(prefix="warpsmith-") as folder:
            job = Workload(Counter([Entry(member, tuple(dims.items()))])).save(folder)
            for name, tensor in tensors.items():
                _mapped(Path(folder, f"{name}.bin"), tensor).copy_(tensor)
            program.run("run", job, device="cpu", tensors=folder, timeout=_TIMEOUT)
            written = {name: output for (name, _), output in zip(member.outputs, outputs, strict=True)}
            for name, tensor in (written | {name: tensors[name] for name in member.changed}).items():
                tensor.copy_(_mapped(Path(folder, f"{name}.bin"), tensor))
        return outputs

    return routine
