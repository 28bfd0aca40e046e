"""Exports tuned entries from a corpus, and loads the package into this process."""

from __future__ import annotations

import importlib.util
import itertools
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import program
from .kernels import Dims, Routine, Tensors
from .member import Entry, Member
from .workload import Workload

# A package's name is also its namespace in torch.ops, so each needs its own.
_NAMES = (f"warpsmith_export_{number}" for number in itertools.count())


def _routine(function: Any, description: dict[str, Any]) -> Routine:
    inputs = [tensor for tensor in description["tensors"] if tensor["role"] != "out"]
    names = [tensor["name"] for tensor in inputs]
    hidden = [dim for dim in description["dims"] if all(dim not in tensor["extents"] for tensor in inputs)]

    def routine(tensors: Tensors, dims: Dims) -> Sequence[Any]:
        outputs = function(*(tensors[name] for name in names), *(dims[dim] for dim in hidden))
        return outputs if isinstance(outputs, tuple) else (outputs,)

    return routine


def load_export(entries: Sequence[Entry], corpus: Path) -> dict[Member, Routine]:
    """The package keeps its kernels in memory, so no file outlives this call."""
    name = next(_NAMES)
    with tempfile.TemporaryDirectory(prefix="warpsmith-") as folder:
        job = Workload(Counter(entries)).save(folder)
        program.run("export", job, corpus=corpus, output=Path(folder, "out"), name=name)
        root = Path(folder, "out", name)
        manifest = json.loads((root / "manifest.json").read_text(encoding="utf-8"))
        spec = importlib.util.spec_from_file_location(name, root / "__init__.py")
        assert spec is not None and spec.loader is not None
        package = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(package)
    descriptions = {each["name"]: each for each in manifest["operators"]}
    members = {entry.member for entry in entries}
    return {member: _routine(getattr(package, member.name), descriptions[member.name]) for member in members}
