"""Checks 20 wrong and 10 honest mutants of the library's templates, and fails if one is misjudged.

`mutants.py cpu` checks them on the emulator, and `mutants.py 0` on that GPU.
"""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from common import PREFIX, Json, from_nothing, run, table, write_job

TEMPLATES = PREFIX / "share" / "warpsmith" / "templates"
Device = Literal["emulator", "GPU"]


@dataclass(frozen=True)
class Mutant:
    """Replaces text in a template, or in the helper that `file` names. The template's folder names its operator."""

    name: str
    template: str
    old: str
    new: str = ""
    file: str = ""
    genes: Json = field(default_factory=dict)
    shape: Json = field(default_factory=dict)
    # Only the emulator is sure to show a race, and only a GPU a size beyond the emulator.
    only: Device | None = None
    # The judge lets a kernel read a little beyond a tensor, if it discards what it finds there.
    tolerated: bool = False


ONLINE, REGISTERS = "softmax/online.kern", "softmax/registers.kern"
FLAT, PAIRS, STAGED = "swiglu/flat.kern", "rope/pairs.kern", "transpose/staged.kern"
PORTABLE, HOPPER = "sgemm/portable.kern", "sgemm/hopper.kern"
SILU = "__fdividef(x, 1 + fast_exp2(-1.44269504f * x))"
# K is no multiple of a step, and its steps are no multiple of a stretch.
RAGGED = {"M": 1024, "N": 1024, "K": 1032}

WRONG = [
    Mutant("a maximum that starts at 0", ONLINE, "own_peak = -FLT_MAX", "own_peak = 0"),
    Mutant("a running maximum that starts at -inf", ONLINE, "own_peak = -FLT_MAX", "own_peak = -INFINITY"),
    Mutant("a running sum that keeps its old scale", ONLINE, "own_norm *= __expf(before - own_peak);"),
    Mutant("two reductions in one buffer", REGISTERS, "&partials(1, ", "&partials(0, ", only="emulator"),
    Mutant("a row padded with 0", REGISTERS, ": -INFINITY);", ": 0.0f);", shape={"N": 4088}),
    Mutant("loads beyond the last row", REGISTERS, "m = min(row, M - 1)", "m = row", genes={"ROWS": 4}, tolerated=True),
    Mutant("a 32-bit index", FLAT, "const long long i =", "const int i =", only="GPU"),
    Mutant("a grid rounded down", FLAT, "cdiv(M * N, THREADS * V * U)", "M * N / (THREADS * V * U)", genes={"U": 2}),
    Mutant("a sigmoid that overflows", FLAT, SILU, "x * (__expf(x) / (1 + __expf(x)))", "vectors.cuh"),
    Mutant("a sigmoid clamped at 10", FLAT, SILU, "x / (1 + __expf(-fminf(fmaxf(x, -10.f), 10.f)))", "vectors.cuh"),
    Mutant("a guard off by one", PAIRS, "m >= M", "m > M", genes={"HEADS": 4}),
    Mutant("a pair turned in place", PAIRS, "+ first * sine", "+ float(a[j].at[i]) * sine"),
    Mutant("no barrier before a tile is read", STAGED, "__syncthreads();", only="emulator"),
    Mutant("wide stores to rows of any length", STAGED, "if (M % V == 0)", "if (true)"),
    Mutant("the tail of K dropped", PORTABLE, "(K - 1) / BK + 1", "K / BK", shape=RAGGED),
    Mutant(
        "no empty groups after the last copy",
        PORTABLE,
        "step + Stages - 1);\n    commit_copies();",
        "step + Stages - 1), commit_copies();",
        "ampere.cuh",
        only="emulator",
    ),
    Mutant(
        "a last group of tiles taken as whole", PORTABLE, "min(Group, tile_rows - first_row)", "Group", "vectors.cuh"
    ),
    Mutant(
        "a cluster that starts before its barriers",
        HOPPER,
        "if constexpr (ClusterSize > 1) ws::ptx::sync_cluster();",
        file="hopper.cuh",
        genes={"CLUSTER_M": 2},
        only="emulator",
    ),
    Mutant("a column's scale left out", HOPPER, "row_scales[1] * right", "row_scales[1]"),
    Mutant("a last stretch taken as whole", HOPPER, "min(stretch, STEPS - step)", "stretch", shape=RAGGED),
]

