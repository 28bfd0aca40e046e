"""How many new variants a second the tuner gets through from a cold cache, and what judging them costs. Needs a GPU.

The cost is taken against the compilers alone, on the very same variants: no tuner with those compilers is faster.
"""

from __future__ import annotations

import time

from common import ROOT, from_nothing, run, run_parts, table, write_job

# Small enough to be tried whole, so that tuning and compiling see the same variants.
WHOLE_SPACES: dict[str, dict[str, object]] = {
    "gemm": {
        "templates": ["hopper"],
        "space": {
            "BM": [128, 64, 192, 256],
            "BN": [256, 64, 128, 192],
            "STAGES": [3, 4],
            "CLUSTER_M": [2, 1],
            "CLUSTER_N": 1,
            "STREAM": 0,
            "SWAP": 0,
            "GROUP": 8,
            "PERSISTENT": 1,
            "PROMOTE": 128,
            "ALTERNATE": 0,
        },
    },
    "transpose": {"space": {"WALK": "down"}},
}


def rate() -> None:
    with from_nothing():
        report = run("tune", ROOT / "configs/gemm.yaml", "--budget", 2000)
    counts, seconds = report["evaluations"], report["search_seconds"]
    print(f"configs/gemm.yaml on {report['device']['name']}: {counts}")
    print(f"{seconds:.1f} s of search, {report['seconds']:.1f} s in all: {counts['total'] / seconds:.1f} a second\n")


def cost() -> None:
    rows = []
    for operator, narrowing in WHOLE_SPACES.items():
        with from_nothing() as folder:
            job = write_job(folder / "job.yaml", operator=operator, torch=False, **narrowing)
            tuned = run("tune", job, "--strategy", "random", "--budget", 100_000)
        with from_nothing() as folder:
            job = write_job(folder / "job.yaml", operator=operator, **narrowing)
            start = time.monotonic()
            compiled = run("check", job, "--compile-only", "--device", "cpu", "--variants", 100_000, allow=(0, 1))
            alone = len(compiled["variants"]) / (time.monotonic() - start)
        whole = tuned["evaluations"]["total"] / tuned["search_seconds"]
        rows.append(
            [operator, tuned["evaluations"]["total"], f"{alone:.1f}", f"{whole:.1f}", f"{1 - whole / alone:.1%}"]
        )
    table(["space", "variants", "compiled a second", "tuned a second", "cost"], rows)


if __name__ == "__main__":
    run_parts({"rate": rate, "cost": cost})
