"""Runs clang-tidy on every C++ file of a build, except those that passed before with the very same contents.

Usage: tidy.py BUILD_FOLDER CACHE_FOLDER
"""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-19"
# GCC 12's own stable_sort calls a function that it has deprecated.
OPTIONS = ["--quiet", "--extra-arg=-Wno-deprecated-declarations"]
ROOT = Path(__file__).resolve().parent.parent


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def settings_of(unit: dict[str, str]) -> Path:
    """A unit may be a file in the build folder that includes several sources, so its object's path decides."""
    return ROOT / ("tests/.clang-tidy" if " -o tests/" in unit["command"] else ".clang-tidy")


def key_of(build: Path, unit: dict[str, str], version: str) -> str:
    """Covers the command, the settings, and each of the project's files that the unit includes."""
    words = unit["command"].split()
    listing = output_of("ninja", "-C", build, "-t", "deps", words[words.index("-o") + 1]).splitlines()[1:]
    included = {(build / line.strip()).resolve() for line in listing if line.strip()}
    source = Path(unit["file"]).resolve()
    settings = {ROOT / ".clang-tidy", settings_of(unit)}
    digest = hashlib.sha256((version + unit["command"].replace(str(ROOT), "")).encode())
    for path in sorted({source} | included | settings):
        if path.is_relative_to(ROOT) and path.is_file():
            digest.update(path.read_bytes())
    return digest.hexdigest()


def main() -> int:
    build, cache = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    cache.mkdir(parents=True, exist_ok=True)
    version = output_of(TIDY, "--version")

    def passes(unit: dict[str, str]) -> bool:
        stamp = cache / key_of(build, unit, version)
        if not stamp.exists():
            command = [TIDY, *OPTIONS, f"--config-file={settings_of(unit)}", "-p", str(build), unit["file"]]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode != 0:
                print(done.stdout or done.stderr, flush=True)
                return False
            stamp.touch()
        return True

    units = json.loads((build / "compile_commands.json").read_text())
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(passes, units))) else 1


if __name__ == "__main__":
    sys.exit(main())
