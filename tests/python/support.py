"""What the tests of the Python package share. They need no PyTorch until they import `compiling`."""

import importlib.util
import json
import os
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.setdefault("WARPSMITH", str(ROOT / "build/bin/warpsmith")))
os.environ["CUDA_VISIBLE_DEVICES"] = ""
CARD = "a made-up card"
NORM_GENES = {"THREADS": 256, "ROWS": 1, "V": 8, "HOLD": 1}
sys.path.insert(0, str(ROOT / "python"))


def need(name):
    """Imports a package, or skips the tests of the file that asks for it."""
    if importlib.util.find_spec(name) is None:
        raise unittest.SkipTest(f"{sys.executable} has no {name}")
    return importlib.import_module(name)


class Case(unittest.TestCase):
    """Each test has a folder of its own, whose name a shell, a URL or YAML would trip over."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="it's #1? $(touch pwned) ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def enter(self, context):
        value = context.__enter__()
        self.addCleanup(context.__exit__, None, None, None)
        return value

    def record(self, operator, shape, ours_us, pytorch_us, genes=NORM_GENES):
        """Makes up the times of one variant and of PyTorch, for `tune --replay`."""
        path = self.folder / "recordings" / f"{operator}-{next(iter(shape.values()))}.csv"
        path.parent.mkdir(exist_ok=True)
        heading = f"{','.join(genes)},status,time_ms,counter:relative_l2_error"
        path.write_text(f"{heading}\n{','.join(map(str, genes.values()))},ok,{ours_us / 1000},0.002\n")
        baseline = {"name": "torch.compile", "kind": "library", "full_precision": True, "error": 0.002}
        label = {
            "format": 1,
            "device": CARD,
            "target": {"arch": 90, "sms": 114, "shared_limit": 232448},
            "compiler": "none",
            "operator_name": operator,
            "operator_hash": "",
            "shape": shape,
            "templates": {},
            "fixed": {},
            "baselines": [baseline | {"time_us": pytorch_us}],
            "noise": 0,
            "floor_us": 1,
            "bound": "memory",
            "roofline": {"bytes": 1000, "flops": 0, "bandwidth": 1e9, "peak_flops": 1e9},
        }
        path.with_suffix(".json").write_text(json.dumps(label))
