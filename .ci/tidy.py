"""Runs clang-tidy on every C++ file of a build, except those that passed before with the very same contents.

Most of its time goes to the standard headers, so it reads several files of a target at once. Where they do not pass
together, as when two have a private name in common, each is checked alone.

Usage: tidy.py BUILD_FOLDER CACHE_FOLDER
"""

from __future__ import annotations

import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parent.parent
BATCH = 12


class Unit(NamedTuple):
    source: Path
    settings: Path
    flags: tuple[str, ...]
    # The #include lines of its precompiled header, which it may rely on.
    preamble: str
    stamp: Path


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def flags_of(words: list[str]) -> tuple[str, ...]:
    """Those that decide what the source means. The compiler's precompiled header is left out."""
    folders = [f"-isystem{words[i + 1]}" for i, word in enumerate(words) if word == "-isystem"]
    # GCC 12's own stable_sort calls a function that it has deprecated.
    return (
        *(word for word in words if word.startswith(("-D", "-I", "-std"))),
        *folders,
        "-Wno-deprecated-declarations",
    )


def preamble_of(words: list[str]) -> str:
    header = Path(words[words.index("-include") + 1]).read_text() if "-include" in words else ""
    return "".join(line for line in header.splitlines(keepends=True) if line.startswith("#include"))


def units_of(build: Path, cache: Path) -> list[Unit]:
    """A stamp's name covers the flags, the settings, and each of the project's files that the unit includes."""
    version = output_of(TIDY, "--version")
    units: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source, words = Path(entry["file"]).resolve(), shlex.split(entry["command"])
        target = words[words.index("-o") + 1]
        if source.is_relative_to(build) or "warpsmith-races.dir" in target:
            continue
        listing = output_of("ninja", "-C", build, "-t", "deps", target).splitlines()[1:]
        included = {(build / line.strip()).resolve() for line in listing if line.strip()}
        settings = ROOT / ("tests/.clang-tidy" if source.is_relative_to(ROOT / "tests") else ".clang-tidy")
        flags = flags_of(words)
        digest = hashlib.sha256((version + " ".join(flags).replace(str(ROOT), "")).encode())
        for path in sorted({source, settings, ROOT / ".clang-tidy"} | included):
            if path.is_relative_to(ROOT) and not path.is_relative_to(build) and path.is_file():
                digest.update(path.read_bytes())
        units[source] = Unit(source, settings, flags, preamble_of(words), cache / digest.hexdigest())
    return list(units.values())


def passes(batch: list[Unit]) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.write(batch[0].preamble if len(batch) == 1 else "")
        joined.write("".join(f'#include "{unit.source}"\n' for unit in batch))
        joined.flush()
        command = [TIDY, "--quiet", f"--config-file={batch[0].settings}", joined.name, "--", *batch[0].flags]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 0:
        for unit in batch:
            unit.stamp.touch()
        return True
    if len(batch) > 1 and "clang-diagnostic-error" in done.stdout:
        print("checking these files one by one:", next(x for x in done.stdout.splitlines() if "diagnostic-error" in x))
        alone = [passes([unit]) for unit in batch]
        return all(alone)
    print(done.stdout or done.stderr, flush=True)
    return False


def main() -> int:
    build, cache = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    cache.mkdir(parents=True, exist_ok=True)
    alike = defaultdict(list)
    for unit in units_of(build, cache):
        if not unit.stamp.exists():
            alike[unit.settings, unit.flags, "int main(" in unit.source.read_text() and unit.source].append(unit)
    batches = [units[i : i + BATCH] for units in alike.values() for i in range(0, len(units), BATCH)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(passes, sorted(batches, key=len, reverse=True)))) else 1


if __name__ == "__main__":
    sys.exit(main())
