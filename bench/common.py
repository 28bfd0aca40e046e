"""What the benchmarks share: finding warpsmith, running it from nothing, and printing tables."""

from __future__ import annotations

import csv
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
# WARPSMITH_PREFIX names an installed tree, to measure that in place of the build.
PREFIX = Path(os.environ.get("WARPSMITH_PREFIX", ROOT / "build")).resolve()
WARPSMITH = PREFIX / "bin" / "warpsmith"


def run(*arguments: object, allow: Sequence[int] = (0,)) -> Json:
    """Runs a warpsmith command, and returns its JSON document."""
    command = [str(WARPSMITH), *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in allow:
        raise SystemExit(f"{' '.join(command)} ended with {done.returncode}:\n{done.stderr}{done.stdout}")
    document: Json = json.loads(done.stdout)
    return document


@contextmanager
def from_nothing() -> Iterator[Path]:
    """A scratch folder. Within the block, warpsmith has an empty corpus and an empty compile cache in it.

    If KEEP_CORPUS names a file, that is the corpus instead, for bench/ship.py or for a run that goes on from this one.
    """
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        corpus = os.environ.get("KEEP_CORPUS", f"{folder}/corpus.db")
        os.environ.update(WARPSMITH_CACHE=f"{folder}/cache", WARPSMITH_CORPUS=corpus)
        try:
            yield Path(folder)
        finally:
            os.environ.clear()
            os.environ.update(before)


def exported(job: Path, folder: Path) -> Any:
    """The Python package of a job's winners."""
    run("export", job, "-o", folder / "export")
    sys.path.append(str(folder / "export"))
    return importlib.import_module("tuned")


def nsight(kernel: str, job: object, metrics: list[str], launches: int) -> dict[str, float]:
    """For a job's default variant."""
    program = [WARPSMITH, "tune", job, "--budget", "1", "--timeout", "60s", "--no-counters", "--no-torch"]
    return nsight_of(program, kernel, metrics, launches)


def nsight_of(program: Sequence[object], kernel: str, metrics: list[str], launches: int) -> dict[str, float]:
    """Nsight Compute's medians over a kernel's first launches, each from a flushed cache."""
    command = ["ncu", "--csv", "--target-processes", "all", "--clock-control", "none", "--cache-control", "all"]
    command += ["--metrics", ",".join(metrics), "--print-units", "base", "--kernel-name", kernel]
    command += ["--launch-count", str(launches), *map(str, program)]
    with from_nothing():
        lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    rows = list(csv.DictReader(line for line in lines if line.startswith('"')))
    if not rows:
        raise SystemExit("\n".join(["Nsight Compute measured nothing:", *lines]))
    values = {name: [row["Metric Value"] for row in rows if row["Metric Name"] == name] for name in metrics}
    return {name: statistics.median(float(text.replace(",", "")) for text in values[name]) for name in metrics}


def run_parts(parts: dict[str, Callable[[], bool | None]]) -> None:
    """Runs the parts that the command line names, or all, and fails if one returns False."""
    if unknown := set(sys.argv[1:]) - set(parts):
        raise SystemExit(f"unknown part {min(unknown)}; there are {', '.join(parts)}")
    raise SystemExit(False in [parts[name]() for name in sys.argv[1:] or parts])


def paths_and_options() -> tuple[list[str], list[str]]:
    """What the command line has before `--`, and after it."""
    arguments = sys.argv[1:]
    split = arguments.index("--") if "--" in arguments else len(arguments)
    return arguments[:split], arguments[split + 1 :]


def write_job(path: Path, **keys: object) -> Path:
    """JSON is YAML too."""
    path.write_text(json.dumps(keys, default=str))
    return path


def shipped_winners(prefix: Path) -> list[Json]:
    """A workload's entry for each row of an installation's shipped table."""

    def pairs(text: str) -> dict[str, str]:
        return dict(word.split("=") for word in text.split())

    return [
        {
            "name": f"{row['operator']} {row['shape']} from {row['device']}",
            "operator": row["operator"],
            "shape": {dim: int(value) for dim, value in pairs(row["shape"]).items()},
            "templates": row["template"],
            "space": pairs(row["genes"]),
        }
        for row in csv.DictReader((prefix / "share/warpsmith/tuned.csv").read_text().splitlines())
    ]


def variant(point: Json) -> str:
    return " ".join([point["template"], *(f"{name}={value}" for name, value in point["genes"].items())])


def interval(ratio: Json) -> str:
    return f"{ratio['value']:.3f} ({ratio['low']:.3f} to {ratio['high']:.3f})"


def against(point: Json) -> list[str]:
    """A point's speed-up, its baseline and that one's time; blank if neither a library nor the default was timed."""
    baseline = point["baseline"]
    return [interval(point["speedup"]), baseline["name"], f"{baseline['time_us']:.1f}"] if baseline else [""] * 3


def table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> None:
    """Prints Markdown."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
