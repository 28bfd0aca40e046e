"""Rewrites corpus/tuned.csv, the table of tuned variants that comes with warpsmith, from measured corpora.

Usage: bench/ship.py CORPUS.db ...
"""

from __future__ import annotations

import csv
import sys

from common import ROOT, Json, run


def pairs(values: Json) -> str:
    return " ".join(f"{name}={value}" for name, value in values.items())


def main() -> None:
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    rows = {}
    for corpus in sys.argv[1:]:
        for result in run("corpus", "show", "--corpus", corpus)["results"]:
            best, device = result["best"], result["device"]
            if result["source"] == "measured" and best["checks"]["full"]:
                key = (device["name"], device["arch"], result["operator"], pairs(result["shape"]), best["template"])
                rows[key] = [*key, pairs(best["genes"]), f"{best['time_us']:.1f}"]
    with (ROOT / "corpus/tuned.csv").open("w") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["device", "arch", "operator", "shape", "template", "genes", "time_us"])
        writer.writerows(sorted(rows.values()))


if __name__ == "__main__":
    main()