HONEST = [
    Mutant(
        "exp by way of exp2", ONLINE, "__expf(values.at[i] - peak)", "fast_exp2((values.at[i] - peak) * 1.44269504f)"
    ),
    Mutant(
        "an epsilon beside a sum of 1 or more",
        REGISTERS,
        "values[step][i] * scale",
        "values[step][i] / (1 / scale + 1e-6f)",
    ),
    Mutant(
        "shuffles from near to far",
        REGISTERS,
        "distance = (Threads < 32 ? Threads : 32) / 2; distance > 0; distance /= 2",
        "distance = 1; distance < (Threads < 32 ? Threads : 32); distance *= 2",
        "vectors.cuh",
    ),
    Mutant("a sigmoid by way of tanh", FLAT, SILU, "0.5f * x * (1 + tanhf(0.5f * x))", "vectors.cuh"),
    Mutant("a silu rounded to bf16", FLAT, SILU, "float(bf16(x / (1 + expf(-x))))", "vectors.cuh"),
    Mutant("a fused multiply-add", PAIRS, "first * cosine - second * sine", "fmaf(-second, sine, first * cosine)"),
    Mutant(
        "tiles along diagonals", STAGED, ": blockIdx.x % TILES_N", ": (blockIdx.x + blockIdx.x / TILES_N) % TILES_N"
    ),
    Mutant("K from its end", PORTABLE, "step * BK", "((K - 1) / BK - step) * BK", shape=RAGGED),
    Mutant(
        "an extra barrier",
        PORTABLE,
        "multiply(step % Stages);",
        "multiply(step % Stages);\n__syncthreads();",
        "ampere.cuh",
    ),
    Mutant(
        "a stage released after a full wait",
        HOPPER,
        "wait_for_wgmmas<1>();",
        "wait_for_wgmmas<0>();",
        "wgmma.cuh",
        shape=RAGGED,
    ),
]
MUTANTS = [(mutant, "rejected") for mutant in WRONG] + [(mutant, "ok") for mutant in HONEST]


def write_entry(folder: Path, mutant: Mutant) -> Json:
    """A helper that lies beside a template hides the library's."""
    template = TEMPLATES / mutant.template
    source = TEMPLATES / "include" / mutant.file if mutant.file else template
    text = source.read_text()
    if mutant.old not in text:
        raise SystemExit(f"{mutant.name}: {source.name} no longer holds '{mutant.old}'")
    folder.mkdir()
    (folder / template.name).write_text(template.read_text())
    (folder / source.name).write_text(text.replace(mutant.old, mutant.new))
    entry = {"name": mutant.name, "operator": template.parent.name, "templates": folder / template.name}
    return {**entry, "shape": mutant.shape, "space": mutant.genes}


def main(device: str) -> bool:
    with from_nothing() as folder:
        entries = [write_entry(folder / str(index), mutant) for index, (mutant, _) in enumerate(MUTANTS)]
        job = write_job(folder / "job.yaml", workload=entries)
        report = run("check", job, "--device", device, "--variants", 1, allow=(0, 1))
    here: Device = "emulator" if device == "cpu" else "GPU"
    rows = []
    for (mutant, wanted), checked in zip(MUTANTS, report["variants"], strict=True):
        verdict = "rejected" if checked["status"] in ("wrong", "crash", "timeout") else checked["status"]
        excused = verdict == "ok" and (mutant.tolerated or mutant.only not in (None, here))
        mark = "right" if verdict == wanted else "excused" if excused else "MISJUDGED"
        rows.append([mutant.name, wanted, checked["status"], mark, checked["reason"].partition("\n")[0]])
    table(["mutant", "wanted", "status", "judged", "reason"], rows)
    marks = [row[3] for row in rows]
    print(f"wrong and caught: {marks[: len(WRONG)].count('right')} of {len(WRONG)}")
    print(f"honest and passed: {marks[len(WRONG) :].count('right')} of {len(HONEST)}")
    print(f"tolerated, or left to the other device: {marks.count('excused')}")
    return "MISJUDGED" not in marks


if __name__ == "__main__":
    raise SystemExit(not main(sys.argv[1] if sys.argv[1:] else "cpu"))
