"""`capture`, on a stand-in for the driver and CUPTI. What it writes is then checked on the emulator."""

import os
import sys
from pathlib import Path

from support import WARPSMITH, Case

WATCHED = Path(WARPSMITH).parents[1] / "tests/watched"
SOURCE = """#define TILE 16
__constant__ float weights[2];
__global__ void transpose(float* y, const float* x, const float* bias, float gain, int n) {
  __shared__ float tile[TILE][TILE];
  tile[threadIdx.y][threadIdx.x] = x[(blockIdx.y * TILE + threadIdx.y) * n + blockIdx.x * TILE + threadIdx.x];
  __syncthreads();
  const float value = gain * weights[1] * tile[threadIdx.x][threadIdx.y] + (bias ? bias[0] : 0);
  y[(blockIdx.x * TILE + threadIdx.y) * n + blockIdx.y * TILE + threadIdx.x] = value;
}
__global__ void gather(float* y, float** rows) { y[threadIdx.x] = rows[0][threadIdx.x]; }
__global__ void twice(float* y, const float* x) { y[threadIdx.x] = x[threadIdx.x]; y[threadIdx.x] += x[threadIdx.x]; }
struct Span { int count; int* values; };
extern "C" __global__ void count_up(Span span) { if (threadIdx.x < span.count) ++span.values[threadIdx.x]; }
void run(float* to, float* from, int side) {
  dim3 grid(side / TILE, side / TILE), block(TILE, TILE);
  transpose<<<grid, block>>>(to, from, nullptr, 0.5f, side);
}
"""


class Capture(Case):
    def capture(self, *flags, code=7):
        (self.folder / "toolkit/lib").mkdir(parents=True, exist_ok=True)
        if not (cupti := self.folder / "toolkit/lib/libcupti.so").exists():
            cupti.symlink_to(WATCHED / "libcuda.so.1")
        self.write("my program.cu", SOURCE)
        program = ["env", f"LD_LIBRARY_PATH={WATCHED}", sys.executable, Path(__file__).with_name("watched.py")]
        environment = os.environ | {"CUDA_HOME": str(self.folder / "toolkit")}
        return self.call("capture", "-o", "out", *flags, "--", *program, "--help", "a b", code=code, env=environment)

    def test_the_launches_that_dominate_are_replayed_as_they_stand(self):
        said = self.capture("--source", "my program.cu")
        self.assertIn("the program's own line ['--help', 'a b']", said)
        self.assertRegex(said, r"60.0% +60.00? us +3 +transpose *\n")
        self.assertRegex(said, "gather +left out: 'rows' holds pointers")
        self.assertRegex(said, "tiny +left out: it takes under 1%")
        workload = (self.folder / "out/workload.yaml").read_text()
        for line in ("calls: 3", "block: [TILE, TILE]", "TILE: [16, 8, 32", "pad_tile: [0, 1", "x, same_as: y"):
            self.assertIn(line, workload)
        self.assertNotIn("restrict_pointers", workload.partition("name: twice")[2])
        self.assertEqual({path.name for path in (self.folder / "out").iterdir()}, {"workload.yaml", "data"})

        variants = self.call("check", "out/workload.yaml", "--variants", 2, "--json")["variants"]
        passed = {each["entry"] for each in variants if each["status"] == "ok"}
        self.assertEqual(passed, {"transpose", "count_up", "twice"})
        self.write("my program.cu", SOURCE.replace("weights[1]", "weights[0]"))
        self.assertIn("but should be", self.call("check", "out/workload.yaml", "--variants", 1, code=1))
        self.write("out/workload.yaml", workload.replace("same_as: y", "same_as: x"))
        said = self.call("check", "out/workload.yaml", code=2)
        self.assertRegex(said, r"workload.yaml:\d+:\d+: .*no earlier argument is an array named 'x'")
        self.assertIn("exists already", self.capture(code=2))

    def test_without_a_source_the_types_come_from_the_name(self):
        self.assertIn("a C name has no types", self.capture())
        self.assertIn("name: argument4, type: f32, value: 0.5", (self.folder / "out/workload.yaml").read_text())

    def test_a_program_without_kernels_passes_through(self):
        said = self.call("capture", "-o", "out", "--", "sh", "-c", "echo mine; kill $$", code=143)
        self.assertRegex(said, "mine\nThe program launched no kernel")
