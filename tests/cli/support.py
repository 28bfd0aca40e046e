"""What the tests of the command line share. WARPSMITH names the program."""

import itertools
import json
import os
import sqlite3
import subprocess
import tempfile
import unittest
from contextlib import closing, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WARPSMITH = os.environ.get("WARPSMITH", str(ROOT / "build/bin/warpsmith"))
STAND_IN = Path(WARPSMITH).parents[1] / "tests/stand-in/libcuda.so.1"
os.environ["CUDA_VISIBLE_DEVICES"] = ""

OPERATOR = """op triple {
  dims M = 8 varies, N = 32;
  in f32 x[M, N];
  out f32 y[M, N];
  tolerance 1e-5;
  reference y[m, n] { return 3 * x(m, n); }
}
"""


def template(declarations="", statements=""):
    return (
        f"kernel plain : triple {{\n{declarations}\ngrid M; block N;\n"
        f"cuda {{ {statements} y(blockIdx.x, threadIdx.x) = 3 * x(blockIdx.x, threadIdx.x); }}\n}}\n"
    )


def children_of(pid):
    found = []
    for task in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found += map(int, task.read_text().split())
    return found


class Case(unittest.TestCase):
    """Each test runs in a folder of its own, whose name a shell would trip over."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="it's $(touch pwned) ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.corpus = self.folder / "warpsmith.db"

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = json.dumps(content, indent=1)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def start(self, *arguments, **options):
        command = [WARPSMITH, *map(str, arguments)]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, cwd=self.folder, stdout=pipe, stderr=pipe, text=True, **options)

    def call(self, *arguments, code=0, **options):
        """Checks the exit code, and returns the JSON document if one was asked for, else all that was printed."""
        with self.start(*arguments, **options) as process:
            output, errors = process.communicate()
        self.assertEqual(process.returncode, code, output + errors)
        return json.loads(output) if "--json" in arguments else output + errors

    def query(self, text):
        with closing(sqlite3.connect(self.corpus)) as database, database:
            return database.execute(text).fetchall()

    def record(self, rows, values=20, declarations="", statements=""):
        """A template, and made-up recordings of it at these values of M. A = 12 with B = 3 is the fastest."""
        self.write("triple.op", OPERATOR)
        listed = ", ".join(map(str, range(1, values + 1)))
        self.write(
            "plain.kern", template(f"tile A in {{{listed}}}; tile B in {{{listed}}}; {declarations}", statements)
        )
        for m in rows:
            table = ["A,B,status,time_ms"]
            for a, b in itertools.product(range(1, values + 1), repeat=2):
                table.append(f"{a},{b},ok,{m * (10 + abs(a - 12) + abs(b - 3)) / 1000}")
            self.write(f"recordings/m{m}.csv", "\n".join(table))
            label = {"format": 1, "device": "a <made-up> card", "compiler": "none", "operator_name": "triple"}
            label |= {"target": {"arch": 90, "sms": 132, "shared_limit": 232448}, "shape": {"M": m, "N": 32}}
            label |= {"operator_hash": "", "templates": {}, "fixed": {}, "baselines": [], "noise": 0}
            label |= {"floor_us": 5 * m, "bound": "memory"}
            label |= {"roofline": {"bytes": 256 * m, "flops": 0, "bandwidth": 5e7, "peak_flops": 1e9}}
            self.write(f"recordings/m{m}.json", label)
