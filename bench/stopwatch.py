"""The timing of examples/llama, for benchmarks that call kernels from PyTorch."""

import runpy

from common import ROOT

interleaved_us = runpy.run_path(str(ROOT / "examples/llama/block.py"))["interleaved_us"]
