"""Planted faults before the diagnosis, counters beside Nsight Compute's, and a lopsided workload. Needs a GPU.

Usage: bench/diagnosis.py [faults] [nsight] [workload]

`faults` also writes the counters that the tests diagnose, to $OUT/counters.json if OUT is set.
"""

from __future__ import annotations

import json
import os
from pathlib import Path

from common import ROOT, from_nothing, nsight, run, run_parts, table, write_job

FAULTS = ROOT / "tests/kernels/faults"
METRICS = {
    "dram_read_bytes": "dram__bytes_read.sum",
    "dram_write_bytes": "dram__bytes_write.sum",
    "bank_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum",
}


def faults() -> None:
    with from_nothing():
        report = run("tune", FAULTS / "all.yaml")
    rows, kept = [], {}
    for result in report["results"]:
        best = result["best"]
        findings = [f"{finding['kind']} {finding['cost']:.2f}" for finding in best["diagnosis"]["findings"]]
        rows.append([result["name"], f"{best['time_us']:.1f}", f"{best['efficiency']:.0%}", ", ".join(findings)])
        kept[result["name"]] = {
            **{key: best[key] for key in ("time_us", "bound", "resources", "counters")},
            **{key: result[key] for key in ("floor_us", "roofline")},
        }
    table([report["device"]["name"], "us", "efficiency", "findings"], rows)
    print(*report["results"][0]["notes"])
    if "OUT" in os.environ:
        recorded = {"format": 1, "device": report["device"]["name"], "kernels": kept}
        (Path(os.environ["OUT"]) / "counters.json").write_text(json.dumps(recorded, indent=1) + "\n")


def beside_nsight() -> None:
    rows = []
    for operator, name in (("transpose", "bank_conflicts"), ("scale", "uncoalesced")):
        template = FAULTS / f"{name}.kern"
        with from_nothing():
            own = run("explain", template, "--no-torch")["counters"]
        other = nsight(f"{operator}_{name}", template, list(METRICS.values()), 3)
        for counter, metric in METRICS.items():
            if other[metric] > 0:
                difference = f"{own[counter] / other[metric] - 1:+.1%}"
                rows.append([name, counter, f"{own[counter]:.4g}", f"{other[metric]:.4g}", difference])
    table(["kernel", "counter", "warpsmith", "Nsight Compute", "difference"], rows)


def workload() -> None:
    """At their defaults, the GEMM takes 90% of the time, and an operator with a tenfold gain on offer 3%."""
    slow_gemm = {"templates": "portable", "shape": {"M": 2048, "N": 2048, "K": 2048}}
    entries: list[dict[str, object]] = [
        {"name": "gemm", "operator": "gemm", **slow_gemm},
        {"name": "easy", "operator": FAULTS / "scale.op", "templates": ROOT / "bench/kernels/easy.kern"},
        {"name": "rest", "operator": "softmax"},
    ]
    with from_nothing() as folder:
        defaults = run("tune", write_job(folder / "job.yaml", workload=entries, torch=False), "--budget", 1)
    for entry, result, share in zip(entries, defaults["results"], (90, 3, 7), strict=True):
        entry["calls"] = 1000 * share / result["best"]["time_us"]
    with from_nothing() as folder:
        report = run("tune", write_job(folder / "job.yaml", workload=entries, torch=False), "--budget", "8s")
    rows = [
        [new["name"], f"{old['best']['time_us']:.1f}", f"{new['best']['time_us']:.1f}", f"{new['budget_share']:.1%}"]
        for old, new in zip(defaults["results"], report["results"], strict=True)
    ]
    table([report["device"]["name"], "default, us", "tuned, us", "of the budget"], rows)
    print(report["headline"])


if __name__ == "__main__":
    run_parts({"faults": faults, "nsight": beside_nsight, "workload": workload})
