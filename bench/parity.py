"""The shipped winners of this warpsmith and of another, exported and timed in one run. Needs a GPU.

Usage: bench/parity.py OTHER_PREFIX

Each is the winner for this card in its installation's table, or for another card if that has none.
"""

from __future__ import annotations

import importlib
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import torch
from common import PREFIX, from_nothing, shipped_winners, table, write_job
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
    winners = sorted(shipped_winners(prefix), key=lambda entry: entry["name"].endswith(torch.cuda.get_device_name()))
    by_operator = {entry["operator"]: entry for entry in winners if SHAPES.get(entry["operator"]) == entry["shape"]}
    entries = list(by_operator.values())
    job = write_job(folder / "job.yaml", workload=entries, torch=False, search={"budget": len(entries)})
    for command in (["tune", job, "--cold", "--no-counters"], ["export", job, "-o", folder / name, "--name", name]):
        program = [prefix / "bin/warpsmith", *command, "--corpus", folder / f"{name}.db"]
        subprocess.run(list(map(str, program)), check=True, stdout=sys.stderr)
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
