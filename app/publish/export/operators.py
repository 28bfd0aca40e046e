"""Tuned kernels as PyTorch operators. Each is an attribute of this package, and of torch.ops under its name.

An operator takes its inputs, in order or by name, and returns its outputs. Dims that the inputs do not show follow as
integers. Each operator's __doc__ gives its shapes.
The kernels have no gradients: a backward pass that reaches one raises an error.
"""

from __future__ import annotations

import ctypes
import functools
import itertools
import json
import keyword
import math
import operator
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch._prims_common import make_contiguous_strides_for

_HERE = Path(__file__).resolve().parent
_MANIFEST = json.loads((_HERE / "manifest.json").read_text(encoding="utf-8"))
_NAME = _MANIFEST["name"]
_LIBRARY = torch.library.Library(_NAME, "DEF")
# Beside Python's keywords, these cannot name an argument in a schema.
_RESERVED = ("Ellipsis", "NoneType", "self")
_PLAIN_TENSORS = frozenset((torch.Tensor, torch.nn.Parameter))
_MOST_REMEMBERED = 1000
_shape_of = operator.attrgetter("shape")
_address_of = torch.Tensor.data_ptr
_handle_of = functools.lru_cache(ctypes.c_void_p)


class _Launcher:
    """The C interface of the launcher that these kernels were verified through."""

    def __init__(self) -> None:
        try:
            library = ctypes.CDLL(str(_HERE / "libkernels.so"))
        except OSError as error:
            raise ImportError(f"{error}; to build it here, in {_HERE.parent}, run: {_MANIFEST['build']}") from error
        self.run = library.warpsmith_run
        self.run.restype = library.warpsmith_open.restype = ctypes.c_char_p
        self.cubins = [(_HERE / "cubins" / name).read_bytes() for name in _MANIFEST["cubins"]]
        self.kernels = ctypes.c_void_p()
        images = (ctypes.c_char_p * len(self.cubins))(*self.cubins)
        table = _MANIFEST["table"].encode()
        if refusal := library.warpsmith_open(table, images, ctypes.c_size_t(len(images)), ctypes.byref(self.kernels)):
            raise ImportError(f"{_NAME}: {refusal.decode()}")

    def call(self, *arguments: Any) -> None:
        """An address must come as a c_void_p: the arguments' types are not declared, to spare converting each."""
        if error := self.run(self.kernels, *arguments):
            raise RuntimeError(error.decode(errors="replace"))


_LAUNCHER = _Launcher()


def _quotient(a: Any, b: Any) -> Any:
    """Rounds towards zero, as C does."""
    return a // b if (a < 0) == (b < 0) else -(-a // b)


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": lambda a, b=None: -a if b is None else a - b,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "~": lambda a: -a - 1,
    "!": lambda a: 0 if a else 1,
    "<": lambda a, b: 1 if a < b else 0,
    "<=": lambda a, b: 1 if a <= b else 0,
    ">": lambda a, b: 1 if a > b else 0,
    ">=": lambda a, b: 1 if a >= b else 0,
    "==": lambda a, b: 1 if a == b else 0,
    "!=": lambda a, b: 1 if a != b else 0,
    "cdiv": lambda a, b: (a + b - 1) // b if b > 0 else -(-a // b),
    "min": torch.sym_min,
    "max": torch.sym_max,
}


def _value(extent: Any, dims: dict[str, Any]) -> Any:
    """An extent is a number, a dim's name, or an operation and its operands. Under tracing, dims are symbols."""
    if not isinstance(extent, list):
        return dims[extent] if isinstance(extent, str) else extent
    name, *operands = extent
    if name == "?":
        return _value(operands[1] if _value(operands[0], dims) else operands[2], dims)
    if name in ("&&", "||"):
        return int((all if name == "&&" else any)(_value(operand, dims) for operand in operands))
    return _OPERATIONS[name](*(_value(operand, dims) for operand in operands))


