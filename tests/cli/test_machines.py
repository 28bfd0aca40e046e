"""Other drivers, cards and compilers than this machine's, through a stand-in for the driver."""

import os
import re
import shutil
from pathlib import Path

from support import ROOT, STAND_IN, WARPSMITH, Case

BUILD = Path(WARPSMITH).parents[1]
GEMM = ROOT / "configs/gemm.yaml"


def machine(**settings):
    return os.environ | {"LD_LIBRARY_PATH": str(STAND_IN.parent)} | {key: str(v) for key, v in settings.items()}


class Machines(Case):
    def finding(self, part, env):
        return next(each for each in self.call("doctor", "--json", env=env)["findings"] if each["part"] == part)

    def assert_all_say(self, env, cause, cure):
        gpu = self.finding("GPU", env)
        self.assertFalse(gpu["ok"])
        for said in (gpu["detail"], *(self.call(name, GEMM, env=env, code=3) for name in ("check", "tune"))):
            self.assertRegex(said, cause)
            self.assertRegex(said, cure)
        self.assertFalse(self.corpus.exists())

    def test_a_driver_that_is_too_old(self):
        env = machine(STAND_IN_CUDA=11080)
        self.assert_all_say(env, "driver of X is too old: it is for CUDA 11.8", "Update it to R5(25|80) or later")
        self.assertIn("--device cpu", self.call("explain", ROOT / "examples/tutorial/naive.kern", env=env, code=3))
        self.call("check", ROOT / "examples/tutorial/naive.kern", "--compile-only", "--variants", 1, env=env)

    def test_a_card_that_the_toolkit_no_longer_knows(self):
        self.assert_all_say(machine(STAND_IN_ARCH=37), "X is sm_37, which NVRTC .* no longer", "an older toolkit")

    def test_a_card_that_the_toolkit_does_not_know_yet(self):
        self.assert_all_say(machine(STAND_IN_ARCH=250), "X is sm_250, which NVRTC .* not know yet", "a newer toolkit")

    def test_a_card_below_ampere(self):
        env = machine(STAND_IN_ARCH=75)
        self.assertRegex(self.finding("card", env)["detail"], "X is sm_75.* need sm_80 .* on a newer card")
        for name in ("check", "tune"):
            self.assertIn(
                "need sm_80 at least, and the card is sm_75; use a newer", self.call(name, GEMM, env=env, code=2)
            )

    def test_a_broken_host_compiler_is_named(self):
        broken = self.write("cxx", "#!/bin/sh\necho 'fatal error: cannot execute cc1plus' >&2; exit 1\n")
        broken.chmod(0o755)
        env = os.environ | {"WARPSMITH_CXX": str(broken)}
        said = self.call("check", ROOT / "examples/tutorial/naive.kern", env=env, code=3)
        self.assertRegex(said, "host's compiler, .*cxx, cannot compile .*cc1plus.* set WARPSMITH_CXX")

    def test_cuda_home_wins_over_the_builds_toolkit_whatever_its_version(self):
        (self.folder / "lib64").mkdir()
        for major in (12, 13):
            own = shutil.copy(STAND_IN, self.folder / f"lib64/libcublasLt.so.{major}")
            found = self.finding("cuBLASLt", os.environ | {"CUDA_HOME": str(self.folder)})
            self.assertEqual(found["detail"], str(self.folder / "lib64"))
            own.unlink()

    def test_no_function_is_asked_for_that_a_driver_for_cuda_12_0_lacks(self):
        headers = re.search(r"^CUDA_INCLUDE_DIR:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]
        types = re.findall(r"\*PFN_(cu\w+?)_v(\d+)\)", Path(headers, "cudaTypedefs.h").read_text())
        renamed = set(re.findall(r"#define (cu\w+) .*_v2\b", Path(headers, "cuda.h").read_text()))
        engine = "".join(path.read_text() for path in (ROOT / "engine").rglob("*.[ch]pp"))
        launcher = "".join(path.read_text() for path in (ROOT / "runtime").rglob("*.[ch]pp"))
        asked = {(name, "_v2" * (name in renamed)) for name in re.findall(r"CUDA_[A-Z]+\(\s*(cu\w+)", engine)}
        asked |= set(re.findall(r'"(cu[A-Z][A-Za-z0-9]+)(_v2)?"', engine + launcher))
        self.assertLessEqual({("cuLaunchKernelEx", ""), ("cuMemAlloc", "_v2")}, asked)
        for name, second in asked - {("cuBLASLt", "")}:
            versions = sorted(int(version) for each, version in types if each == name)
            self.assertLessEqual(versions[-1 if second else 0], 12000, name + second)
