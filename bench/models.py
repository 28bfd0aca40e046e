"""Models from transformers, with random bf16 weights, through the back end and through Inductor. Needs a GPU.

The back end gets the model as it is, and an empty corpus. Inductor gets it with no attention mask, which is how it
runs fastest, and for decoding with max-autotune as well, which takes minutes to compile. Each is timed as a CUDA graph
that is replayed back to back, so the card is at its power limit.

Several models are tuned and compiled side by side, sharing the cores and the GPU. Each is then timed alone.
"""

from __future__ import annotations

import argparse
import functools
import logging
import multiprocessing
import os
import random
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch
from common import ROOT, WARPSMITH, from_nothing, table
from model_cases import DRIFT_STEPS, MODELS, build, decoding_step, drift, forward_pass
from torch._inductor.utils import fresh_cache

ROUNDS, ROUND_SECONDS, REPLAYS = 10, 0.25, 8
KERNELS_SHOWN = 14
log = logging.getLogger("warpsmith")


class Form(NamedTuple):
    """A way to run the model."""

    graph: Any
    first_call_seconds: float
    error: float


def as_graph(call: Callable[[], Any]) -> Any:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()
    return graph


def sustained_us(graph: Any) -> float:
    start, replays = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < ROUND_SECONDS:
        for _ in range(REPLAYS):
            graph.replay()
        torch.cuda.synchronize()
        replays += REPLAYS
    return 1e6 * elapsed / replays


def show_kernels(title: str, graph: Any) -> None:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        graph.replay()
        torch.cuda.synchronize()
    kernels = sorted(profile.key_averages(), key=lambda each: -each.device_time_total)[:KERNELS_SHOWN]
    table([title, "calls", "us"], [[each.key[:90], each.count, f"{each.device_time_total:.0f}"] for each in kernels])


def prepare(name: str, options: argparse.Namespace) -> tuple[dict[str, Form], list[Any]]:
    """Also returns what the graphs read, which must outlive them."""
    case = MODELS[name]
    model, maskless = build(case, options.layers)
    step, exact = (decoding_step if case.cached else forward_pass)(case, model)

    def first_call(label: str, form: Any) -> Form:
        torch.cuda.empty_cache()
        with fresh_cache(delete=False):
            start = time.perf_counter()
            error = float((step(form).float() - exact).norm() / exact.norm())
            seconds = time.perf_counter() - start
        log.info("%s is ready, with an error of %.4f", label, error)
        return Form(as_graph(functools.partial(step, form)), seconds, error)

    def through_warpsmith(**more: str) -> Any:
        return torch.compile(model, dynamic=False, backend="warpsmith", options={"budget": options.budget, **more})

    runs = {"eager": model}
    if case.cached and not options.quick:
        runs["max-autotune"] = torch.compile(maskless, dynamic=False, mode="max-autotune-no-cudagraphs")
    runs |= {"warpsmith": through_warpsmith(), "torch.compile": torch.compile(maskless, dynamic=False)}
    if not case.cached and not options.quick:
        # With other options, Dynamo compiles the model again.
        runs["warpsmith, warm corpus"] = through_warpsmith(corpus=os.environ["WARPSMITH_CORPUS"])
    forms = {label: first_call(label, form) for label, form in runs.items()}
    if case.cached:
        table([f"{name}, {DRIFT_STEPS} steps", "logits", "cache"], drift(case, model, runs["warpsmith"]))
    return forms, [step, runs]


def show_times(name: str, forms: dict[str, Form]) -> None:
    # What ran just before leaves the card hotter or cooler, so the order changes.
    orders = (random.sample(list(forms), len(forms)) for _ in range(ROUNDS))
    rounds = [{label: sustained_us(forms[label].graph) for label in order} for order in orders]
    times = {label: statistics.median(each[label] for each in rounds[1:]) for label in forms}
    rows = [
        [label, f"{times[label]:.0f}", f"{times[label] / times['warpsmith']:.3f}", f"{seconds:.0f}", f"{error:.4f}"]
        for label, (_, seconds, error) in forms.items()
    ]
    table([f"{name} on {torch.cuda.get_device_name()}", "us", "over warpsmith's", "first call, s", "error"], rows)
    for label in ("warpsmith", "torch.compile"):
        show_kernels(f"{name} by {label}: kernel", forms[label].graph)


def measure(name: str, options: argparse.Namespace, parent: Any) -> None:
    sys.path.insert(0, str(ROOT / "python"))
    os.environ["WARPSMITH"] = str(WARPSMITH)
    import warpsmith.backend  # noqa: F401

    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(f"{name}: %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    torch.manual_seed(0)
    with from_nothing(), torch.no_grad():
        if options.keep:
            os.environ["WARPSMITH_CORPUS"] = str(options.keep / f"{name}.db")
        forms, _inputs = prepare(name, options)
        parent.send("prepared")
        parent.recv()
        show_times(name, forms)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", choices=MODELS)
    parser.add_argument("--budget", default="120s", help="of tuning, for each model")
    parser.add_argument("--layers", type=int, help="in place of each model's own number")
    parser.add_argument("--quick", action="store_true", help="leaves out max-autotune, and compiling a second time")
    parser.add_argument("--keep", type=Path, help="an empty folder for each model's corpus")
    options = parser.parse_args()
    context = multiprocessing.get_context("spawn")
    children = {}
    for name in options.models:
        ours, theirs = context.Pipe()
        with theirs:
            children[ours] = context.Process(target=measure, args=(name, options, theirs))
            children[ours].start()
    for pipe in children:
        with suppress(EOFError):
            pipe.recv()
    for pipe, child in children.items():
        with suppress(BrokenPipeError):
            pipe.send("go")
        child.join()
    return not any(child.exitcode for child in children.values())


if __name__ == "__main__":
    raise SystemExit(not main())
