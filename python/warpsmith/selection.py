"""Tunes what the corpus lacks, and chooses the matches whose kernels were measured to beat PyTorch."""

from __future__ import annotations

import contextlib
import logging
import math
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from . import program
from .corpus import read_speedups
from .errors import RejectedError
from .exports import load_export
from .graph.match import Match
from .kernels import Dims, Routine, Tensors, by_pytorch
from .member import FEW_ROWS, Entry
from .options import Options
from .survey import Survey
from .workload import Workload

log = logging.getLogger("warpsmith")

# An entry's final timing takes seconds, which one with less than this share of a graph's work cannot repay.
_LEAST_SHARE = 0.005


class NoGainError(Exception):
    """Says why a whole graph is left to Inductor."""


@dataclass
class Selection:
    routines: dict[Match, Routine] = field(default_factory=dict)
    # The shapes at which each kernel was measured, with its speed-up where it won, and otherwise 0.
    measured: dict[Match, dict[Entry, float]] = field(default_factory=dict)
    pytorch_us: dict[Entry, float] = field(default_factory=dict)
    # Roughly, each kernel's part in the graph's time.
    work: dict[Match, float] = field(default_factory=dict)


def _bearing_on(match: Match, own: Entry, won: dict[Entry, float]) -> dict[Entry, float]:
    """The result at the match's own shape, and for a dynamic match those at every other shape that it may take."""
    if not match.dynamic:
        return {own: won[own]} if own in won else {}
    fixed = {(dim, size) for dim, size in own.shape if dim not in match.varying}
    return {entry: won[entry] for entry in won if entry.member == match.member and fixed.issubset(entry.shape)}


def least_speedup(match: Match, dims: Dims, selection: Selection) -> float:
    """What is sure to be left of the speed-up at the nearest measured shape, whose variant the launcher picks.

    Above that shape nothing is sure, because one more row can cost a whole round of tiles. Below it the kernel takes no
    longer. PyTorch may have kernels that fit those sizes better, so it is granted its best rate up to that shape.
    """

    def distance(entry: Entry) -> float:
        return math.prod(max(size / dims[dim], dims[dim] / size) for dim, size in entry.shape)

    def share(dim: str, size: int) -> float:
        # A product of few rows takes the time of reading its weights.
        least = FEW_ROWS if dim == "M" and match.member.family.startswith("gemm") else 1
        return max(dims[dim], least) / max(size, least)

    measured, pytorch_us = selection.measured[match], selection.pytorch_us
    nearest = min(measured, key=distance)
    limits = dict(nearest.shape)
    if not measured[nearest] or any(dims[dim] > size for dim, size in nearest.shape):
        return 0
    if distance(nearest) == 1:
        return measured[nearest]
    least_us = min(
        pytorch_us[entry] * math.prod(share(dim, size) for dim, size in entry.shape)
        for entry in measured
        if entry in pytorch_us and all(size <= limits[dim] for dim, size in entry.shape)
    )
    return measured[nearest] * least_us / pytorch_us[nearest]


def card_of(device: Any) -> str:
    if device.type != "cuda":
        raise NoGainError(f"its tensors are on the device {device.type!r}, not on a GPU")
    name: str = torch.cuda.get_device_name(device)
    if torch.version.hip or torch.cuda.get_device_capability(device) < (8, 0):
        raise NoGainError(f"the kernels need an NVIDIA GPU of sm_80 or later, which the {name} is not")
    return name


def _tune(entries: Counter[Entry], options: Options, device: Any) -> None:
    print(f"warpsmith: tuning {len(entries)} operators for {options.budget}, into {options.corpus}", file=sys.stderr)
    # The program needs memory of its own on the GPU.
    torch.cuda.empty_cache()
    with tempfile.TemporaryDirectory(prefix="warpsmith-") as folder, contextlib.suppress(RejectedError):
        gpu = device.index if options.gpu is None else options.gpu
        program.tune(
            Workload(entries).save(folder), budget=options.budget, corpus=options.corpus, device=gpu, progress=True
        )


def _with_fallback(match: Match, measured: dict[Entry, float], routine: Routine) -> Routine:
    """A variant need not cover sizes that it was not tuned at. The launcher then refuses before it launches."""
    tuned, fallback = [dict(entry.shape) for entry in measured if measured[entry]], by_pytorch(match.member)

    def guarded(tensors: Tensors, dims: Dims) -> Sequence[Any]:
        try:
            return routine(tensors, dims)
        except RuntimeError:
            if dims | match.tuned_at in tuned:
                raise
            return fallback(tensors, dims)

    return guarded


def select(survey: Survey, matches: Sequence[Match], device: Any, options: Options) -> Selection:
    card = card_of(device)
    calls, work = Counter(map(survey.entry, matches)), survey.work()
    members = {match.member for match in matches}
    speedups = read_speedups(options.corpus, card, members)
    dominant = [entry for entry, own in work.most_common() if entry in calls and own >= _LEAST_SHARE * work.total()]
    lacking = Counter({entry: calls[entry] for entry in dominant if entry not in speedups})
    if lacking and options.budget:
        _tune(lacking, options, device)
        speedups = read_speedups(options.corpus, card, members)
    won = {entry: speedup.least if speedup and speedup.least > 1 else 0 for entry, speedup in speedups.items()}
    for entry in calls:
        if speedup := speedups.get(entry):
            log.info("%s: at least %.3f times PyTorch's speed", entry, speedup.least)
        else:
            log.info("%s: %s", entry, "no verified variant was timed against PyTorch" if entry in won else "not tuned")

    measured = {match: _bearing_on(match, survey.entry(match), won) for match in matches}
    chosen = [match for match in matches if any(measured[match].values())]
    # Against a norm that Inductor would fuse with the work before it, nothing was measured.
    replaced = {node for match in chosen for node in match.replaces}
    chosen = [match for match in chosen if match.fuses_with is None or match.fuses_with in replaced]
    selection = Selection(pytorch_us={entry: speedup.pytorch_us for entry, speedup in speedups.items() if speedup})
    for match in chosen:
        selection.measured[match] = measured[match]
        selection.work[match] = work[survey.entry(match)] / calls[survey.entry(match)]
    winners = [entry for entry in won if won[entry] and any(entry in each for each in selection.measured.values())]
    exported = load_export(winners, options.corpus) if winners else {}

    routines: dict[Entry, Routine] = {}
    for match in matches:
        entry = survey.entry(match)
        if match in selection.measured:
            guarded = _with_fallback(match, measured[match], exported[match.member])
            selection.routines[match] = routines.setdefault(entry, guarded)
        elif match.spares_mask and speedups.get(entry) is not None:
            selection.routines[match] = routines.setdefault(entry, by_pytorch(match.member))
    if not selection.routines:
        if all(entry not in won for entry in calls):
            raise NoGainError(f"{options.corpus} has no results for its operators on the {card}")
        raise NoGainError(f"no kernel was measured to be faster than PyTorch's on the {card}")
    return selection