def _text(extent: Any) -> str:
    if not isinstance(extent, list):
        return str(extent)
    name, *parts = extent
    operands = [f"({_text(part)})" if isinstance(part, list) else str(part) for part in parts]
    if name.isalpha():
        return f"{name}({', '.join(map(_text, parts))})"
    if name == "?":
        return f"{operands[0]} ? {operands[1]} : {operands[2]}"
    return name + operands[0] if len(operands) == 1 else f" {name} ".join(operands)


def _mentions(extent: Any, dim: str) -> bool:
    return any(_mentions(part, dim) for part in extent[1:]) if isinstance(extent, list) else bool(extent == dim)


def _batch_dim(tensors: list[dict[str, Any]]) -> str | None:
    """The dim that several leading dims may stand for: every output starts with it, and it is nowhere else."""
    firsts = [tensor["extents"][:1] for tensor in tensors if tensor["role"] != "in"]
    dim = next(iter(firsts[0]), None)
    if not isinstance(dim, str) or any(first != [dim] for first in firsts):
        return None
    others = (tensor["extents"][tensor["extents"][:1] == [dim] :] for tensor in tensors)
    return None if any(_mentions(extent, dim) for extents in others for extent in extents) else dim


@functools.cache
def _gpu_number(device: Any) -> Any:
    if device.type != "cuda":
        raise ValueError(f"the tensors must be on a GPU, not on {device}")
    return device.index


def _on_gpu(device: Any, work: Callable[..., Any], *arguments: Any) -> Any:
    """Calls `work` with the device's current stream and `arguments`, while the device is the current one."""
    if (number := _gpu_number(device)) == torch._C._cuda_getDevice():
        return work(torch._C._cuda_getCurrentRawStream(number), *arguments)
    with torch.cuda.device(device):
        return work(torch.cuda.current_stream().cuda_stream, *arguments)


def _set_call(target: Any, call: Callable[..., Any]) -> None:
    """Python looks for __call__ on an object's class, so the object gets a class of its own."""
    target.__class__ = type(type(target).__name__, (type(target),), {"__call__": call})


@dataclass
class _Call:
    """What follows from the inputs' shapes and types."""

    dims: list[Any]
    outputs: list[tuple[list[Any], Any]]
    device: Any
    contiguous: bool = False
    # These two are known once it has been launched.
    sizes: bytes = b""
    scratch_bytes: int = 0

    @functools.cached_property
    def empty(self) -> Any:
        """How Inductor's code allocates on the current device. It takes a third of the time of torch.empty."""
        return getattr(torch._C._dynamo.guards, f"_empty_strided_{self.device.type}")

    @functools.cached_property
    def layouts(self) -> list[tuple[Any, ...]]:
        return [(tuple(shape), make_contiguous_strides_for(shape), dtype) for shape, dtype in self.outputs]


class _Repeat(NamedTuple):
    """A call that may go straight to the launcher when it comes again."""

    # Whether tensors have the same classes, types, devices, shapes and strides, under the same transforms.
    matches: Callable[..., bool]
    hidden_dims: tuple[Any, ...]
    requires_grad: bool
    call: _Call


