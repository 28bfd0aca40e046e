"""Traces a model as `torch.compile` does, and adds up the workloads of its graphs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._inductor.decomposition import select_decomp_table

from .errors import InputError
from .graph.markers import add_markers
from .survey import Survey
from .workload import Workload

# Each layer's graph is compiled for its own shapes, if a graph break makes the layers separate.
_MOST_GRAPHS = 4096


class _WholeGraph(Exception):
    """Stops a model before its one graph runs."""


def _workload_of(module: Any, inputs: list[Any]) -> Workload:
    workload = Workload()

    def survey(traced: Any, _inputs: list[Any]) -> Any:
        workload.add(Survey(traced.graph).workload())
        return torch._functorch.aot_autograd.make_boxed_func(traced.forward)

    trace = aot_autograd(fw_compiler=survey, decompositions=select_decomp_table(), keep_inference_input_mutations=True)
    add_markers(module)
    with torch._functorch.config.patch(enable_autograd_cache=False):
        trace(module, inputs)
    return workload


def _run(model: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], whole: bool) -> Workload:
    total = Workload()

    def backend(module: Any, inputs: list[Any]) -> Callable[..., Any]:
        workload = _workload_of(module, inputs)

        def counted(*values: Any) -> Any:
            total.add(workload)
            if whole:
                raise _WholeGraph
            return module(*values)

        return counted

    def call() -> Any:
        return model(*args, **kwargs)

    try:
        torch.compile(call, backend=backend, fullgraph=whole, dynamic=False)()
    except _WholeGraph:
        pass
    finally:
        torch._dynamo.reset_code(call.__code__)
    return total


def record(model: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Workload:
    if not callable(model):
        raise InputError(f"capture takes a module or a function and then its arguments, not a {type(model).__name__}")
    limits = torch._dynamo.config.patch(recompile_limit=_MOST_GRAPHS, accumulated_recompile_limit=_MOST_GRAPHS)
    with torch.no_grad(), limits:
        try:
            return _run(model, args, kwargs, whole=True)
        except (torch._dynamo.exc.Unsupported, torch._dynamo.exc.UserError):
            pass
        return _run(model, args, kwargs, whole=False)
