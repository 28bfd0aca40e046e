"""Tunes jobs from an empty corpus and a cold cache, and prints each front beside its baselines. Needs a GPU.

Usage: bench/kernels.py [JOB.yaml ...] [-- options for tune]
"""

from __future__ import annotations

from common import ROOT, against, from_nothing, interval, paths_and_options, run, table, variant


def main() -> None:
    paths, options = paths_and_options()
    jobs = paths or [f"{ROOT}/configs/{name}.yaml" for name in ("gemm", "sgemm", "transpose", "softmax")]
    for job in jobs:
        with from_nothing():
            report = run("tune", job, *options)
        counts = report["evaluations"]
        print(f"{job} on {report['device']['name']}: {report['seconds']:.0f} s in all, {counts}\n")
        for result in report["results"]:
            rows = [
                [
                    "best" if point["id"] == result["best"]["id"] else "",
                    f"{point['time_us']:.1f}",
                    f"{point['error']:.2g}",
                    *against(point)[:2],
                    variant(point),
                ]
                for point in result["front"]
            ]
            rows += [["", f"{b['time_us']:.1f}", f"{b['error']:.2g}", "", "", b["name"]] for b in result["baselines"]]
            if result["copy_fraction"]:
                rows.append(["best", "", "", interval(result["copy_fraction"]), "device copy", ""])
            table([result["name"], "us", "error", "speed-up", "against", "variant"], rows)
            for line in result["notes"] + result["failures"]:
                print(line)


if __name__ == "__main__":
    main()