class _Operator:
    def __init__(self, number: int, description: dict[str, Any]) -> None:
        self.number = number
        self.name: str = description["name"]
        self.dims: list[str] = description["dims"]
        self.tensors: list[dict[str, Any]] = description["tensors"]
        self.inputs = [tensor for tensor in self.tensors if tensor["role"] != "out"]
        self.outputs = [tensor for tensor in self.tensors if tensor["role"] == "out"]
        self.changed = [i for i, tensor in enumerate(self.inputs) if tensor["role"] == "inout"]
        order = [(self.inputs + self.outputs).index(tensor) for tensor in self.tensors]
        self.in_order: Callable[..., Any] = tuple if order == sorted(order) else operator.itemgetter(*order)
        shown = [extent for tensor in self.inputs for extent in tensor["extents"]]
        self.hidden = [dim for dim in self.dims if dim not in shown]
        self.aliases = [f"t{i}" for i in range(len(self.inputs))] + self.hidden
        self.batch = _batch_dim(self.tensors)
        self.calls: dict[Any, _Call] = {}
        self.repeats: dict[Any, _Repeat] = {}
        self.pack_pointers = struct.Struct(f"{len(self.tensors)}P").pack

        # The tag keeps torch.compile from handing an operator its inputs in another layout.
        _LIBRARY.define(self.schema(), tags=(torch.Tag.needs_fixed_stride_order,))
        self.registered = getattr(getattr(torch.ops, _NAME), self.name).default
        self.registered.__doc__ = self.documentation(description["variants"])
        _LIBRARY.impl(self.name, self.run, "CompositeExplicitAutograd")
        _LIBRARY.impl(self.name, self.guard_gradients, "Autograd", with_keyset=True)
        torch.library.register_fake(f"{_NAME}::{self.name}", self.trace, lib=_LIBRARY)
        self.add_aliases(self.registered)
        self.add_aliases(self.registered.overloadpacket)
        self.add_shortcut()

    def add_aliases(self, target: Any) -> None:
        """An input may also be named by its place, as t0, t1 and so on. A schema holds only one name for each."""
        names = dict(zip(self.aliases, self.parameters(), strict=True))
        usual = type(target).__call__

        def call(target: Any, /, *arguments: Any, **named: Any) -> Any:
            renamed = {names.get(name, name): value for name, value in named.items()}
            if len(renamed) < len(named):
                raise TypeError(f"{self.name}: an input is given twice among {', '.join(named)}")
            return usual(target, *arguments, **renamed)

        _set_call(target, call)

    def add_shortcut(self) -> None:
        """A call like an earlier one goes straight to the launcher: PyTorch's dispatcher costs more than a launch."""
        usual = type(self.registered).__call__
        count, find, queue = len(self.inputs), self.repeats.get, self.queue
        overridden, modes = torch.overrides.has_torch_function, torch._C._len_torch_dispatch_stack
        last: _Repeat | None = None

        def call(registered: Any, /, *arguments: Any, **named: Any) -> Any:
            nonlocal last
            if named or len(arguments) < count or overridden(arguments) or modes():
                return usual(registered, *arguments, **named)
            inputs, hidden_dims, repeat = arguments[:count], arguments[count:], last
            if not (repeat and repeat.matches(*inputs) and repeat.hidden_dims == hidden_dims):
                if not _PLAIN_TENSORS.issuperset(map(type, inputs)):
                    return usual(registered, *arguments)
                repeat = last = find(key := (*map(_shape_of, inputs), hidden_dims))
                if not (repeat and repeat.matches(*inputs)):
                    results = usual(registered, *arguments)
                    self.remember(key, arguments)
                    return results
            if repeat.requires_grad and torch.is_grad_enabled():
                return usual(registered, *arguments)
            return _on_gpu(repeat.call.device, queue, repeat.call, inputs)

        _set_call(self.registered, call)

    def remember(self, key: Any, arguments: tuple[Any, ...]) -> None:
        if torch._C._are_functorch_transforms_active() or torch._C._get_tracing_state():
            return
        inputs, call = arguments[: len(self.inputs)], self.calls.get(self.key(arguments))
        if call and call.sizes:
            guards = torch._C._dynamo.guards.TensorGuards(*inputs, dynamic_dims_sizes=None, dynamic_dims_strides=None)
            self.repeats[key] = _Repeat(
                guards.check, arguments[len(inputs) :], any(x.requires_grad for x in inputs), call
            )

    def schema(self) -> str:
        types = [f"Tensor(t{i}!)" if i in self.changed else "Tensor" for i in range(len(self.inputs))]
        parameters = map(" ".join, zip(types + ["SymInt"] * len(self.hidden), self.parameters(), strict=True))
        return f"{self.name}({', '.join(parameters)}) -> ({', '.join(['Tensor'] * len(self.outputs))})"

    def parameters(self) -> list[str]:
        own = [tensor["name"] for tensor in self.inputs] + self.hidden
        names: list[str] = []
        for name, alias in zip(own, self.aliases, strict=True):
            free, taken = name, {*_RESERVED, *self.aliases} - {alias}
            while keyword.iskeyword(free) or free in taken or (free != name and free in own + names):
                free += "_"
            names.append(free)
        return names

    def documentation(self, variants: list[dict[str, Any]]) -> str:
        results = ", ".join(tensor["name"] for tensor in self.outputs) or "None"
        lines = [f"{self.name}({', '.join(self.parameters())}) -> {results}", ""]
        for tensor in self.inputs + self.outputs:
            remark = ", changed in place" if tensor["role"] == "inout" else ""
            lines.append(f"{tensor['name']}: {tensor['dtype']} [{', '.join(map(_text, tensor['extents']))}]{remark}")
        if self.batch:
            lines.append(f"Several leading dims may stand for {self.batch}.")
        for variant in variants:
            shape = " ".join(f"{dim}={size}" for dim, size in variant["shape"].items())
            lines.append(f"Tuned at {shape} for {variant['device']} ({variant['source']} times).")
        return "\n".join(lines)

    def device(self, arguments: tuple[Any, ...]) -> Any:
        return arguments[0].device if self.inputs else torch.device("cuda")

    def check(self, arguments: tuple[Any, ...]) -> _Call:
        dims = dict(zip(self.hidden, arguments[len(self.inputs) :], strict=True))
        leading: list[Any] = []
        shapes = [list(value.shape) for value in arguments[: len(self.inputs)]]
        for tensor, shape in zip(self.inputs, shapes, strict=True):
            count = len(shape) - len(tensor["extents"]) + 1
            if count > 1 and tensor["extents"][:1] == [self.batch]:
                if leading and leading != shape[:count]:
                    raise ValueError(f"{self.name}: {tensor['name']} starts with {shape[:count]}, not with {leading}")
                leading, shape[:count] = shape[:count], [math.prod(shape[:count])]
            for extent, size in zip(tensor["extents"], shape, strict=False):
                if isinstance(extent, str):
                    dims.setdefault(extent, size)
        if len(dims) < len(self.dims):
            raise ValueError(f"{self.name}: an input has too few dimensions")

        def wanted(tensor: dict[str, Any]) -> tuple[list[Any], Any]:
            return [_value(extent, dims) for extent in tensor["extents"]], getattr(torch, tensor["dtype"])

        device = self.device(arguments)
        for tensor, value, given in zip(self.inputs, arguments, shapes, strict=False):
            shape, dtype = wanted(tensor)
            if (given, value.dtype, value.device) != (shape, dtype, device):
                raise ValueError(
                    f"{self.name}: {tensor['name']} must be a {dtype} tensor of shape {shape} on {device}; "
                    f"it is {value.dtype}, {list(value.shape)}, on {value.device}"
                )
            if tensor["role"] == "inout" and not value.is_contiguous():
                raise ValueError(f"{self.name}: {tensor['name']} is changed in place, so it must be contiguous")
        outputs = [(leading + shape[bool(leading) :], dtype) for shape, dtype in map(wanted, self.outputs)]
        return _Call([dims[dim] for dim in self.dims], outputs, device)

    def allocate(self, call: _Call) -> list[Any]:
        return [torch.empty(shape, dtype=dtype, device=call.device) for shape, dtype in call.outputs]

    def trace(self, *arguments: Any) -> Any:
        return _returned(self.allocate(self.check(arguments)))

    def key(self, arguments: tuple[Any, ...]) -> Any:
        count = len(self.inputs)
        return *[(x.shape, x.dtype, x.device, x.is_contiguous()) for x in arguments[:count]], arguments[count:]

    def run(self, *arguments: Any) -> Any:
        key, inputs = self.key(arguments), arguments[: len(self.inputs)]
        if (call := self.calls.get(key)) is None:
            if len(self.calls) > _MOST_REMEMBERED:
                self.calls.clear()
                self.repeats.clear()
            call = self.calls[key] = self.check(arguments)
            call.contiguous = all(x.is_contiguous() for x in inputs)
        if 0 in call.dims:
            outputs = self.allocate(call)
            if not any(tensor.numel() for tensor in outputs + [inputs[i] for i in self.changed]):
                return _returned(outputs)
        return _on_gpu(call.device, self.queue, call, inputs)

    def queue(self, stream: int, call: _Call, inputs: tuple[Any, ...]) -> Any:
        outputs = [*itertools.starmap(call.empty, call.layouts)]
        tensors = (*(inputs if call.contiguous else [x.contiguous() for x in inputs]), *outputs)
        pointers, handle = self.pack_pointers(*map(_address_of, self.in_order(tensors))), _handle_of(stream)
        if not call.sizes:
            sizes, needed = struct.pack(f"{len(call.dims)}q", *call.dims), ctypes.c_size_t()
            _LAUNCHER.call(self.number, pointers, sizes, handle, None, ctypes.byref(needed))
            call.scratch_bytes, call.sizes = needed.value, sizes
        if call.scratch_bytes:
            # PyTorch's allocator knows of streams and of graphs. A tensor around its memory would cost as much again.
            scratch = torch._C._cuda_cudaCachingAllocator_raw_alloc(call.scratch_bytes, stream)
            try:
                _LAUNCHER.call(self.number, pointers, call.sizes, handle, _handle_of(scratch), None)
            finally:
                torch._C._cuda_cudaCachingAllocator_raw_delete(scratch)
        else:
            _LAUNCHER.call(self.number, pointers, call.sizes, handle, None, None)
        for i in self.changed:
            torch.autograd.graph.increment_version(inputs[i])
        return _returned(outputs)

    def guard_gradients(self, keys: Any, *arguments: Any) -> Any:
        def forward(*values: Any) -> Any:
            with torch._C._AutoDispatchBelowAutograd():
                return self.registered.redispatch(keys & torch._C._after_autograd_keyset, *values)

        if not (torch.is_grad_enabled() and any(x.requires_grad for x in arguments[: len(self.inputs)])):
            return forward(*arguments)
        if self.changed:
            raise RuntimeError(f"{self.name} changes a tensor in place and has no gradient; use torch.no_grad()")
        return _WithoutGradient.apply(self.name, forward, *arguments)


