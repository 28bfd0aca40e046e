"""Reads from a corpus how each finished run's best variant did against PyTorch."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from .errors import InputError
from .member import Entry, Member

SOURCE = "measured"
_APPLICATION_ID = 0x57534D54
_FORMAT = 2
_RESULTS = """
    SELECT shape, best, front FROM results JOIN settings ON setting = key
    WHERE operator = ? AND device = ? AND source = ? ORDER BY stored_at, results.rowid"""


class Speedup(NamedTuple):
    least: float  # the low end of its confidence interval
    pytorch_us: float


def _speedup(best: str, front: str) -> Speedup | None:
    for point in json.loads(front):
        if point["id"] == best and point["baseline"] and point["baseline"]["kind"] == "library":
            return Speedup(point["speedup"]["low"], point["baseline"]["time_us"])
    return None


def read_speedups(corpus: Path, card: str, members: Iterable[Member]) -> dict[Entry, Speedup | None]:
    """For each shape at which a member was tuned, its latest speed-up.

    That is None if no variant was verified, or PyTorch was not timed.
    """
    speedups: dict[Entry, Speedup | None] = {}
    if not corpus.exists() or corpus.stat().st_size == 0:
        return speedups
    try:
        with closing(sqlite3.connect(f"{corpus.absolute().as_uri()}?mode=ro", uri=True)) as database:
            kind, version = (
                database.execute(f"PRAGMA {key}").fetchone()[0] for key in ("application_id", "user_version")
            )
            if kind != _APPLICATION_ID or version > _FORMAT:
                raise InputError(f"{corpus} is not a corpus that this version of warpsmith can read")
            # An older corpus has no generated members, and `tune` migrates it.
            for member in members if version == _FORMAT else ():
                for shape, best, front in database.execute(_RESULTS, (member.name, card, SOURCE)):
                    speedups[Entry(member, tuple(json.loads(shape).items()))] = _speedup(best, front)
    except sqlite3.Error as error:
        raise InputError(f"cannot read the corpus {corpus}: {error}") from error
    return speedups
