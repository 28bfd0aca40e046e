"""Models from transformers, with random bf16 weights, through the back end and through Inductor. Needs a GPU.

The back end gets the model as it is, and an empty corpus. Inductor gets it with no attention mask, which is how it
runs fastest. Each is timed as a CUDA graph that is replayed back to back, so the card is at its power limit.
"""

from __future__ import annotations

import argparse
import copy
import logging
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import transformers
from common import ROOT, WARPSMITH, from_nothing, table

ROUNDS, ROUND_SECONDS = 4, 0.25


class Model(NamedTuple):
    kind: str
    layers: int
    settings: dict[str, int]
    batch: tuple[int, ...]  # of tokens, or of images


def sizes(width: int, inner: int, heads: int, **more: int) -> dict[str, int]:
    return {"hidden_size": width, "intermediate_size": inner, "num_attention_heads": heads, **more}


MODELS = {
    "llama8b-prefill": Model("llama", 8, sizes(4096, 14336, 32, num_key_value_heads=8), (1, 4096)),
    "bert-large": Model("bert", 24, sizes(1024, 4096, 16), (32, 512)),
    "vit-base": Model("vit", 12, {}, (128, 3, 224, 224)),
}


def unmasked(layer: Any, *tensors: Any, scaling: float | None = None, **_: Any) -> tuple[Any, None]:
    settings = {"is_causal": getattr(layer, "is_causal", False), "scale": scaling, "enable_gqa": True}
    return torch.nn.functional.scaled_dot_product_attention(*tensors[:3], **settings).transpose(1, 2), None


def as_graph(call: Callable[[], Any]) -> Any:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()
    return graph


def sustained_us(graph: Any) -> float:
    start, replays = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < ROUND_SECONDS:
        graph.replay()
        torch.cuda.synchronize()
        replays += 1
    return 1e6 * elapsed / replays


def measure(name: str, layers: int | None, budget: str) -> list[list[str]]:
    case = MODELS[name]
    config = transformers.AutoConfig.for_model(
        case.kind, num_hidden_layers=layers or case.layers, use_cache=False, **case.settings
    )
    with torch.device("cuda"):
        model = transformers.AutoModel.from_config(config, dtype=torch.bfloat16).eval()
        batch = torch.randn(case.batch).bfloat16() if case.kind == "vit" else torch.randint(1000, case.batch)
    exact = copy.deepcopy(model).float()(batch.float() if case.kind == "vit" else batch).last_hidden_state
    maskless = copy.deepcopy(model)
    maskless.config._attn_implementation = "unmasked"
    forms = {
        "eager": model,
        "torch.compile": torch.compile(maskless, dynamic=False),
        "warpsmith": torch.compile(model, dynamic=False, backend="warpsmith", options={"budget": budget}),
    }
    rows, graphs = {}, {}
    for label, form in forms.items():
        start = time.perf_counter()
        error = float((form(batch).last_hidden_state.float() - exact).norm() / exact.norm())
        rows[label] = [f"{time.perf_counter() - start:.0f}", f"{error:.4f}"]
        print(f"{name}: {label} is ready, with an error of {error:.4f}", file=sys.stderr, flush=True)
        graphs[label] = as_graph(lambda form=form: form(batch))  # type: ignore[misc]
    rounds = [{label: sustained_us(graph) for label, graph in graphs.items()} for _ in range(ROUNDS)]
    times = {label: statistics.median(each[label] for each in rounds[1:]) for label in graphs}
    return [[name, label, f"{us:.0f}", f"{us / times['warpsmith']:.3f}", *rows[label]] for label, us in times.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", choices=MODELS)
    parser.add_argument("--budget", default="120s", help="of tuning, for each model")
    parser.add_argument("--layers", type=int, help="in place of each model's own number")
    options = parser.parse_args()
    sys.path.insert(0, str(ROOT / "python"))
    os.environ["WARPSMITH"] = str(WARPSMITH)
    import warpsmith.backend

    warpsmith.backend.log.setLevel(logging.INFO)
    warpsmith.backend.log.addHandler(logging.StreamHandler())
    transformers.AttentionInterface.register("unmasked", unmasked)
    torch.manual_seed(0)
    with from_nothing(), torch.no_grad():
        rows = [row for name in options.models for row in measure(name, options.layers, options.budget)]
    print(torch.cuda.get_device_name())
    table(["model", "run by", "us", "over warpsmith's", "first call, s", "error"], rows)


if __name__ == "__main__":
    main()
