"""`init`, the genes that it finds, and the winner as a patch."""

import json
import re
import shutil
import subprocess

from support import ROOT, Case

MATMUL = """#include <cstdio>
#include "sizes.h"
namespace blas {
template <class T>
__global__ void matmul(T* c, T* a, const T* __restrict__ b, float alpha, int n) {
  __shared__ T left[TILE][TILE], right[TILE][TILE];
  const int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
  T sum = 0;
  for (int step = 0; step < n; step += TILE) {
    left[threadIdx.y][threadIdx.x] = a[row * n + step + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(step + threadIdx.y) * n + column];
    __syncthreads();
    #pragma unroll 2
    for (int k = 0; k < TILE; ++k) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  c[row * n + column] = alpha * sum;
}
}
int main() {
  const int side = 64;
  float *x, *y, *z;
  cudaMalloc(&x, side * side * sizeof(float));
  cudaMalloc(&y, side * side * sizeof(float));
  cudaMalloc(&z, side * side * sizeof(float));
  dim3 threads(TILE, TILE);
  dim3 blocks(side / threads.x, side / threads.y);
  blas::matmul<float><<<blocks, threads>>>(z, x, y, 1.f, side);
}"""

SIZES = "#pragma once\nconstexpr int TILE = 16;  // threads on a side\n"


