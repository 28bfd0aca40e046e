"""Tuned CUDA kernels for PyTorch models. Only `capture` and the `torch.compile` back end need PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .errors import Error, InputError, InternalError, MachineError, RejectedError
from .program import tune
from .workload import Workload

__all__ = ["Error", "InputError", "InternalError", "MachineError", "RejectedError", "Workload", "capture", "tune"]


def capture(model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Workload:
    """Finds the products, attention and norms in `model(*args, **kwargs)`, as the back end would.

    It needs no GPU, and the tensors may be on the meta device. A model that is one graph is traced and never run.
    One with graph breaks is run once, without gradients, to see which graphs it takes.
    """
    from .recording import record

    return record(model, args, kwargs)
