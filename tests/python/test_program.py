"""Finding the program and calling it, which needs no PyTorch."""

import os
import subprocess
import sys
from unittest import mock

import warpsmith
from support import PROGRAM, ROOT, Case
from warpsmith import program


class Finding(Case):
    def python(self, *arguments, **variables):
        environment = os.environ | {"PYTHONPATH": str(ROOT / "python")} | variables
        return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)

    def test_the_module_becomes_the_program(self):
        done = self.python("-m", "warpsmith", "tune", "no such.yaml")
        self.assertEqual(done.returncode, 2)
        self.assertIn("no such.yaml", done.stderr)
        done = self.python("-m", "warpsmith", WARPSMITH=str(self.folder))
        self.assertEqual(done.returncode, 3)
        self.assertIn("which is not a program", done.stderr)

    def test_pytorch_is_not_imported(self):
        self.assertEqual(self.python("-c", "import sys, warpsmith; print('torch' in sys.modules)").stdout, "False\n")

    def test_the_path_is_searched_for_the_program_and_not_for_a_script(self):
        script = self.folder / "warpsmith"
        script.write_text("#!/bin/sh\n")
        script.chmod(0o755)
        with mock.patch.dict(os.environ, WARPSMITH="", PATH=f"{self.folder}:{PROGRAM.parent}"):
            self.assertEqual(program.find_program(), PROGRAM.absolute())
        with mock.patch.dict(os.environ, WARPSMITH="", PATH=str(self.folder)):
            self.assertRaisesRegex(warpsmith.MachineError, "set WARPSMITH", program.find_program)


class Tuning(Case):
    def tune(self, job=ROOT / "configs/quickstart.yaml", **options):
        return warpsmith.tune(job, corpus=self.folder / "corpus.db", **options)

    def test_the_result_is_the_document(self):
        self.record("rmsnorm", {"M": 4, "N": 64}, ours_us=5, pytorch_us=10)
        job = self.folder / "job.yaml"
        job.write_text("{operator: rmsnorm, shape: {M: 4, N: 64}}")
        document = self.tune(job, budget=1, replay=self.folder / "recordings")
        self.assertEqual((document["format"], document["source"]), (1, "replayed"))
        self.assertAlmostEqual(document["results"][0]["speedup"]["value"], 2)

        job.write_text("{operator: rmsnorm, shape: {M: 4, N: 64}, max_error: 1e-9}")
        with self.assertRaisesRegex(warpsmith.RejectedError, "rmsnorm has no result") as caught:
            self.tune(job, budget=1, replay=self.folder / "recordings")
        self.assertIsNone(caught.exception.document["results"][0]["best"])

    def test_errors_say_whose_fault_they_are(self):
        self.assertRaisesRegex(warpsmith.InputError, "'soon' is not a duration", self.tune, budget="soon")
        self.assertRaisesRegex(warpsmith.InputError, "--help", self.tune, "--help")
        self.assertRaisesRegex(warpsmith.MachineError, "GPU", self.tune)
