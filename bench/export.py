"""An exported GEMM, called from C++ and from PyTorch, beside torch.matmul and its own tuned time. Needs a GPU.

Usage: bench/export.py [CORPUS.db]

The corpus comes from `warpsmith tune configs/gemm.yaml` on this card. Without one, a short run makes it.
"""

from __future__ import annotations

import importlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from common import ROOT, from_nothing, run, table
from stopwatch import interleaved_us

JOB = ROOT / "configs/gemm.yaml"
SIDE = 4096
MOST_DISTANCE = 3e-3
ROWS = [SIDE, 1, 17, 1000, 4097, 8192]


def distance(got: Any, wanted: Any) -> str:
    error = float((got.float() - wanted.float()).norm() / wanted.float().norm())
    if not error < MOST_DISTANCE:
        raise SystemExit(f"the result is off by {error}")
    return f"{error:.1g}"


def save(tensor: Any, path: Path) -> Path:
    raw = bytearray(2 * tensor.numel())
    torch.frombuffer(raw, dtype=torch.bfloat16).copy_(tensor.reshape(-1))
    path.write_bytes(raw)
    return path


def refuses(kernels: Any, x: Any, w: Any) -> bool:
    try:
        kernels.gemm(x, w)
    except (ValueError, RuntimeError):
        return True
    return False


def host_us(*routines: Callable[[], Any], batches: int = 101) -> list[float]:
    """The medians of interleaved batches that are too short to fill the driver's queue."""
    calls = 50

    def batch_us(routine: Callable[[], Any]) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            routine()
        return (time.perf_counter() - start) / calls * 1e6

    rounds = [[batch_us(routine) for routine in routines] for _ in range(batches)]
    return [statistics.median(samples) for samples in zip(*rounds, strict=True)]


def in_other_modes(kernels: Any, x: Any, w: Any) -> None:
    wanted = torch.matmul(x, w.t())
    print("under torch.compile:", distance(torch.compile(lambda a: kernels.gemm(a, w), fullgraph=True)(x), wanted))
    graph, captured = torch.cuda.CUDAGraph(), torch.zeros_like(x)
    with torch.cuda.graph(graph):
        y = kernels.gemm(captured, w)
    captured.copy_(x)
    graph.replay()
    print("in a CUDA graph:", distance(y, wanted))
    transposed = w.t()
    own_us, library_us = host_us(lambda: kernels.gemm(x, w), lambda: torch.mm(x, transposed))
    print(f"a call costs the host {own_us:.1f} us, and one of torch.mm {library_us:.1f}")
    misaligned = x.view(-1)[1 : SIDE + 1].view(1, SIDE)
    wrong = [(x.half(), w), (x[:, :64], w), (x, w[:64]), (x.cpu(), w.cpu()), (misaligned, w)]
    print("refused:", sum(refuses(kernels, *pair) for pair in wrong), "of", len(wrong), "wrong calls")


def main() -> None:
    with from_nothing() as folder:
        corpus = sys.argv[1] if len(sys.argv) > 1 else folder / "corpus.db"
        tuned_us = run("tune", JOB, "--budget", 1, "--corpus", corpus)["results"][0]["best"]["time_us"]
        run("export", JOB, "-o", folder / "export", "--corpus", corpus)
        configure = ["-S", f"{ROOT}/examples/export", "-B", f"{folder}/build", f"-DEXPORTED={folder}/export"]
        for step in (configure, ["--build", f"{folder}/build", "-j"]):
            subprocess.run(["cmake", *step], check=True, stdout=subprocess.DEVNULL)
        sys.path.append(str(folder / "export"))
        kernels = importlib.import_module("tuned")
        w = torch.randn(SIDE, SIDE, device="cuda").bfloat16()
        save(w, folder / "w")
        rows = []
        for m in ROWS:
            x = torch.randn(m, SIDE, device="cuda").bfloat16()
            wanted = torch.matmul(x, w.t())
            command = [folder / "build/call_gemm", m, SIDE, SIDE, save(x, folder / "x"), folder / "w", folder / "y"]
            cpp_us = float(subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout)
            y = torch.frombuffer(bytearray((folder / "y").read_bytes()), dtype=torch.bfloat16).view(m, SIDE).cuda()
            error = distance(kernels.gemm(x, w), wanted)
            torch_us = statistics.median(interleaved_us({"own": lambda x=x: kernels.gemm(x, w)}, 21)["own"])
            rows.append([m, distance(y, wanted), f"{cpp_us:.1f}", error, f"{torch_us:.1f}"])
        print(f"{torch.cuda.get_device_name()}; tuned at M={SIDE}: {tuned_us:.1f} us")
        table(["M", "C++, from torch.matmul", "us", "PyTorch, from torch.matmul", "us"], rows)
        in_other_modes(kernels, torch.randn(1000, SIDE, device="cuda").bfloat16(), w)


if __name__ == "__main__":
    main()
