"""An export's Python package, on CPU tensors and a driver that only writes down what it is asked.

WARPSMITH_TEST_PYTHON names a Python that has PyTorch; the default is the one that runs these tests.
"""

import json
import os
import subprocess
import sys

from support import ROOT, STAND_IN, Case

PYTHON = os.environ.get("WARPSMITH_TEST_PYTHON", sys.executable)
OPERATORS = {
    "halves": (
        "in f32 x[M, N]; out f32 y[M > 4 ? cdiv(M, 2) : M, N]; reference y[m, n] { return 3 * x(m, n); }",
        "scratch f32 room[M] zeroed; estimate M / SMS; grid M > 4 ? cdiv(M, 2) : M; block N;"
        "cuda { y(blockIdx.x, threadIdx.x) = 3 * x(blockIdx.x, threadIdx.x); }",
    ),
    "bump": (
        "inout f32 y[M, N]; in f32 x[M, N]; reference y[m, n] { return y(m, n) + x(m, n); }",
        "grid M; block N; cuda { y(blockIdx.x, threadIdx.x) += x(blockIdx.x, threadIdx.x); }",
    ),
    "add": (
        "in f32 x[M, N], r[M, N], lambda[N]; out f32 y[M, N];"
        "reference y[m, n] { return x(m, n) + lambda(n) * r(m, n); }",
        "grid M; block N; cuda { const int m = blockIdx.x, n = threadIdx.x; y(m, n) = x(m, n) + lambda(n) * r(m, n); }",
    ),
    "crossed": (
        "in f32 t1[M, N], t0[N]; out f32 y[M, N]; reference y[m, n] { return t1(m, n) + t0(n); }",
        "grid M; block N; cuda { y(blockIdx.x, threadIdx.x) = t1(blockIdx.x, threadIdx.x) + t0(threadIdx.x); }",
    ),
    "pinned": (
        "in f32 x[M, N]; out f32 y[M, N]; reference y[m, n] { return 3 * x(m, n); }",
        "grid min(M, SMS); block N;"
        "cuda { for (int m = blockIdx.x; m < M; m += gridDim.x) y(m, threadIdx.x) = 3 * x(m, threadIdx.x); }",
    ),
}


class Package(Case):
    def test_the_package(self):
        if subprocess.run([PYTHON, "-c", "import torch"], capture_output=True).returncode != 0:
            self.assertNotIn("WARPSMITH_TEST_PYTHON", os.environ)
            self.skipTest(f"{PYTHON} has no PyTorch")
        self.record([8], 1)
        label = json.loads((self.folder / "recordings/m8.json").read_text())
        for name, (declarations, kernel) in OPERATORS.items():
            self.write(f"{name}.op", f"op {name} {{ dims M = 8 varies, N = 32; tolerance 1e-5; {declarations} }}")
            self.write(f"{name}.kern", f"kernel only : {name} {{ tile A in {{1}}; {kernel} }}")
            self.write(f"recordings/{name}.csv", "A,status,time_ms\n1,ok,1")
            self.write(f"recordings/{name}.json", label | {"operator_name": name})
            self.call("tune", f"{name}.kern", "--replay", "recordings")
        self.call("export", "-o", "out")

        environment = os.environ | {"PYTHONPATH": str(self.folder / "out"), "STAND_IN": str(STAND_IN)}
        done = subprocess.run(
            [PYTHON, "-B", ROOT / "tests/cli/package_user.py"], env=environment, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("Ran 15 tests", done.stderr)