class Init(Case):
    def init(self):
        self.write("src/matmul.cu", "\ufeff" + MATMUL.replace("\n", "\r\n"))
        self.write("include/sizes.h", SIZES)
        self.call("init", "src/matmul.cu", "-I", "include", "-o", "jobs/job.yaml")
        return (self.folder / "jobs/job.yaml").read_text()

    def test_the_job_has_the_signature_the_launch_and_the_genes(self):
        job = self.init()
        for line in [
            'name: "blas::matmul<float>"',
            "dims: {N: 64}",
            '{name: c, type: f32, shape: ["N * N"], role: inout}',
            '{name: a, type: f32, shape: ["N * N"], role: in}',
            "{name: n, type: i32, value: N}",
            'grid: ["N / TILE", "N / TILE"]',
            "TILE: [16, 8, 32, 4, 64]  # sizes a shared array, sizes.h:2",
            "unroll_loop_2: [0, 1, 2, 4, 8, 16, 32]  # the unroll of the loop at matmul.cu:14",
        ]:
            self.assertIn(line, job)
        variants = self.call("check", "jobs/job.yaml", "--json")["variants"]
        self.assertEqual([each["status"] for each in variants], ["ok"] * 4)
        self.assertEqual(len({each["code_hash"] for each in variants}), 4)
        self.assertIn("exists already", self.call("init", "src/matmul.cu", "-o", "jobs/job.yaml", code=2))

    def test_the_manual_shows_what_it_writes(self):
        job = self.call("init", shutil.copy(ROOT / "examples/transpose/transpose.cu", self.folder))
        self.assertIn(f"```yaml\n{job}```", (ROOT / "docs/own-kernels.md").read_text())

    def test_a_guess_that_breaks_the_kernel_is_thrown_out(self):
        self.write(
            "k.cu",
            "#define TILE 64\n__global__ void k(float* y, const float* x) {\n  __shared__ float s[TILE];\n"
            "  s[threadIdx.x] = x[threadIdx.x];\n  __syncthreads();\n  y[threadIdx.x] = s[TILE - 1 - threadIdx.x];\n}\n"
            "void run(float* y, float* x) { cudaMalloc(&x, 1024); cudaMalloc(&y, 1024); k<<<1, TILE>>>(y, x); }",
        )
        job = self.call("init", "k.cu").partition("space:")[0] + "space: {TILE: [64, 32], pad_s: [0, 1]}"
        variants = self.call("check", self.write("job.yaml", job), "--json")["variants"]
        verdicts = {(each["genes"]["TILE"], each["genes"]["pad_s"]): each["status"] for each in variants}
        self.assertEqual(verdicts, {(64, 0): "ok", (64, 1): "ok", (32, 0): "skipped", (32, 1): "skipped"})
        self.call("check", self.write("job.yaml", re.sub("  guessed.*", "", job)), code=1)

    def test_a_host_function_of_the_kernels_name_and_a_size_that_is_read_in(self):
        if not shutil.which("nvcc"):
            self.skipTest("nvcc is absent")
        self.write(
            "k.cu",
            "#include <cstdio>\n#include <map>\n__global__ void k(float* y) { y[threadIdx.x] = 1; }\n"
            'void k(float* y, int) { int n = 0; scanf("%d", &n); cudaMalloc(&y, 4 * n); k<<<1, 32>>>(y); }',
        )
        self.assertIn("{name: y, type: f32, shape: [N], role: inout}", self.call("init", "k.cu"))

    def test_a_launch_within_a_template_gets_types_that_exist_outside_it(self):
        kernel = "template <class T> __global__ void k(T* y) {}\n"
        for parameter, argument, wanted in [
            ("typename Real", "Real", "float"),
            ("class Real = double", "Real", "double"),
            ("class Real, int n", "const Real", "const float"),
            ("class Real", "unsigned int", "unsigned int"),
        ]:
            host = f"template <{parameter}> void run({argument}* y) {{ k<{argument}><<<1, 32>>>(y); }}"
            job = self.call("init", self.write("k.cu", kernel + host))
            self.assertIn(f'name: "k<{wanted}>"  # the template\'s arguments are a guess', job)

    def test_mistakes_are_named(self):
        self.write("k.cu", "__global__ void first(int* y) {}\n__global__ void second(int* y) { y[0] = absent; }")
        self.assertIn("did you mean 'second'", self.call("init", "k.cu", "--kernel", "secund", code=2))
        self.assertRegex(self.call("init", "k.cu", "--kernel", "second", code=2), "k.cu:2: error: .*absent")
        self.assertIn("no __global__ function", self.call("init", self.write("host.cu", "int main() {}"), code=2))

    def apply_winner(self, job, space, name, shape):
        """The winner has each gene's second value. Returns the patch's options for nvcc."""
        self.write("jobs/job.yaml", job.partition("space:")[0] + f"space: {json.dumps(space)}")
        default, winner = zip(*space.values(), strict=True)
        rows = [[*space, "status", "time_ms"], [*default, "ok", 2], [*winner, "ok", 1]]
        self.write("made-up.csv", "\n".join(",".join(map(str, row)) for row in rows))
        label = json.loads((ROOT / "corpus/recordings/transpose.json").read_text())
        label |= {"operator_name": name, "operator_hash": "", "shape": shape, "templates": {}}
        self.write("made-up.json", label | {"fixed": {}, "baselines": []})
        self.assertIn("job.patch", self.call("tune", "jobs/job.yaml", "--replay", "made-up.csv"))
        subprocess.run(["patch", "-p1", "--binary", "--fuzz=0", "-si", "job.patch"], cwd=self.folder, check=True)
        return re.search("Compile it with: (.*)", (self.folder / "job.patch").read_text())[1].split()

    def test_a_winner_with_much_static_shared_memory_builds_with_the_patch_s_options(self):
        if not shutil.which("nvcc"):
            self.skipTest("nvcc is absent")
        self.write("t.cu", (ROOT / "examples/transpose/transpose.cu").read_text().replace("4096", "256"))
        self.call("init", "t.cu", "-o", "jobs/job.yaml")
        job = (self.folder / "jobs/job.yaml").read_text().replace("pad_tile, fast_math", "")
        options = self.apply_winner(job, {"TILE": [32, 128], "ROWS": [8, 4]}, "transpose", {"SIDE": 256})
        self.assertIn("TILE = 128", (self.folder / "t.cu").read_text())
        subprocess.run(["nvcc", "-cubin", *options, "t.cu"], cwd=self.folder, check=True)

    def test_a_workload_s_summary_has_the_gain_and_the_patch(self):
        self.apply_winner(self.init(), {"TILE": [16, 8], "pad_right": [0, 1]}, "matmul", {"N": 64})
        self.write("include/sizes.h", SIZES)
        self.write("src/matmul.cu", MATMUL)
        entry = (self.folder / "jobs/job.yaml").read_text().replace("\n", "\n    ")
        self.write("jobs/all.yaml", f"workload:\n  - name: product\n    {entry}")
        said = self.call("tune", "jobs/all.yaml", "--replay", "made-up.csv")
        self.assertIn("none was timed; 2.00x its own default", said)
        self.assertIn("The winner of product is saved as", said)
        self.assertIn("all.patch", said)
        self.assertNotIn("Reproduce", said)

    def test_the_winner_is_a_patch_that_builds(self):
        winner = {"TILE": 8, "pad_right": 1, "unroll_loop_1": 4, "unroll_loop_2": 8, "launch_bounds": 2}
        winner |= {"restrict_pointers": 1, "fast_math": 1}
        space = {name: [16 if name == "TILE" else 0, value] for name, value in winner.items()}
        options = self.apply_winner(self.init(), space, "matmul", {"N": 64})
        self.assertEqual(options, ["-arch=sm_90a", "--use_fast_math"])
        wanted = (
            MATMUL.replace("matmul(T* c, T* a", "__launch_bounds__(64, 2) matmul(T* __restrict__ c, T* __restrict__ a")
            .replace("right[TILE][TILE]", "right[TILE][TILE + 1]")
            .replace("  for (int step", "  #pragma unroll 4\n  for (int step")
            .replace("unroll 2", "unroll 8")
        )
        self.assertEqual((self.folder / "src/matmul.cu").read_bytes().decode(), "\ufeff" + wanted.replace("\n", "\r\n"))
        self.assertIn("int TILE = 8;  // threads", (self.folder / "include/sizes.h").read_text())
        if not shutil.which("nvcc"):
            self.skipTest("nvcc is absent")
        subprocess.run(["nvcc", "-ptx", "-Iinclude", "src/matmul.cu"], cwd=self.folder, check=True)
