"""Finds the program, and runs its commands."""

from __future__ import annotations

import importlib.util
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections import deque
from pathlib import Path
from typing import Any

from .errors import InputError, InternalError, MachineError, RejectedError

Document = dict[str, Any]
PathLike = str | os.PathLike[str]

_QUOTED_LINES = 20


def _is_executable(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)


def _is_script(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"#!"


def find_program() -> Path:
    """The program that $WARPSMITH names, else the one in this package, else the first on the PATH."""
    if named := os.environ.get("WARPSMITH"):
        if not _is_executable(Path(named)):
            raise MachineError(f"WARPSMITH is {named!r}, which is not a program; correct it, or unset it")
        return Path(named).absolute()
    for folder in (str(Path(__file__).parent / "bin"), *os.get_exec_path()):
        path = Path(folder, "warpsmith")
        # A script of that name is this package's own, and would only come back here.
        if _is_executable(path) and not _is_script(path):
            return path.absolute()
    raise MachineError("the program warpsmith is neither in this package nor on the PATH; set WARPSMITH to its path")


def environment() -> dict[str, str]:
    """The program gets this Python's PyTorch and CUDA wheels, but not WARPSMITH, which may name our script."""
    defaults = {"WARPSMITH_PYTHON": sys.executable}
    if (wheels := importlib.util.find_spec("nvidia")) and wheels.submodule_search_locations:
        defaults["WARPSMITH_NVIDIA_WHEELS"] = next(iter(wheels.submodule_search_locations))
    return defaults | {name: value for name, value in os.environ.items() if name != "WARPSMITH"}


def _why_rejected(document: Document) -> str:
    causes = [
        f"{result['name']} has no result" + "".join(f": {failure['reason']}" for failure in result["failures"][:1])
        for result in document.get("results", [])
        if result["best"] is None
    ]
    return "\n".join(causes) or document.get("reason", "a kernel was rejected")


def run(command: str, file: PathLike, *, progress: bool = False, **flags: object) -> Document:
    """Returns a command's JSON document. A flag that is None is left out, and `progress` passes on its stderr."""
    given = [f"--{name}={value}" for name, value in flags.items() if value is not None]
    arguments = [str(find_program()), command, os.path.abspath(file), "--json", *given]
    last_lines: deque[str] = deque(maxlen=_QUOTED_LINES)
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(
            arguments, stdout=output, stderr=subprocess.PIPE, env=environment(), errors="replace"
        ) as process:
            try:
                for line in process.stderr or ():
                    last_lines.append(line)
                    if progress:
                        print(line, end="", file=sys.stderr, flush=True)
            except BaseException:
                process.terminate()
                raise
        output.seek(0)
        answer = output.read()

    code, complaint = process.returncode, "".join(last_lines).strip().removeprefix("error: ")
    if code in (0, 1) and answer:
        document: Document = json.loads(answer)
        if code == 1:
            raise RejectedError(_why_rejected(document), document)
        return document
    if code == 128 + signal.SIGINT:
        raise KeyboardInterrupt
    if code < 0 or code > 128:
        raise MachineError(f"warpsmith {command} was stopped by signal {abs(code) % 128}")
    raise {2: InputError, 3: MachineError}.get(code, InternalError)(complaint or f"warpsmith ended with code {code}")


def tune(
    job: PathLike,
    *,
    budget: str | int | None = None,
    corpus: PathLike | None = None,
    device: int | None = None,
    seed: int | None = None,
    replay: PathLike | None = None,
    progress: bool = False,
) -> Document:
    """Tunes a job, a workload or an operator, and returns the document of `warpsmith tune --json`.

    The keywords are that command's flags: `budget` is a duration such as "90s", or a count of variants.
    With `progress`, the program's progress goes to standard error.
    """
    files = {name: path and os.fspath(path) for name, path in (("corpus", corpus), ("replay", replay))}
    return run("tune", job, progress=progress, budget=budget, device=device, seed=seed, **files)
