"""The models that bench/models.py runs, and their results in float32."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import transformers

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
    "qwen7b-prefill": Model("qwen2", 4, sizes(3584, 18944, 28, num_key_value_heads=4), (3, 700)),
    "phi3-prefill": Model("phi3", 4, {}, (2, 1500)),
    "gpt2": Model("gpt2", 12, {}, (8, 1024)),
    "pythia-prefill": Model("gpt_neox", 4, sizes(2048, 8192, 16), (4, 1024)),
    "deberta-base": Model("deberta-v2", 6, sizes(768, 3072, 12), (16, 384)),
}


def unmasked(layer: Any, *tensors: Any, scaling: float | None = None, **_: Any) -> tuple[Any, None]:
    causal = getattr(layer, "is_causal", False) and tensors[0].shape[2] > 1
    settings = {"is_causal": causal, "scale": scaling, "enable_gqa": True}
    return torch.nn.functional.scaled_dot_product_attention(*tensors[:3], **settings).transpose(1, 2), None


def build(case: Model, layers: int | None) -> tuple[Any, Any]:
    """The model as it is, and the same weights with no attention mask."""
    config = transformers.AutoConfig.for_model(
        case.kind, num_hidden_layers=layers or case.layers, use_cache=bool(case.cached), **case.settings
    )
    family = transformers.AutoModelForCausalLM if case.cached else transformers.AutoModel
    with torch.device("cuda"):
        model = family.from_config(config, dtype=torch.bfloat16).eval()
    transformers.AttentionInterface.register("unmasked", unmasked)
    maskless = copy.deepcopy(model, {id(weights): weights for weights in model.parameters()})
    maskless.config._attn_implementation = "unmasked"
    return model, maskless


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
