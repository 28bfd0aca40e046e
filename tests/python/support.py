"""What the tests of the Python package share. They need no PyTorch until they import `compiling`."""

import importlib.util
import os
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.setdefault("WARPSMITH", str(ROOT / "build/bin/warpsmith")))
os.environ["CUDA_VISIBLE_DEVICES"] = ""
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
