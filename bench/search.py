"""Scores the strategies on recorded spaces, beside Kernel Tuner's. Needs no GPU.

Usage: bench/search.py FOLDER [SEEDS]

FOLDER holds FAMILY/GPU.csv.gz and peers.csv. A score is the optimum's time over the best found.
"""

from __future__ import annotations

import csv
import gzip
import random
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean

from common import run, table

BUDGETS = (25, 50, 100, 200)


def scores(spaces: Sequence[Path], strategy: str, seeds: int, priors: Callable[[Path], list[Path]]) -> list[str]:
    fractions = []
    for space in spaces:
        hints = [word for prior in priors(space) for word in ("--prior", prior)]
        report = run("replay", space, "--strategy", strategy, "--budget", BUDGETS[-1], "--seeds", seeds, *hints)
        fractions += [one["fraction"] for one in report["runs"]]
    return [f"{mean(fraction[:budget][-1] for fraction in fractions):.3f}" for budget in BUDGETS]


def siblings(space: Path) -> list[Path]:
    return [other for other in sorted(space.parent.glob("*.csv.gz")) if other != space]


def shuffled(prior: Path, folder: Path) -> Path:
    """The same configurations, with their results dealt out at random."""
    with gzip.open(prior, "rt") as file:
        header, *rows = csv.reader(file)
    status = header.index("status")
    results = [row[status:] for row in rows]
    random.Random(prior.name).shuffle(results)
    path = folder / f"{prior.parent.name}-{prior.stem}"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *(row[:status] + dealt for row, dealt in zip(rows, results, strict=True))])
    return path


def main() -> None:
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    folder, seeds = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 50
    with (folder / "peers.csv").open() as file:
        peers = list(csv.DictReader(file))
    spaces = sorted({folder / f"{row['space']}.csv.gz" for row in peers})
    by_peer: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in peers:
        by_peer[row["strategy"]][int(row["evaluations"])].append(float(row["mean_fraction"]))

    rows = [[f"Kernel Tuner {name}", *(f"{mean(peer[n]):.3f}" for n in BUDGETS)] for name, peer in by_peer.items()]
    rows += [[name, *scores(spaces, name, seeds, lambda _: [])] for name in ("random", "genetic", "bandit", "auto")]
    rows.append(["auto, other GPUs as priors", *scores(spaces, "auto", seeds, siblings)])
    with tempfile.TemporaryDirectory() as scratch:
        misled = scores(spaces, "auto", seeds, lambda space: [shuffled(p, Path(scratch)) for p in siblings(space)])
    rows.append(["auto, those priors shuffled", *misled])
    others = [space for space in sorted(folder.glob("*/*.csv.gz")) if space not in spaces and siblings(space)]
    for name in ("random", "auto") if others else ():
        rows.append([f"{name}, on the {len(others)} spaces without peers", *scores(others, name, seeds, lambda _: [])])
    table([f"replayed: {len(spaces)} spaces, {seeds} seeds", *BUDGETS], rows)


if __name__ == "__main__":
    main()
