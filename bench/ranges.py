"""A GEMM that is tuned over a range of M, at sizes that are drawn afterwards. Needs a GPU, PyTorch and a C++ compiler.

Usage: bench/ranges.py [DRAWS] [-- options for tune], once the target `bench` is built

The range is cut into so many parts (30 by default) on a logarithmic scale, and one size is drawn from each. The C++
export is timed beside the fastest of cuBLASLt's algorithms. The back end gets the same corpus and dynamic shapes, and
is timed beside torch.mm, as is the host's work for a call of the export from Python.
"""

from __future__ import annotations

import functools
import importlib
import os
import random
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch
from common import PREFIX, ROOT, WARPSMITH, exported, from_nothing, paths_and_options, run, table, variant, write_job
from export import MOST_DISTANCE, distance, host_us
from stopwatch import interleaved_us

MOST_ROWS, N, K = 8192, 3584, 18944
DRAWS, ROUNDS, HOST_BATCHES = 30, 41, 15


def product(x: Any, w: Any) -> Any:
    return torch.nn.functional.linear(x, w)


def tuned_export(folder: Path, w: Any, options: list[str]) -> Any:
    """Tunes the operator that the back end will look for."""
    importlib.import_module("warpsmith").capture(product, w, w).save(folder)
    [operator] = folder.glob("*.op")
    shape = {"M": {"from": 1, "to": MOST_ROWS}, "N": N, "K": K}
    job = write_job(folder / "job.yaml", operator=operator, shape=shape, timing="cold", search={"budget": "36s"})
    report = run("tune", job, *options)
    print(f"{report['device']['name']}: tuned in {report['seconds']:.0f} s, {report['evaluations']}")
    pieces = report["ranges"][0]["pieces"]
    table(["from", "to", "variant"], [[each["from"], each["to"], variant(each)] for each in pieces])
    return getattr(exported(job, folder), operator.stem)


def summary(name: str, ratios: list[float]) -> None:
    print(f"{name}: geometric mean {statistics.geometric_mean(ratios):.3f}, least {min(ratios):.3f}\n", flush=True)


def from_cpp(export: Path, sizes: list[int]) -> None:
    library = export / "libtuned.so"
    subprocess.run(["c++", "-std=c++17", "-O1", "-shared", "-fPIC", export / "kernels.cpp", "-o", library], check=True)
    command = [PREFIX / "bin/warpsmith-exported", library, N, K, *sizes]
    lines = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    rows, ratios = [], []
    for m, own_us, library_us, error in (map(float, line.split()) for line in lines):
        if not error < MOST_DISTANCE:
            raise SystemExit(f"at M = {m:.0f}, the export's result is off by {error}")
        ratios.append(library_us / own_us)
        rows.append([f"{m:.0f}", f"{library_us:.1f}", f"{ratios[-1]:.3f}", f"{error:.1g}"])
    table(["M", "cuBLASLt, us", "over the export's", "distance"], rows)
    summary("C++ export", ratios)


def from_python(export: Any, w: Any, sizes: list[int]) -> None:
    compiled = torch.compile(product, backend="warpsmith", dynamic=False, options={"budget": 0})
    rows, ratios, host_ratios = [], [], []
    for m in sizes:
        x = torch.randn(m, K, device="cuda").bfloat16()
        torch._dynamo.maybe_mark_dynamic(x, 0)
        errors = [distance(form(x, w), product(x, w)) for form in (compiled, export)]
        calls = {"back end": functools.partial(compiled, x, w), "torch.mm": functools.partial(torch.mm, x, w.t())}
        times = {name: statistics.median(samples) for name, samples in interleaved_us(calls, ROUNDS).items()}
        ratios.append(times["torch.mm"] / times["back end"])
        host = host_us(functools.partial(export, x, w), calls["torch.mm"], batches=HOST_BATCHES)
        host_ratios.append(host[1] / host[0])
        rows.append([m, f"{times['torch.mm']:.1f}", f"{ratios[-1]:.3f}", *errors, *(f"{us:.1f}" for us in host)])
    header = ["M", "torch.mm, us", "over the back end's", "its distance", "the export's"]
    table([*header, "the export's host, us", "torch.mm's"], rows)
    summary("back end", ratios)
    summary("torch.mm's time on the host over the export's", host_ratios)


def main() -> None:
    sys.path.insert(0, str(ROOT / "python"))
    os.environ["WARPSMITH"] = str(WARPSMITH)
    importlib.import_module("warpsmith.backend")
    counts, options = paths_and_options()
    draws = int(counts[0]) if counts else DRAWS
    w = torch.randn(N, K, device="cuda").bfloat16()
    with from_nothing() as folder:
        export = tuned_export(folder, w, options)
        sizes = [round(MOST_ROWS ** ((part + random.random()) / draws)) for part in range(draws)]
        from_cpp(folder / "export", sizes)
        from_python(export, w, sizes)


if __name__ == "__main__":
    main()
