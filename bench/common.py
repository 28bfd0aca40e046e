"""What the benchmarks share: finding warpsmith, running it from nothing, and printing tables."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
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
    """A scratch folder. Within the block, warpsmith has an empty corpus and an empty compile cache in it."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(WARPSMITH_CACHE=f"{folder}/cache", WARPSMITH_CORPUS=f"{folder}/corpus.db")
        try:
            yield Path(folder)
        finally:
            os.environ.clear()
            os.environ.update(before)


def write_job(path: Path, **keys: object) -> Path:
    """JSON is YAML too."""
    path.write_text(json.dumps(keys, default=str))
    return path


def variant(point: Json) -> str:
    return " ".join([point["template"], *(f"{name}={value}" for name, value in point["genes"].items())])


def interval(ratio: Json) -> str:
    return f"{ratio['value']:.3f} ({ratio['low']:.3f} to {ratio['high']:.3f})"


def table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> None:
    """Prints Markdown."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
