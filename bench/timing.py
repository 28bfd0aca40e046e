"""Whether the timing can be believed: kernels against themselves, and against Nsight Compute's clock. Needs a GPU.

Usage: bench/timing.py [duels] [nsight]

Build the helper first: cmake --build build --target bench
"""

from __future__ import annotations

import subprocess

from common import PREFIX, ROOT, from_nothing, nsight, run, run_parts, table

REPEATED = ROOT / "bench/kernels/repeated.kern"
COMPARED = [("transpose", "staged"), ("gemm", "hopper"), ("gemm", "portable")]
DURATION = "gpu__time_duration.sum"


def duels() -> None:
    for duel in ([REPEATED], [REPEATED, "EXTRA=5"]):
        subprocess.run([str(PREFIX / "bin/warpsmith-duel"), *map(str, duel)], check=True)


def beside_nsight() -> None:
    rows = []
    for operator, name in COMPARED:
        template = ROOT / "templates" / operator / f"{name}.kern"
        with from_nothing():
            own = run("explain", template, "--no-torch", "--no-counters")["time_us"]
        other = nsight(f"regex:^{operator}_", template, [DURATION], 5)[DURATION] / 1000
        rows.append([f"{operator} {name}", f"{own:.1f}", f"{other:.1f}", f"{own / other - 1:+.1%}"])
    table(["default variant", "warpsmith, us", "Nsight Compute, us", "difference"], rows)


if __name__ == "__main__":
    run_parts({"duels": duels, "nsight": beside_nsight})
