"""A GEMM that is tuned over a range of M, at sizes that are drawn afterwards. Needs a GPU and PyTorch.

Usage: bench/ranges.py [-- options for tune]

The export is called from Python, which runs the same launcher and kernels as C++ does. torch.mm stands for cuBLASLt.
"""

from __future__ import annotations

import functools
import importlib
import random
import statistics
import sys

import torch
from common import from_nothing, paths_and_options, run, table, variant, write_job
from export import distance
from stopwatch import interleaved_us

MOST_ROWS, N, K = 8192, 3584, 18944
DRAWS, ROUNDS = 30, 11


def main() -> None:
    _, options = paths_and_options()
    with from_nothing() as folder:
        shape = {"M": {"from": 1, "to": MOST_ROWS}, "N": N, "K": K}
        job = write_job(folder / "job.yaml", operator="gemm", shape=shape, torch=False)
        report = run("tune", job, *([] if "--budget" in options else ["--budget", "2m"]), *options)
        run("export", job, "-o", folder / "export")
        sys.path.append(str(folder / "export"))
        kernels = importlib.import_module("tuned")
    print(f"{report['device']['name']}: tuned in {report['seconds']:.0f} s")
    table(
        ["from", "to", "variant"], [[each["from"], each["to"], variant(each)] for each in report["ranges"][0]["pieces"]]
    )

    w = torch.randn(N, K, device="cuda").bfloat16()
    rows, ratios = [], []
    for m in sorted(round(MOST_ROWS ** random.random()) for _ in range(DRAWS)):
        x = torch.randn(m, K, device="cuda").bfloat16()
        calls = {"own": functools.partial(kernels.gemm, x, w), "library": functools.partial(torch.mm, x, w.t())}
        error = distance(calls["own"](), calls["library"]())
        own, library = map(statistics.median, interleaved_us(calls, ROUNDS).values())
        ratios.append(library / own)
        rows.append([m, f"{own:.1f}", f"{library:.1f}", f"{ratios[-1]:.3f}", error])
    table(["M", "us", "torch.mm, us", "ratio", "from torch.mm"], rows)
    print(f"geometric mean {statistics.geometric_mean(ratios):.3f}, least {min(ratios):.3f}")


if __name__ == "__main__":
    main()
