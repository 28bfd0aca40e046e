"""The `torch.compile` back end: Inductor, with a pass that swaps in kernels first."""

from __future__ import annotations

import functools
import importlib.metadata
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import sympy
import torch
from torch._inductor.compile_fx import compile_fx
from torch._inductor.custom_graph_pass import CustomGraphPass

from .emulator import on_emulator
from .errors import InputError, InternalError, MachineError
from .families.attention_forms import misleads_inductor
from .families.norms import fix_epsilons
from .graph.counters import gather_counters
from .graph.markers import add_markers, remove_markers
from .graph.match import Match
from .graph.nodes import size_of, tensor
from .graph.rewrite import rewrite
from .kernels import Kernel, register
from .options import Options, read_options
from .program import find_program
from .selection import NoGainError, Selection, least_speedup, select
from .survey import Survey

log = logging.getLogger("warpsmith")


@functools.cache
def _say_once(why: str) -> None:
    log.warning("warpsmith leaves a graph to Inductor: %s", why)


def _select(survey: Survey, options: Options) -> Selection:
    if not survey.matches:
        reasons = dict.fromkeys(f"{what.split()[0]}: {why}" for what, why in survey.workload().refused)
        raise NoGainError("; ".join(reasons) or "it has no product, attention or norm")
    devices = {match: tensor(next(iter(match.replaces))).device for match in survey.matches}
    device = max(devices.values(), key=lambda each: each.type == "cuda")
    if not options.emulated:
        return select(survey, [match for match in devices if devices[match] == device], device, options)
    if device.type != "cpu":
        raise InputError(f"the option device='cpu' runs kernels on the emulator, but the tensors are on {device}")
    find_program()
    routines = {match.member: on_emulator(match.member) for match in devices}
    return Selection({match: routines[match.member] for match in devices})


def _swap(graph: Any, options: Options) -> Selection:
    survey = Survey(graph)
    selection = _select(survey, options)
    kernels = {
        match: register(Kernel(match.member, tuple(match.inputs), tuple(match.dims), routine))
        for match, routine in selection.routines.items()
    }
    rewrite(graph, kernels)
    gather_counters(graph)
    for entry, calls in Counter(map(survey.entry, kernels if options.emulated else selection.measured)).items():
        log.info("swapped in: %d x %s", calls, entry)
    return selection


class _Swap(CustomGraphPass):  # type: ignore[misc]
    """Inductor runs it on the traced graph, before its own passes and before it looks in its cache."""

    def __init__(self, options: Options | None) -> None:
        """Without options, it swaps nothing."""
        self.options = options
        self.selection = Selection()

    def uuid(self) -> str:
        return "warpsmith"

    def __call__(self, graph: Any) -> None:
        # The body of a loop or of a condition comes here too. Only the whole graph has its outputs described.
        if self.options is not None and "desc" in graph.output_node().meta:
            try:
                self.selection = _swap(graph, self.options)
            except (NoGainError, MachineError, InternalError) as error:
                _say_once(str(error))
        remove_markers(graph)
        if any(map(misleads_inductor, graph.nodes)):
            torch._inductor.config.pattern_matcher = False


def _needs_gradients(module: Any) -> bool:
    values = [node.meta.get("example_value") for node in module.graph.nodes if node.op != "placeholder"]
    return any(getattr(value, "grad_fn", None) is not None for value in torch.utils._pytree.tree_leaves(values))


def _by_size(module: Any, selection: Selection, ours: Any, inductors: Any) -> Callable[..., Any]:
    """Runs the kernels at the sizes where together they are sure to gain, and Inductor's code at all others."""
    examples = [node.meta.get("example_value") for node in module.graph.find_nodes(op="placeholder")]
    positions = {size_of(each): index for index, each in enumerate(examples) if isinstance(each, torch.SymInt)}
    firsts: dict[tuple[Any, ...], Match] = {}
    work: dict[Match, float] = defaultdict(float)
    for match, own in selection.work.items():
        work[firsts.setdefault((match.member, *match.dims.values()), match)] += own

    @functools.lru_cache(maxsize=4096)
    def choose(*sizes: int) -> Any:
        values = dict(zip(positions, sizes, strict=True))
        gain = 0.0
        for match, own in work.items():
            dims = {dim: int(sympy.sympify(size).subs(values)) for dim, size in match.dims.items()}
            if not (speedup := least_speedup(match, dims | match.tuned_at, selection)):
                return inductors
            gain += own * (speedup - 1)
        return ours if gain > 0 else inductors

    return lambda *arguments: choose(*(arguments[index] for index in positions.values()))(*arguments)


def compile_graph(
    module: Any, inputs: list[Any], *, options: Mapping[str, Any] | None = None, mode: str | None = None
) -> Any:
    """Compiles one graph from Dynamo. `options` has budget, corpus and device, and any of Inductor's."""
    settings = read_options(options or {}, mode)
    if _needs_gradients(module):
        _say_once("it needs gradients; for inference, call the model under torch.no_grad()")
        return compile_fx(module, inputs, config_patches=settings.inductor)

    # The pass may change this setting, which is restored because it is named here.
    patches = {"pattern_matcher": torch._inductor.config.pattern_matcher} | settings.inductor

    def compiled_with(swap: _Swap) -> Any:
        # A hit in this cache would skip the pass, and its key knows nothing of the corpus.
        with torch._functorch.config.patch(enable_autograd_cache=False):
            return compile_fx(module, inputs, config_patches=patches | {"joint_custom_pre_pass": swap})

    fix_epsilons(module)
    add_markers(module)
    compiled = compiled_with(swap := _Swap(settings))
    if not any(match.dynamic for match in swap.selection.measured):
        return compiled
    return _by_size(module, swap.selection, compiled, compiled_with(_Swap(None)))


# An installed package has an entry point, for which PyTorch registers the function itself.
if not importlib.metadata.entry_points(group="torch_dynamo_backends", name="warpsmith"):
    torch._dynamo.register_backend(compile_graph, name="warpsmith")
