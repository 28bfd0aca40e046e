"""The shipped winners of this warpsmith and of another, exported and timed in one run. Needs a GPU.

Usage: bench/parity.py OTHER_PREFIX

Where an installation's table has winners from several cards, the one that is fastest on this card counts.
"""

from __future__ import annotations

import importlib
import json
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import torch
from common import PREFIX, Json, from_nothing, shipped_winners, table, write_job
from stopwatch import interleaved_us

SIDE = 4096
CUBE = {"M": SIDE, "N": SIDE, "K": SIDE}
HEADS = {"B": 1, "H": 32, "HKV": 32, "S": SIDE, "D": 128}
SHAPES = {
    "gemm": CUBE,
    "gemm_f16": CUBE,
    "gemm_residual": CUBE,
    "gemm_rope": {**CUBE, "D": 128},
    "gemm_swiglu": {**CUBE, "N": 14336},
    "attention": HEADS,
    "attention_causal": HEADS,
}


def exported(prefix: Path, folder: Path, name: str) -> Any:
    """With one variant for each entry, `tune` takes the defaults of any genes that the table lacks."""

    def call(command: str, entries: list[Json], *options: object) -> bytes:
        job = write_job(folder / "job.yaml", workload=entries, torch=False, search={"budget": len(entries)})
        program = [prefix / "bin/warpsmith", command, job, *options, "--corpus", folder / f"{name}.db", "--json"]
        return subprocess.check_output(list(map(str, program)))

    entries = [entry for entry in shipped_winners(prefix) if SHAPES.get(entry["operator"]) == entry["shape"]]
    results = json.loads(call("tune", entries, "--cold", "--no-counters"))["results"]
    slowest_first = sorted(zip(entries, results, strict=True), key=lambda pair: -pair[1]["best"]["time_us"])
    fastest = {entry["operator"]: entry for entry, _ in slowest_first}
    call("export", list(fastest.values()), "-o", folder / name, "--name", name)
    sys.path.append(str(folder / name))
    return importlib.import_module(name)


def inputs_of(operator: str) -> list[Any]:
    def drawn(*extents: int, dtype: Any = torch.bfloat16) -> Any:
        return torch.randn(*extents, device="cuda").to(dtype)

    if operator.startswith("attention"):
        return [drawn(1, SIDE, 32, 128) for _ in "qkv"]
    dtype = torch.float16 if operator == "gemm_f16" else torch.bfloat16
    rows = 2 * SHAPES[operator]["N"] if operator == "gemm_swiglu" else SIDE
    further = {
        "gemm_residual": [drawn(SIDE, SIDE)],
        "gemm_swiglu": [SHAPES["gemm_swiglu"]["N"]],
        "gemm_rope": [*(drawn(SIDE, 64, dtype=torch.float32) for _ in range(2)), SHAPES["gemm_rope"]["D"]],
    }
    return [drawn(SIDE, SIDE, dtype=dtype), drawn(rows, SIDE, dtype=dtype), *further.get(operator, [])]


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    other = Path(sys.argv[1]).resolve()
    rows = []
    with from_nothing() as folder:
        builds = {"other": exported(other, folder, "other"), "own": exported(PREFIX, folder, "own")}
        for operator in SHAPES:
            inputs = inputs_of(operator)
            routines = {name: partial(getattr(kernels, operator), *inputs) for name, kernels in builds.items()}
            before, now = (call().float() for call in routines.values())
            times = [statistics.median(samples) for samples in interleaved_us(routines, 41).values()]
            distance = float((now - before).norm() / before.norm())
            rows.append([operator, *(f"{time:.1f}" for time in times), f"{times[0] / times[1]:.3f}", f"{distance:.1g}"])
    print(torch.cuda.get_device_name())
    table(["", "other, us", "own, us", "speed-up", "distance"], rows)


if __name__ == "__main__":
    main()
