"""Whether the timing can be believed: kernels against themselves, and against Nsight Compute's clock. Needs a GPU.

Build the helper first: cmake --build build --target bench
"""

from __future__ import annotations

import csv
import statistics
import subprocess

from common import PREFIX, ROOT, WARPSMITH, from_nothing, run, table, write_job

REPEATED = ROOT / "bench/kernels/repeated.kern"
COMPARED = [("transpose", "staged"), ("softmax", "online"), ("gemm", "hopper"), ("gemm", "portable")]


def nsight_us(kernel: str, job: object) -> float:
    """The median of the kernel's first launches at the job's own shape, each from a flushed cache."""
    command = ["ncu", "--csv", "--target-processes", "all", "--clock-control", "none", "--cache-control", "all"]
    command += ["--metrics", "gpu__time_duration.sum", "--print-units", "base", "--kernel-name", kernel]
    command += ["--launch-count", "11", str(WARPSMITH), "tune", str(job), "--budget", "1", "--timeout", "60s"]
    with from_nothing():
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    rows = csv.DictReader(line for line in lines if line.startswith('"'))
    return statistics.median(float(row["Metric Value"].replace(",", "")) for row in rows) / 1000


def main() -> None:
    for duel in ([REPEATED], [ROOT / "templates/gemm/hopper.kern"], [REPEATED, "EXTRA=5"]):
        subprocess.run([str(PREFIX / "bin/warpsmith-duel"), *map(str, duel)], check=True)
    rows = []
    for operator, template in COMPARED:
        with from_nothing() as folder:
            job = write_job(folder / "job.yaml", operator=operator, templates=[template], torch=False)
            own = run("tune", job, "--budget", 1)["results"][0]["best"]["time_us"]
            other = nsight_us(f"{operator}_{template}", job)
        rows.append([f"{operator} {template}", f"{own:.1f}", f"{other:.1f}", f"{own / other - 1:+.1%}"])
    table(["default variant", "warpsmith, us", "Nsight Compute, us", "difference"], rows)


if __name__ == "__main__":
    main()
