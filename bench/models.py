"""Models from transformers, with random bf16 weights, through the back end and through Inductor. Needs a GPU.

The back end gets the model as it is, and an empty corpus. Inductor gets it with no attention mask, which is how it
runs fastest, and for decoding with max-autotune as well, which takes minutes to compile. Each is timed as a CUDA graph
that is replayed back to back, so the card is at its power limit.
"""

from __future__ import annotations

import argparse
import copy
import functools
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

ROUNDS, ROUND_SECONDS, REPLAYS = 4, 0.25, 8
FREE_PLACES = 8  # in the cache, when a decoding step is timed
DRIFT_STEPS = 64
Step = Callable[[Any], Any]


class Model(NamedTuple):
    kind: str
    layers: int
    settings: dict[str, int]
    batch: tuple[int, ...]  # of tokens, or of images
    cached: int = 0  # the length of the cache to decode from


def sizes(width: int, inner: int, heads: int, **more: int) -> dict[str, int]:
    return {"hidden_size": width, "intermediate_size": inner, "num_attention_heads": heads, **more}


LLAMA_1B = sizes(2048, 8192, 32, num_key_value_heads=8, vocab_size=128256)
LLAMA_8B = sizes(4096, 14336, 32, num_key_value_heads=8, vocab_size=128256)
MODELS = {
    "llama8b-prefill": Model("llama", 8, LLAMA_8B, (1, 4096)),
    "bert-large": Model("bert", 24, sizes(1024, 4096, 16), (32, 512)),
    "vit-base": Model("vit", 12, {}, (128, 3, 224, 224)),
    "llama1b-decode": Model("llama", 16, LLAMA_1B, (1, 1), 1024),
    "llama8b-decode": Model("llama", 8, LLAMA_8B, (1, 1), 1024),
    "llama8b-decode16": Model("llama", 8, LLAMA_8B, (16, 1), 2048),
}


def unmasked(layer: Any, *tensors: Any, scaling: float | None = None, **_: Any) -> tuple[Any, None]:
    causal = getattr(layer, "is_causal", False) and tensors[0].shape[2] > 1
    settings = {"is_causal": causal, "scale": scaling, "enable_gqa": True}
    return torch.nn.functional.scaled_dot_product_attention(*tensors[:3], **settings).transpose(1, 2), None


def as_graph(call: Callable[[], Any]) -> Any:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()
    return graph


def sustained_us(graph: Any) -> float:
    start, replays = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < ROUND_SECONDS:
        for _ in range(REPLAYS):
            graph.replay()
        torch.cuda.synchronize()
        replays += REPLAYS
    return 1e6 * elapsed / replays


def forward_pass(case: Model, model: Any) -> tuple[Step, Any]:
    """What is timed, as a function of the model, and its result in float32."""
    with torch.device(model.device):
        batch = torch.randn(case.batch).bfloat16() if case.kind == "vit" else torch.randint(1000, case.batch)
    exact = copy.deepcopy(model).float()(batch.float() if case.kind == "vit" else batch).last_hidden_state
    return lambda form: form(batch).last_hidden_state, exact


def decoding_step(case: Model, model: Any) -> tuple[Step, Any]:
    """The same for one token. Each call first rewinds the cache, so all write the same place."""
    known = case.cached - FREE_PLACES
    with torch.device(model.device):
        prompt, token = torch.randint(1000, (case.batch[0], known)), torch.randint(1000, case.batch)
        position = torch.full(case.batch, known)

    def after_prompt(reader: Any) -> Step:
        cache = transformers.StaticCache(reader.config, max_cache_len=case.cached)
        reader(prompt, past_key_values=cache, logits_to_keep=1)
        counters = [layer.cumulative_length for layer in cache.layers]
        starts = [counter.clone() for counter in counters]

        def step(form: Any) -> Any:
            torch._foreach_copy_(counters, starts)
            return form(token, position_ids=position, past_key_values=cache).logits

        return step

    wide = copy.deepcopy(model).float()
    return after_prompt(model), after_prompt(wide)(wide)


def drift(case: Model, model: Any, fast: Any) -> list[list[str]]:
    """How far the logits of many steps on the same tokens, and then the cache, lie from a float32 run's."""
    known = case.cached - DRIFT_STEPS
    tokens = torch.randint(1000, (case.batch[0], case.cached), device=model.device)

    def decode(reader: Any, form: Any) -> list[Any]:
        cache = transformers.StaticCache(reader.config, max_cache_len=case.cached)
        reader(tokens[:, :known], past_key_values=cache, logits_to_keep=1)
        logits = []
        for at in range(known, case.cached):
            token = tokens[:, at : at + 1].clone(memory_format=torch.contiguous_format)
            logits.append(form(token, position_ids=torch.full_like(token, at), past_key_values=cache).logits)
        entries = [each[:, :, known:] for layer in cache.layers for each in (layer.keys, layer.values)]
        return [torch.stack(logits).float(), torch.stack(entries).float()]

    wide = copy.deepcopy(model).float()
    exact = decode(wide, wide)
    return [
        [label, *(f"{(a - b).norm() / b.norm():.4f}" for a, b in zip(decode(model, form), exact, strict=True))]
        for label, form in (("eager", model), ("warpsmith", fast))
    ]


def measure(name: str, layers: int | None, budget: str) -> list[list[str]]:
    case = MODELS[name]
    # Dynamo would give up on a model's code after compiling it eight times.
    torch.compiler.reset()
    config = transformers.AutoConfig.for_model(
        case.kind, num_hidden_layers=layers or case.layers, use_cache=bool(case.cached), **case.settings
    )
    family = transformers.AutoModelForCausalLM if case.cached else transformers.AutoModel
    with torch.device("cuda"):
        model = family.from_config(config, dtype=torch.bfloat16).eval()
    step, exact = (decoding_step if case.cached else forward_pass)(case, model)
    maskless = copy.deepcopy(model)
    maskless.config._attn_implementation = "unmasked"
    forms = {
        "eager": model,
        "torch.compile": torch.compile(maskless, dynamic=False),
        "warpsmith": torch.compile(model, dynamic=False, backend="warpsmith", options={"budget": budget}),
    }
    if case.cached:
        forms["max-autotune"] = torch.compile(maskless, dynamic=False, mode="max-autotune-no-cudagraphs")
    rows, graphs = {}, {}
    for label, form in forms.items():
        start = time.perf_counter()
        error = float((step(form).float() - exact).norm() / exact.norm())
        rows[label] = [f"{time.perf_counter() - start:.0f}", f"{error:.4f}"]
        print(f"{name}: {label} is ready, with an error of {error:.4f}", file=sys.stderr, flush=True)
        graphs[label] = as_graph(functools.partial(step, form))
    rounds = [{label: sustained_us(graph) for label, graph in graphs.items()} for _ in range(ROUNDS)]
    times = {label: statistics.median(each[label] for each in rounds[1:]) for label in graphs}
    if case.cached:
        table([f"{name}, {DRIFT_STEPS} steps", "logits", "cache"], drift(case, model, forms["warpsmith"]))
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
