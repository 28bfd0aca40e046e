"""Tuned kernels as PyTorch operators. Each is an attribute of this package, and of torch.ops under its name.

An operator takes its inputs in order and returns its outputs. Dims that the inputs do not show follow as integers.
"""

from __future__ import annotations

import ctypes
import json
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

_HERE = Path(__file__).resolve().parent
_MANIFEST = json.loads((_HERE / "manifest.json").read_text())
_NAME = _MANIFEST["name"]
if not (_HERE / "libkernels.so").exists():
    raise ImportError(f"{_NAME} is not built; in {_HERE.parent}, run: {_MANIFEST['build']}")
_RUN = getattr(ctypes.CDLL(str(_HERE / "libkernels.so")), f"{_NAME}_run")
_RUN.restype = ctypes.c_char_p
_RUN.argtypes = [ctypes.c_int, *[ctypes.c_void_p] * 5]
_LIBRARY = torch.library.Library(_NAME, "DEF")

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": lambda a, b=None: -a if b is None else a - b,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "cdiv": lambda a, b: (a + b - 1) // b,
    "min": torch.sym_min,
    "max": torch.sym_max,
}


def _value(extent: Any, dims: dict[str, Any]) -> Any:
    """An extent is a number, a dim's name, or an operation and its operands."""
    if isinstance(extent, list):
        return _OPERATIONS[extent[0]](*(_value(operand, dims) for operand in extent[1:]))
    return dims[extent] if isinstance(extent, str) else extent


class _Operator:
    def __init__(self, number: int, description: dict[str, Any]) -> None:
        self.number = number
        self.name: str = description["name"]
        self.dims: list[str] = description["dims"]
        self.tensors: list[dict[str, Any]] = description["tensors"]
        self.inputs = [tensor for tensor in self.tensors if tensor["role"] != "out"]
        shown = [extent for tensor in self.inputs for extent in tensor["extents"]]
        self.hidden = [dim for dim in self.dims if dim not in shown]

    def schema(self) -> str:
        parameters = [
            f"Tensor(t{i}!) t{i}" if tensor["role"] == "inout" else f"Tensor t{i}"
            for i, tensor in enumerate(self.inputs)
        ]
        parameters += [f"SymInt {dim}" for dim in self.hidden]
        results = ", ".join(["Tensor"] * (len(self.tensors) - len(self.inputs)))
        return f"{self.name}({', '.join(parameters)}) -> ({results})"

    def prepare(self, arguments: tuple[Any, ...]) -> tuple[dict[str, Any], list[Any]]:
        """Checks the inputs, and returns the dims and all the tensors, with new outputs."""
        given = dict(zip((tensor["name"] for tensor in self.inputs), arguments, strict=False))
        dims = dict(zip(self.hidden, arguments[len(self.inputs) :], strict=True))
        for tensor in self.inputs:
            for extent, size in zip(tensor["extents"], given[tensor["name"]].shape, strict=False):
                if isinstance(extent, str):
                    dims.setdefault(extent, size)
        if len(dims) < len(self.dims):
            raise ValueError(f"{self.name}: an input has too few dimensions")
        device = arguments[0].device if self.inputs else torch.device("cuda")
        tensors = []
        for tensor in self.tensors:
            dtype, shape = getattr(torch, tensor["dtype"]), [_value(extent, dims) for extent in tensor["extents"]]
            value = given[tensor["name"]] if tensor["role"] != "out" else torch.empty(shape, dtype=dtype, device=device)
            if (
                value.dtype != dtype
                or list(value.shape) != shape
                or value.device != device
                or not value.is_contiguous()
            ):
                raise ValueError(
                    f"{self.name}: {tensor['name']} must be a contiguous {dtype} tensor of shape {shape} on {device}; "
                    f"it is {value.dtype}, {list(value.shape)}, with strides {value.stride()}, on {value.device}"
                )
            tensors.append(value)
        return dims, tensors

    def results(self, tensors: list[Any]) -> Any:
        outputs = tuple(value for value, tensor in zip(tensors, self.tensors, strict=True) if tensor["role"] == "out")
        return outputs[0] if len(outputs) == 1 else outputs or None

    def trace(self, *arguments: Any) -> Any:
        return self.results(self.prepare(arguments)[1])

    def run(self, *arguments: Any) -> Any:
        dims, tensors = self.prepare(arguments)
        device = tensors[0].device
        if device.type != "cuda":
            raise ValueError(f"{self.name}: the tensors must be on a GPU, not on {device}")
        pointers = (ctypes.c_void_p * len(tensors))(*(tensor.data_ptr() for tensor in tensors))
        sizes = (ctypes.c_int64 * len(dims))(*(dims[dim] for dim in self.dims))
        needed = ctypes.c_size_t()
        with torch.cuda.device(device):
            stream = torch.cuda.current_stream().cuda_stream
            error = _RUN(self.number, pointers, sizes, stream, None, ctypes.byref(needed))
            scratch = torch.empty(needed.value, dtype=torch.uint8, device=device) if needed.value else None
            error = error or _RUN(
                self.number, pointers, sizes, stream, None if scratch is None else scratch.data_ptr(), None
            )
        if error:
            raise RuntimeError(error.decode(errors="replace"))
        return self.results(tensors)


def _register() -> dict[str, Any]:
    registered = {}
    for number, description in enumerate(_MANIFEST["operators"]):
        each = _Operator(number, description)
        # The tag keeps torch.compile from handing an operator its inputs in another layout.
        _LIBRARY.define(each.schema(), tags=(torch.Tag.needs_fixed_stride_order,))
        _LIBRARY.impl(each.name, each.run, "CompositeExplicitAutograd")
        torch.library.register_fake(f"{_NAME}::{each.name}", each.trace, lib=_LIBRARY)
        registered[each.name] = getattr(getattr(torch.ops, _NAME), each.name).default
    return registered


globals().update(_register())
