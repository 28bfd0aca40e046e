"""Adds the winners of measured corpora to corpus/tuned.csv, in place of its rows for the same card and problem.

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
    path = ROOT / "corpus/tuned.csv"
    header, *old = csv.reader(path.read_text().splitlines())
    rows = {tuple(row[:4]): row for row in old}
    library = {template.stem for template in ROOT.glob("templates/*/*.kern")}
    for corpus in sys.argv[1:]:
        for result in run("corpus", "show", "--corpus", corpus)["results"]:
            best, device = result["best"], result["device"]
            if result["source"] == "measured" and best["checks"]["full"] and best["template"] in library:
                key = (device["name"], device["arch"], result["operator"], pairs(result["shape"]))
                rows[key] = [*key, best["template"], pairs(best["genes"]), f"{best['time_us']:.1f}"]
    with path.open("w") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(sorted(rows.values()))


if __name__ == "__main__":
    main()
