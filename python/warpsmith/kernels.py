"""The custom operators through which a compiled graph calls a kernel."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .member import Member

Tensors = dict[str, Any]
Dims = dict[str, int]
# Takes the inputs and the dims by name, and returns the outputs in order. It may change the member's `changed`.
Routine = Callable[[Tensors, Dims], Sequence[Any]]

_ALIGNMENT = 16


@dataclass(frozen=True)
class Kernel:
    member: Member
    inputs: tuple[str, ...]  # with those that it changes last
    dims: tuple[str, ...]
    routine: Routine


# A graph holds only a kernel's position here, so Inductor can cache the graph's code.
_KERNELS: list[Kernel] = []


def register(kernel: Kernel) -> int:
    if kernel not in _KERNELS:
        _KERNELS.append(kernel)
    return _KERNELS.index(kernel)


def empty_outputs(member: Member, dims: Dims, like: Any) -> list[Any]:
    return [like.new_empty([dims[dim] for dim in extents], dtype=member.output_type) for _, extents in member.outputs]


def by_pytorch(member: Member) -> Routine:
    """The member's baseline, in eager mode."""
    code = compile(member.baseline, member.name, "eval")

    def routine(tensors: Tensors, dims: Dims) -> Sequence[Any]:
        outputs = eval(code, {"torch": torch, "F": torch.nn.functional, **dict(member.parameters), **dims, **tensors})
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        fresh = outputs[len(member.changed) :]
        return [torch.cat(each, -1) if isinstance(each, list) else each.contiguous() for each in fresh]

    return routine


def _prepared(tensor: Any) -> Any:
    if not tensor.is_contiguous() or tensor.data_ptr() % _ALIGNMENT:
        tensor = tensor.clone(memory_format=torch.contiguous_format)
    return tensor.view(torch.uint8) if tensor.dtype == torch.bool else tensor


def _run(_name: str, number: int, inputs: list[Any], dims: list[int]) -> list[Any]:
    kernel = _KERNELS[number]
    tensors = dict(zip(kernel.inputs, map(_prepared, inputs), strict=True))
    with torch.no_grad():
        return list(kernel.routine(tensors, dict(zip(kernel.dims, dims, strict=True))))


def _update(name: str, number: int, inputs: list[Any], changed: list[Any], dims: list[int]) -> Any:
    aligned = [_prepared(tensor) for tensor in changed]
    [output] = _run(name, number, [*inputs, *aligned], dims)
    for tensor, copy in zip(changed, aligned, strict=True):
        if copy is not tensor:
            tensor.copy_(copy)
    return output


def _trace(_name: str, number: int, inputs: list[Any], dims: list[Any]) -> list[Any]:
    kernel = _KERNELS[number]
    return empty_outputs(kernel.member, dict(zip(kernel.dims, dims, strict=True)), inputs[0])


def _trace_update(name: str, number: int, inputs: list[Any], changed: list[Any], dims: list[Any]) -> Any:
    return _trace(name, number, [*inputs, *changed], dims)[0]


_LIBRARY = torch.library.Library("warpsmith", "FRAGMENT")
_LIBRARY.define(
    "run(str name, int number, Tensor[] inputs, SymInt[] dims) -> Tensor[]", tags=(torch.Tag.needs_contiguous_strides,)
)
_LIBRARY.impl("run", _run, "CompositeExplicitAutograd")
torch.library.register_fake("warpsmith::run", _trace, lib=_LIBRARY)
RUN = torch.ops.warpsmith.run.default

# PyTorch lets an operator that changes its inputs return tensors, but not a list of them.
_LIBRARY.define(
    "update(str name, int number, Tensor[] inputs, Tensor(a!)[] changed, SymInt[] dims) -> Tensor",
    tags=(torch.Tag.needs_contiguous_strides,),
)
_LIBRARY.impl("update", _update, "CompositeExplicitAutograd")
torch.library.register_fake("warpsmith::update", _trace_update, lib=_LIBRARY)
UPDATE = torch.ops.warpsmith.update.default
