"""An export, built by its own CMake target and run against a driver that only writes down what it is asked."""

import os
import subprocess

from support import OPERATOR, ROOT, Case

PROGRAM = """#include <iostream>
#include "tuned.hpp"
alignas(16) float memory[1 << 16];
void attempt(float* x, float* y, long m, long n) {
  try {
    tuned::triple(x, y, m, n, reinterpret_cast<CUstream_st*>(77));
  } catch (const std::runtime_error& error) {
    std::cout << error.what() << std::endl;
  }
}
int main() {
  for (long m : {5, 50, 101, 0}) attempt(memory, memory + 8192, m, 32);
  attempt(memory, memory + 8192, 5, 33);
  attempt(memory + 1, memory + 8192, 5, 32);
  attempt(memory, memory + 4, 5, 32);
}
"""
LISTS = """cmake_minimum_required(VERSION 3.16)
project(user CXX)
add_subdirectory(out)
add_executable(user user.cpp)
target_link_libraries(user PRIVATE tuned)
add_library(cuda SHARED driver.cpp)
set_target_properties(cuda PROPERTIES SOVERSION 1)
"""


class Export(Case):
    def setUp(self):
        super().setUp()
        # Build tools cannot work in a folder whose name has a $ in it.
        plain = self.folder.with_name(self.folder.name.rpartition(" ")[2])
        self.addCleanup(plain.rename, self.folder)
        self.folder = self.folder.rename(plain)
        self.corpus = plain / self.corpus.name

    def test_the_dispatcher_picks_the_nearest_kernel_or_refuses(self):
        self.record([4, 64], 2, "scratch f32 room[M, N] zeroed; require M <= 100; shared f32 s[A] layout plain;")
        self.write("job.yaml", {"operator": "triple", "shape": {"M": 4}, "space": {"A": 1}})
        self.call("tune", "job.yaml", "--replay", "recordings")
        self.write("job.yaml", {"operator": "triple", "shapes": [{"M": 64}], "space": {"A": 2}})
        self.assertIn("no result for triple at M=64", self.call("export", "job.yaml", "-o", "out", code=2))
        self.call("tune", "job.yaml", "--replay", "recordings")
        kernels = self.call("export", "-o", "out", "--name", "tuned", "--json")["kernels"]
        self.assertEqual({kernel["source"] for kernel in kernels}, {"replayed"})
        images = {path.read_bytes() for path in (self.folder / "out/source").glob("*.cubin")}
        self.assertEqual(images, {image for (image,) in self.query("SELECT image FROM results")})

        self.write("user.cpp", PROGRAM)
        self.write("driver.cpp", (ROOT / "tests/cli/driver.cu").read_text())
        self.write("CMakeLists.txt", LISTS)
        self.assertIn("would be overwritten", self.call("export", "-o", ".", code=2))
        for step in (["-G", "Ninja", "-B", "build"], ["--build", "build"]):
            subprocess.run(["cmake", *step], cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

        def output(arch):
            environment = os.environ | {"LD_LIBRARY_PATH": str(self.folder / "build"), "ARCH_MAJOR": arch}
            return subprocess.run(self.folder / "build/user", env=environment, capture_output=True, text=True).stdout

        lines = output("9").splitlines()
        self.assertEqual(lines[:2], ["clear 640", "triple_plain grid 5 block 32 shared 4 stream 77 M 5"])
        self.assertEqual(lines[2:4], ["clear 6400", "triple_plain grid 50 block 32 shared 8 stream 77 M 50"])
        causes = ["covers M=101", "M must be from 1", "covers M=5 N=33", "not aligned", "overlaps"]
        for line, cause in zip(lines[4:], causes, strict=True):
            self.assertIn(cause, line)
        self.assertNotIn("grid", output("8"))

    def shipped(self, *job):
        return [kernel["best"]["genes"] for kernel in self.call("export", *job, "-o", "out", "--json")["kernels"]]

    def test_an_export_keeps_to_its_jobs_limits_and_takes_the_best(self):
        self.record([8], 3, statements="if (A == 2) __syncthreads();")
        rows = ["A,B,status,time_ms,counter:relative_l2_error", "1,1,ok,9,1e-7", "2,1,ok,5,1e-7", "3,1,ok,1,0.002"]
        self.write("recordings/m8.csv", "\n".join(rows))
        jobs = {"strict": {"max_error": 1e-6}, "loose": {"max_error": 1e-2}, "quick": {"space": {"A": 1}}}
        for name, limits in jobs.items():
            self.write(f"{name}.yaml", {"operator": "triple"} | limits)
            self.call("tune", f"{name}.yaml", "--replay", "recordings")
        self.assertEqual([self.shipped(f"{name}.yaml")[0]["A"] for name in jobs], [2, 3, 1])
        self.assertEqual(self.shipped()[0]["A"], 2)
        self.call("report")
        self.assertIn("<code>plain A=2 B=1</code>", (self.folder / "report.html").read_text())

        self.write("exact.yaml", {"operator": "triple", "max_error": 0})
        self.assertIn("within this job's limits", self.call("export", "exact.yaml", "-o", "out", code=2))
        self.query("""UPDATE outcomes SET status = 'wrong', time_us = NULL WHERE genes LIKE '%"A":"2"%'""")
        self.assertEqual(self.shipped("strict.yaml")[0]["A"], 1)

    def test_several_jobs_or_a_sweep_go_into_one_export(self):
        self.record([4, 8, 16], 2)
        for m, budget in ((4, 4), (8, "5s"), (16, 4)):
            job = {"operator": "triple", "shape": {"M": m}, "space": {"A": 1 + m // 8 % 2}}
            self.write(f"m,{m}.yaml", job | {"search": {"budget": budget}})
            self.call("tune", f"m,{m}.yaml", "--replay", "recordings")
        self.write("night.yaml", {"sweep": ["m,4.yaml", "m,8.yaml"]})
        for files in (["m,4.yaml", "m,8.yaml"], ["night.yaml"], ["night.yaml", "m,4.yaml"]):
            self.assertEqual([genes["A"] for genes in self.shipped(*files)], [1, 2])
        self.write("untuned.yaml", {"operator": "triple", "shape": {"M": 5}})
        self.assertIn("untuned.yaml:3:", self.call("export", "night.yaml", "untuned.yaml", "-o", "out", code=2))

    def test_results_outlast_a_change_to_how_their_operator_is_checked(self):
        self.record([8], 1)
        self.call("tune", "plain.kern", "--replay", "recordings")
        self.write("triple.op", OPERATOR.replace("tolerance", "distribution wide: x ~ normal(0, 9); tolerance"))
        self.assertEqual(len(self.shipped("plain.kern")), 1)
        for old, new in [("3 * x", "4 * x"), ("1e-5", "1e-6")]:
            self.write("triple.op", OPERATOR.replace(old, new))
            self.assertIn("no result", self.call("export", "plain.kern", "-o", "out", code=2))

    def test_a_variant_that_was_never_a_winner_is_rebuilt(self):
        self.record([8], 2, statements="if (A == 2) __syncthreads();")
        self.call("tune", "plain.kern", "--replay", "recordings")
        self.write("first.yaml", {"operator": "triple", "space": {"A": 1}})
        self.assertEqual(self.shipped("first.yaml"), [{"A": 1, "B": 1}])
        [cubin] = (self.folder / "out/tuned/cubins").iterdir()
        self.assertTrue(cubin.read_bytes().startswith(b"\x7fELF"))
        self.assertNotIn((cubin.read_bytes(),), self.query("SELECT image FROM results"))

    def test_names_that_cannot_work_and_files_that_are_not_ours_are_refused(self):
        self.record([8], 1)
        self.call("tune", "plain.kern", "--replay", "recordings")
        for name in ("class", "lambda", "json", "size_t", "errno", "9lives", "a-b"):
            self.assertIn("cannot be the name", self.call("export", "-o", "out", "--name", name, code=2))
        self.assertFalse((self.folder / "out").exists())

        self.assertRegex(self.call("export", "-o", "out"), "needs this NVIDIA driver: R5(25|80) or later")
        own = self.write("out/mine.hpp", "// a user's")
        self.assertIn("would be overwritten", self.call("export", "-o", "out", "--name", "mine", code=2))
        self.assertEqual(own.read_text(), "// a user's")

    def test_cdiv_in_an_extent_and_a_long_grid_both_work(self):
        grid = " + ".join(["M"] + ["M / 1000000"] * 80)
        self.record([8], 1, "scratch f32 room[cdiv(M, 3)];", "room(blockIdx.x / 3) = 0;")
        self.write("plain.kern", (self.folder / "plain.kern").read_text().replace("grid M", f"grid {grid}"))
        self.call("tune", "plain.kern", "--replay", "recordings")
        self.assertEqual(len(self.shipped()), 1)
