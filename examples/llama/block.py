"""One block of Llama 3 8B from exported kernels, checked against float32 and timed beside eager and torch.compile.

warpsmith tune configs/llama3-8b-block.yaml
warpsmith export configs/llama3-8b-block.yaml -o out
PYTHONPATH=out python3 examples/llama/block.py
"""

from __future__ import annotations

import importlib
import random
import statistics
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

TOKENS, WIDTH, HEADS, KV_HEADS, HEAD, HIDDEN = 4096, 4096, 32, 8, 128, 14336
SIZES = [HEADS * HEAD, KV_HEADS * HEAD, KV_HEADS * HEAD]
Weights = dict[str, Any]


def random_weights() -> Weights:
    shapes = {
        "qkv": (sum(SIZES), WIDTH),
        "out": (WIDTH, WIDTH),
        "gate_up": (2 * HIDDEN, WIDTH),
        "down": (WIDTH, HIDDEN),
    }
    weights = {name: (0.02 * torch.randn(shape)).bfloat16() for name, shape in shapes.items()}
    weights |= {name: (1 + 0.1 * torch.randn(WIDTH)).bfloat16() for name in ("norm1", "norm2")}
    angles = torch.outer(torch.arange(TOKENS), 500_000 ** (-torch.arange(0, HEAD, 2) / HEAD))
    return weights | {"cos": angles.cos(), "sin": angles.sin()}


def in_pytorch(x: Any, w: Weights) -> Any:
    def turned(values: Any) -> Any:
        a, b = values.chunk(2, -1)
        cos, sin = w["cos"].to(x.dtype), w["sin"].to(x.dtype)
        return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)

    projected = F.rms_norm(x, (WIDTH,), w["norm1"], 1e-5) @ w["qkv"].t()
    q, k, v = (part.view(1, TOKENS, -1, HEAD).transpose(1, 2) for part in projected.split(SIZES, -1))
    mixed = F.scaled_dot_product_attention(turned(q), turned(k), v, is_causal=True, enable_gqa=True)
    x = x + mixed.transpose(1, 2).reshape(TOKENS, WIDTH) @ w["out"].t()
    gate, up = (F.rms_norm(x, (WIDTH,), w["norm2"], 1e-5) @ w["gate_up"].t()).chunk(2, -1)
    return x + (F.silu(gate) * up) @ w["down"].t()


def with_kernels(x: Any, w: Weights, kernels: Any) -> Any:
    normed = kernels.rmsnorm(x, w["norm1"])
    for_q, for_k, for_v = w["qkv"].split(SIZES)
    q, k = (kernels.gemm_rope(normed, part, w["cos"], w["sin"], HEAD) for part in (for_q, for_k))
    v = kernels.gemm(normed, for_v)
    mixed = kernels.attention_causal(*(part.view(1, TOKENS, -1, HEAD) for part in (q, k, v)))
    x = kernels.gemm_residual(mixed.view(TOKENS, WIDTH), w["out"], x)
    hidden = kernels.gemm_swiglu(kernels.rmsnorm(x, w["norm2"]), w["gate_up"], HIDDEN)
    return kernels.gemm_residual(hidden, w["down"], x)


def interleaved_us(routines: dict[str, Callable[[], Any]], rounds: int = 31) -> dict[str, list[float]]:
    """Each sample starts from a cold cache, behind a held queue, so that no launch latency is in it."""
    evicted = torch.ones(64 << 20, device="cuda")
    samples: dict[str, list[float]] = {name: [] for name in routines}
    for _ in range(rounds):
        for name in random.sample(list(routines), len(routines)):
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            torch.cuda._sleep(10_000_000)
            evicted.sum()
            start.record()
            routines[name]()
            end.record()
            end.synchronize()
            samples[name].append(1000 * start.elapsed_time(end))
    return samples


def main() -> None:
    kernels = importlib.import_module("tuned")
    torch.set_default_device("cuda")
    torch.manual_seed(1)
    x, weights = torch.randn(TOKENS, WIDTH).bfloat16(), random_weights()
    exact = in_pytorch(x.float(), {name: values.float() for name, values in weights.items()})
    torch.set_default_device(None)
    compiled = torch.compile(in_pytorch)
    routines: dict[str, Callable[[], Any]] = {
        "warpsmith": lambda: with_kernels(x, weights, kernels),
        "eager": lambda: in_pytorch(x, weights),
        "torch.compile": lambda: compiled(x, weights),
    }
    errors = {name: float((routine().float() - exact).norm() / exact.norm()) for name, routine in routines.items()}
    samples = interleaved_us(routines)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    for name, times in samples.items():
        ratio = statistics.median(other / own for other, own in zip(times, samples["warpsmith"], strict=True))
        print(f"{name:14} {statistics.median(times):7.0f} us, {ratio:.3f} of warpsmith's; error {errors[name]:.3g}")
    if not errors["warpsmith"] <= errors["eager"]:
        raise SystemExit("the tuned block is less accurate than eager bf16")


if __name__ == "__main__":
    main()
