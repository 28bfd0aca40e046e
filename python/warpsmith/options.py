"""The options of the back end, checked before anything is compiled."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch._inductor

from .errors import InputError

_OWN = ("budget", "corpus", "device")
_DEFAULT_BUDGET = "60s"
_BUDGET = re.compile(r"\d+|(\d+(\.\d*)? *(ms|s|secs?|seconds?|m|mins?|minutes?|h|hr|hours?|d|days?) *)+", re.IGNORECASE)


@dataclass(frozen=True)
class Options:
    budget: str | None  # None tunes nothing
    corpus: Path
    emulated: bool
    gpu: int | None  # the one to tune on, if not the tensors' own
    inductor: dict[str, Any]


def _budget(given: Mapping[str, Any]) -> str | None:
    origin = "the option 'budget'" if "budget" in given else "WARPSMITH_BUDGET"
    budget = str(given.get("budget", os.environ.get("WARPSMITH_BUDGET") or _DEFAULT_BUDGET)).strip()
    if not _BUDGET.fullmatch(budget):
        raise InputError(f"{origin} is {budget!r}; give a duration such as '90s', a count of variants, or 0")
    return budget if re.search("[1-9]", budget) else None


def read_options(given: Mapping[str, Any], mode: str | None) -> Options:
    inductor = {name: value for name, value in given.items() if name not in _OWN}
    if inductor and (unknown := set(inductor) - set(torch._inductor.list_options())):
        names = ", ".join(sorted(map(repr, unknown)))
        raise InputError(f"unknown option {names}; warpsmith takes {', '.join(_OWN)}, and Inductor's options")
    corpus = given.get("corpus", os.environ.get("WARPSMITH_CORPUS") or "warpsmith.db")
    if not isinstance(corpus, str | os.PathLike) or Path(corpus).is_dir() or not Path(corpus).parent.is_dir():
        raise InputError(f"the corpus is {corpus!r}; give the path of a file, in a folder that exists")
    device = given.get("device")
    if device not in (None, "cpu") and not re.fullmatch("[0-9]+", str(device)):
        raise InputError(f"the option 'device' is {device!r}; give a GPU's number, or 'cpu' for the emulator")
    gpu = None if device in (None, "cpu") else int(device)
    inductor = torch._inductor.list_mode_options(mode or "default") | inductor
    return Options(_budget(given), Path(corpus).absolute(), device == "cpu", gpu, inductor)
