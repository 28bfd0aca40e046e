"""What a model gives warpsmith to tune, and what it leaves to PyTorch."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .errors import InputError
from .member import Entry
from .program import PathLike

_HEADING = "# Written by warpsmith.capture.\n"


class Leftover(NamedTuple):
    """An operation that is left to PyTorch."""

    what: str
    why: str


def _table(rows: Sequence[Sequence[object]]) -> list[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, map(str, row), widths)).rstrip() for row in rows]


@dataclass
class Workload:
    """Print it, or `save` it for `check`, `tune` and `sweep`. Each field counts calls."""

    entries: Counter[Entry] = field(default_factory=Counter)
    refused: Counter[Leftover] = field(default_factory=Counter)  # products, attention and norms
    others: Counter[str] = field(default_factory=Counter)  # operations that no family computes

    def add(self, other: Workload) -> None:
        self.entries += other.entries
        self.refused += other.refused
        self.others += other.others

    def __str__(self) -> str:
        rows = [
            (calls, *str(entry).split(" ", 1), entry.member.summary.removesuffix("."))
            for entry, calls in self.entries.items()
        ]
        lines = _table([("calls", "operator", "shape", "computes"), *rows]) if rows else ["  nothing"]
        left = [(calls, *leftover) for leftover, calls in self.refused.items()]
        if left or self.others:
            lines += ["Left to PyTorch:", *_table(left)]
        if self.others:
            counts = ", ".join(f"{calls} {name}" for name, calls in self.others.most_common())
            lines.append(f"  No family computes these: {counts}")
        return "\n".join(["For warpsmith:", *lines])

    def save(self, folder: PathLike) -> Path:
        """Writes workload.yaml and a .op file for each operator, and returns the path of the first."""
        if not self.entries:
            raise InputError("the workload has nothing to tune; print it to see what is left to PyTorch, and why")
        path = Path(folder, "workload.yaml")
        if path.exists() and not path.read_bytes().startswith(_HEADING.encode()):
            raise InputError(f"{path} is from no earlier capture, and would be overwritten; name a new folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = ["workload:"]
        seen: Counter[str] = Counter()
        for entry, calls in self.entries.items():
            member = entry.member
            path.with_name(f"{member.name}.op").write_text(member.text, encoding="utf-8")
            seen[member.label] += 1
            name = member.label if seen[member.label] == 1 else f"{member.label}_{seen[member.label]}"
            # JSON is YAML too.
            keys = {"name": name, "operator": f"{member.name}.op", "shape": dict(entry.shape), "calls": calls}
            lines.append(f"  - {json.dumps(keys | ({'timing': 'graph'} if entry.decodes else {}))}")
        path.write_text(_HEADING + "\n".join(lines) + "\n", encoding="utf-8")
        return path
