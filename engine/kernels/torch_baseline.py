"""Times an operator's PyTorch expressions for warpsmith's GPU worker.

The argument is the GPU's number. The worker sends JSON frames on descriptor 3. `start` says whether PyTorch can be
used. `prepare` builds each routine and writes its outputs to files, for the worker to check. `time` takes one sample by
the worker's own method: a held queue, L2 made cold by reading, and events around the call, or around a graph of calls
that each have their own inputs.
"""

from __future__ import annotations

import contextlib
import json
import socket
import struct
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

Message = dict[str, Any]
Routine = Callable[[Message], Any]

ATTENTION_BACK_ENDS = ["FLASH_ATTENTION", "CUDNN_ATTENTION", "EFFICIENT_ATTENTION"]
HOLD_CYCLES = (1_000_000, 4_000_000, 16_000_000)


class Baselines:
    """The routines of the operator that was last prepared."""

    def __init__(self) -> None:
        import torch

        self.torch = torch
        self.routines: list[Routine] = []
        self.evicted: Any = None
        self.method: Message = {}
        self.legs: list[Message] = []
        self.graphs: dict[int, tuple[Any, list[Any]]] = {}
        self.last_us: dict[int, float] = {}

    def warm_up(self, device: int) -> None:
        """The first compilation loads much of PyTorch, which need not wait for the end of the search."""
        self.torch.compile(lambda x: x + 1)(self.torch.ones(2, device=f"cuda:{device}"))

    def start(self, _request: Message) -> Message:
        if not self.torch.cuda.is_available():
            raise RuntimeError("this PyTorch was built without CUDA")
        return {}

    def prepare(self, request: Message) -> Message:
        torch = self.torch
        torch.cuda.set_device(request["device"])
        torch.compiler.reset()
        self.routines, self.graphs, self.last_us, self.method = [], {}, {}, request
        self.evicted = torch.ones(request["evicted_bytes"] // 4, device="cuda")
        inputs = {tensor["name"]: self.read(tensor) for tensor in request["inputs"]}
        copies = range(1, request["legs"])
        self.legs = [inputs, *({name: tensor.clone() for name, tensor in inputs.items()} for _ in copies)]
        types = {name: getattr(torch, dtype) for name, dtype in request["types"].items()}
        made = []
        for number, expression in enumerate(request["expressions"], start=1):
            suffix = f" #{number}" if len(request["expressions"]) > 1 else ""
            for name, routine in self.forms(expression, inputs, types | request["dims"] | request["parameters"]):
                entry: Message = {"name": name + suffix, "expression": number - 1, "failure": "", "files": []}
                try:
                    entry["files"] = self.write(routine(inputs), request["outputs"], Path(request["folder"]))
                except Exception as error:  # A form that this PyTorch lacks must not cost the others.
                    entry["failure"] = summary(error)
                self.routines.append(routine)
                made.append(entry)
        return {"routines": made}

    def forms(self, expression: str, inputs: Message, dims: Message) -> Iterator[tuple[str, Routine]]:
        torch = self.torch
        names = {"torch": torch, "F": torch.nn.functional, **dims}

        def function() -> Any:
            return eval(f"lambda {', '.join(inputs)}: ({expression})", names)

        def lazily(make: Callable[[], Any], context: Callable[[], Any]) -> Routine:
            made: list[Any] = []

            def routine(given: Message) -> Any:
                if not made:
                    made.append(make())
                with torch.no_grad(), context():
                    return made[0](*given.values())

            return routine

        yield "PyTorch eager", lazily(function, contextlib.nullcontext)
        yield "torch.compile", lazily(lambda: torch.compile(function(), dynamic=False), contextlib.nullcontext)
        if "scaled_dot_product_attention" in expression:
            from torch.nn.attention import SDPBackend, sdpa_kernel

            for back_end in ATTENTION_BACK_ENDS:
                context = partial(sdpa_kernel, getattr(SDPBackend, back_end))
                yield f"PyTorch {back_end.lower()}", lazily(function, context)

    def read(self, tensor: Message) -> Any:
        dtype = getattr(self.torch, tensor["dtype"])
        mapped = self.torch.from_file(tensor["file"], size=Path(tensor["file"]).stat().st_size, dtype=self.torch.uint8)
        return mapped.cuda().view(dtype).reshape(tensor["extents"])

    def write(self, results: Any, outputs: list[Message], folder: Path) -> list[str]:
        torch = self.torch
        files = []
        for given, output in zip(results if isinstance(results, tuple) else (results,), outputs, strict=True):
            result = torch.cat(given, -1) if isinstance(given, list) else given
            dtype = getattr(torch, output["dtype"])
            if result.dtype != dtype or list(result.shape) != output["extents"] or not result.is_contiguous():
                raise ValueError(f"the result is not a contiguous {output['dtype']}{output['extents']}")
            path = folder / f"routine{len(self.routines)}-{output['name']}"
            raw = bytearray(result.numel() * result.element_size())
            torch.frombuffer(raw, dtype=dtype).copy_(result.reshape(-1))
            path.write_bytes(raw)
            files.append(str(path))
        return files

    def timed_work(self, number: int) -> Callable[[], Any]:
        routine = self.routines[number]
        if len(self.legs) == 1:
            return partial(routine, self.legs[0])
        if number not in self.graphs:
            graph = self.torch.cuda.CUDAGraph()
            with self.torch.cuda.graph(graph):
                # The results are kept, or every leg would write to the same memory.
                self.graphs[number] = graph, [routine(leg) for leg in self.legs]
        return partial(self.graphs[number][0].replay)

    def time(self, request: Message) -> Message:
        torch, number, legs = self.torch, request["routine"], len(self.legs)
        work = self.timed_work(number)
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        if request["under_load"] and legs > 1 and number in self.last_us:
            calls = min(self.method["load_calls"], self.method["most_load_us"] / self.last_us[number])
            for _ in range(int(calls / legs)):
                work()
        for cycles in HOLD_CYCLES:
            torch.cuda._sleep(cycles)
            self.evicted.sum()
            start.record()
            work()
            end.record()
            # If the hold is over already, the GPU may have waited for the host, which would count against PyTorch.
            held = not start.query()
            end.synchronize()
            if held:
                break
        self.last_us[number] = start.elapsed_time(end) * 1000 / legs
        return {"time_us": self.last_us[number]}


def summary(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"


def main() -> None:
    baselines: Baselines | None = None
    # What fails here fails again at a request, whose answer reports it.
    with contextlib.suppress(Exception):
        baselines = Baselines()
        baselines.warm_up(int(sys.argv[1]))
    with socket.socket(fileno=3) as channel, channel.makefile("rb") as incoming:
        while header := incoming.read(8):
            request = json.loads(incoming.read(struct.unpack("=Q", header)[0]))
            try:
                baselines = baselines or Baselines()
                reply = getattr(baselines, request["do"])(request)
            except Exception as error:  # The worker reports it, and goes on without PyTorch.
                reply = {"failure": summary(error)}
            payload = json.dumps(reply).encode()
            channel.sendall(struct.pack("=Q", len(payload)) + payload)


if __name__ == "__main__":
    main()
