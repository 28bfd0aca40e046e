"""How close 25 evaluations of gemm get to a long run's best, with a corpus from elsewhere and without. Needs a GPU.

Usage: bench/transfer.py CORPUS.db

The corpus comes from `warpsmith tune configs/gemm.yaml --corpus CORPUS.db`, on another card or on this one. Runs are
compared by their speed-ups over cuBLASLt, each a ratio from one interleaved timing, so that drift cancels.
"""

from __future__ import annotations

import os
import shutil
import sys

from common import Json, from_nothing, run, table, write_job

SHAPES = [(4096, 4096, 4096), (3000, 5120, 2560)]
LONG_RUN = 600


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    known = run("corpus", "list", "--corpus", sys.argv[1])["settings"]
    rows = []
    for m, n, k in SHAPES:
        shape = {"M": m, "N": n, "K": k}
        with from_nothing() as folder:
            job = write_job(folder / "job.yaml", operator="gemm", shape=shape)
            shutil.copy(sys.argv[1], os.environ["WARPSMITH_CORPUS"])
            warm = run("tune", job, "--budget", 25)
            if warm["evaluations"]["reused"]:
                continue
            cold = run("tune", job, "--budget", 25, "--cold", "--corpus", folder / "cold.db")
            long = run("tune", job, "--budget", LONG_RUN, "--corpus", folder / "long.db")

        def speed(report: Json) -> float:
            return float(report["results"][0]["speedup"]["value"])

        shares = [f"{speed(short) / speed(long):.3f}" for short in (warm, cold)]
        rows.append([f"{m}x{n}x{k}", warm["device"]["name"], f"{speed(long):.3f}", *shares])
    print("the corpus holds", [(setting["device"]["name"], setting["shape"], setting["outcomes"]) for setting in known])
    table(["shape", "card", f"best of {LONG_RUN}, over cuBLASLt", "25 warm, over that", "25 cold, over that"], rows)


if __name__ == "__main__":
    main()