def _returned(outputs: list[Any]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs) or None


class _WithoutGradient(torch.autograd.Function):  # type: ignore[misc]
    """The error comes from an operator, so that torch.compile can trace a backward pass that is never run."""

    @staticmethod
    def forward(context: Any, name: str, forward: Callable[..., Any], *arguments: Any) -> Any:
        context.operator_name = name
        context.inputs = [(x.shape, x.dtype) if torch.is_tensor(x) and x.requires_grad else None for x in arguments]
        return forward(*arguments)

    @staticmethod
    def backward(context: Any, *gradients: Any) -> tuple[Any, ...]:
        refuse = getattr(torch.ops, _NAME).ws_gradient
        return None, None, *(each and refuse(gradients[0], *each, context.operator_name) for each in context.inputs)


def _refuse_gradient(_gradient: Any, _shape: Any, _dtype: Any, name: str) -> Any:
    raise RuntimeError(f"{_NAME}.{name} has no gradient; detach its inputs, or train with PyTorch's own operator")


def _register() -> dict[str, Any]:
    _LIBRARY.define("ws_gradient(Tensor gradient, SymInt[] shape, ScalarType dtype, str name) -> Tensor")
    _LIBRARY.impl("ws_gradient", _refuse_gradient, "CompositeExplicitAutograd")
    torch.library.register_fake(
        f"{_NAME}::ws_gradient", lambda like, shape, dtype, _name: like.new_empty(shape, dtype=dtype), lib=_LIBRARY
    )
    operators = [_Operator(number, description) for number, description in enumerate(_MANIFEST["operators"])]
    return {each.name: each.registered for each in operators}


globals().update(_register())
