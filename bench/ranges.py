"""A GEMM that is tuned over a range of M, at sizes that are drawn afterwards. Needs a GPU and PyTorch.

Usage: bench/ranges.py [-- options for tune]

The export is called from Python, which runs the same launcher and kernels as C++ does. The back end gets the same
corpus, and dynamic shapes. torch.mm stands for cuBLASLt. One size is drawn from each thirtieth of the range, on a
logarithmic scale.
"""

from __future__ import annotations

import functools
import importlib
import os
import random
import statistics
import sys
from pathlib import Path
from typing import Any

import torch
from common import ROOT, WARPSMITH, exported, from_nothing, paths_and_options, run, table, variant, write_job
from export import distance, host_us
from stopwatch import interleaved_us

MOST_ROWS, N, K = 8192, 3584, 18944
DRAWS, ROUNDS, HOST_BATCHES = 30, 41, 7


def product(x: Any, w: Any) -> Any:
    return torch.nn.functional.linear(x, w)


def tuned_export(folder: Path, w: Any, options: list[str]) -> Any:
    """Tunes the operator that the back end will look for."""
    importlib.import_module("warpsmith").capture(product, w, w).save(folder)
    [operator] = folder.glob("*.op")
    shape = {"M": {"from": 1, "to": MOST_ROWS}, "N": N, "K": K}
    job = write_job(folder / "job.yaml", operator=operator, shape=shape, timing="cold", search={"budget": "40s"})
    report = run("tune", job, *options)
    print(f"{report['device']['name']}: tuned in {report['seconds']:.0f} s, {report['evaluations']}")
    pieces = report["ranges"][0]["pieces"]
    table(["from", "to", "variant"], [[each["from"], each["to"], variant(each)] for each in pieces])
    return getattr(exported(job, folder), operator.stem)


def main() -> None:
    sys.path.insert(0, str(ROOT / "python"))
    os.environ["WARPSMITH"] = str(WARPSMITH)
    importlib.import_module("warpsmith.backend")
    w = torch.randn(N, K, device="cuda").bfloat16()
    rows = []
    ratios: dict[str, list[float]] = {"export": [], "back end": []}
    with from_nothing() as folder:
        forms = {
            "export": tuned_export(folder, w, paths_and_options()[1]),
            "back end": torch.compile(product, backend="warpsmith", dynamic=False, options={"budget": 0}),
            "torch.mm": product,
        }
        for m in (round(MOST_ROWS ** ((part + random.random()) / DRAWS)) for part in range(DRAWS)):
            x = torch.randn(m, K, device="cuda").bfloat16()
            torch._dynamo.maybe_mark_dynamic(x, 0)
            calls = {name: functools.partial(form, x, w) for name, form in forms.items()}
            errors = [distance(calls[name](), product(x, w)) for name in ratios]
            times = {name: statistics.median(samples) for name, samples in interleaved_us(calls, ROUNDS).items()}
            for name, each in ratios.items():
                each.append(times["torch.mm"] / times[name])
            host = host_us(calls["export"], functools.partial(torch.mm, x, w.t()), batches=HOST_BATCHES)
            figures = [f"{times['torch.mm']:.1f}", *(f"{each[-1]:.3f}" for each in ratios.values())]
            rows.append([m, *figures, *errors, *(f"{us:.1f}" for us in host)])
    distances = [f"{name}, from torch.mm" for name in ratios]
    table(["M", "torch.mm, us", *ratios, *distances, "export's host, us", "torch.mm's"], rows)
    for name, each in ratios.items():
        print(f"{name}: geometric mean {statistics.geometric_mean(each):.3f}, least {min(each):.3f}")


if __name__ == "__main__":
    main()
