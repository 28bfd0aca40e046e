"""8-bit floats and their products, on the emulator."""

import math
import re
import struct

from support import ROOT, Case

HOPPER, PORTABLE = {"templates": "hopper"}, {"templates": "portable"}
STREAMING = {"templates": "streaming"}
ONE, TWO_TO_THE_8 = 0x38, 0x78  # in e4m3


def finite_values(exponent_bits, count):
    """In the order of their bits."""
    one, bias = 128 >> exponent_bits, (1 << exponent_bits - 1) - 1
    return [(bits % one / one + (bits >= one)) * 2.0 ** (max(bits // one, 1) - bias) for bits in range(count)]


def example(name):
    page = (ROOT / "docs/narrow-types.md").read_text(encoding="utf-8")
    return re.search(rf"^op {name} .*?^}}$", page, re.MULTILINE | re.DOTALL)[0]


class Fp8(Case):
    def run_once(self, job, output, **inputs):
        """Lists are of f32."""
        for name, data in inputs.items():
            self.write(f"{name}.bin", struct.pack(f"{len(data)}f", *data) if isinstance(data, list) else data)
        self.call("run", self.write("job.yaml", job), "--device", "cpu", "--tensors", self.folder)
        return (self.folder / f"{output}.bin").read_bytes()

    def judged(self, job, code=0):
        (variant,) = self.call("check", self.write("job.yaml", job), "--variants", 1, "--json", code=code)["variants"]
        return variant


class Types(Fp8):
    def test_the_prelude_and_the_toolkits_header_round_to_even_and_saturate(self):
        self.write("cast.op", "op cast { dims N = 512; in f32 x[N]; out u8 y[4, N]; out f32 z[2, 256]; tolerance 1;"
                   "reference y[i, n] { return 0; } reference z[i, n] { return 0; } }")  # fmt: skip
        self.write("cast.kern", """kernel cast : cast { grid 1; block N; device {
            #include <cuda_fp8.h>
          } cuda {
            const int n = threadIdx.x;
            y(0, n) = e4m3(x(n)).bits, y(1, n) = __nv_fp8_e4m3(x(n)).__x;
            y(2, n) = e5m2(x(n)).bits, y(3, n) = __nv_fp8_e5m2(x(n)).__x;
            if (n < 256) z(0, n) = __builtin_bit_cast(e4m3, u8(n)), z(1, n) = __builtin_bit_cast(e5m2, u8(n));
          } }""")  # fmt: skip
        formats = [finite_values(4, 0x7F), finite_values(5, 0x7C)]
        ties = [(values[i] + values[i + 1]) / 2 for values in formats for i in range(len(values) - 1)]
        x = [*ties, *(-1.001 * tie for tie in ties), *[1e9] * (512 - 2 * len(ties))]
        y = self.run_once({"operator": "cast"}, "y", x=x)
        z = struct.unpack("512f", (self.folder / "z.bin").read_bytes())
        for i, values in enumerate(formats):
            sizes = [min((abs(abs(a) - b), bits % 2, bits) for bits, b in enumerate(values))[2] for a in x]
            nearest = bytes(size | 0x80 * (a < 0) for size, a in zip(sizes, x, strict=True))
            self.assertEqual(y[1024 * i :][:1024], 2 * nearest)
            self.assertEqual(list(z[256 * i :][: len(values)]), values)
            self.assertTrue(math.isnan(z[256 * i + 255]))
        self.assertEqual(z[256 + 0xFC], -math.inf)

    def test_e4m3_cannot_be_masked(self):
        text = "op masked { dims N = 8; in e4m3 x[N] ~ normal(0, 1) masked; out f32 y[N]; tolerance 1e-3;"
        self.write("masked.op", text + " reference y[n] { return x(n); } }")
        self.assertIn("e4m3, which has no infinity", self.call("check", "masked.op", code=2))

    def test_the_manuals_quantiser_passes(self):
        self.write("quantise.op", example("quantise"))
        self.assertEqual(self.judged({"operator": "quantise", "shape": {"M": 5, "N": 300}})["status"], "ok")

    def test_a_plain_kernel_takes_the_toolkits_types(self):
        self.write("halve.cu", """#include <cuda_fp8.h>
          __global__ void halve(__nv_fp8x2_e5m2* y, const __nv_fp8_e4m3* x) {
            const int i = blockIdx.x * BLOCK + threadIdx.x;
            y[i] = __nv_fp8x2_e5m2(float2{float(x[2 * i]) / 2, float(x[2 * i + 1]) / (BLOCK == 64 ? 4 : 2)});
          }""")  # fmt: skip
        arguments = [{"name": "y", "type": "e5m2", "shape": 256, "role": "out"}]
        arguments += [{"name": "x", "type": "float8_e4m3fn", "shape": 256}]
        kernel = {"file": "halve.cu", "name": "halve", "arguments": arguments, "grid": "128 / BLOCK", "block": "BLOCK"}
        job = self.write("job.yaml", {"kernel": kernel, "space": {"BLOCK": [32, 64]}})
        variants = self.call("check", job, "--json", code=1)["variants"]
        self.assertEqual([variant["status"] for variant in variants], ["ok", "wrong"])


class Products(Fp8):
    def expect_pass(self, job):
        variant = self.judged(job)
        self.assertEqual((variant["status"], variant["shape"]), ("ok", job["shape"]))
        self.assertEqual(variant["resources"]["spill_bytes"], 0)

    def expect_rejected(self, job, right, wrong):
        text = (ROOT / f"templates/gemm_fp8/{job['templates']}.kern").read_text(encoding="utf-8")
        self.assertEqual(text.count(right), 1)
        self.write("broken.kern", text.replace(right, wrong))
        self.assertEqual(self.judged(job | {"templates": "broken.kern"}, code=1)["status"], "wrong")

    def test_blocks_that_straddle_tiles_with_k_split(self):
        space = {"BM": 16, "BN": 48, "CONSUMERS": 1, "CLUSTER_N": 1, "STAGES": 3, "SLICES": 2, "AHEAD": 1}
        job = HOPPER | {"operator": "gemm_fp8_blocks", "shape": {"M": 5, "N": 136, "K": 528}}
        job |= {"space": space | {"STREAM": 2}}
        self.expect_pass(job)
        self.expect_rejected(job, "shared_scales, scales_at(m0, n0)", "shared_scales, scales_at(m0, 0)")

    def test_a_gate_with_packed_totals(self):
        self.write("member.op", example("swiglu_fp8"))
        space = {"BM": 128, "BN": 32, "CLUSTER_N": 1, "STAGES": 3, "PERIOD": 2, "PACKED": 1}
        self.expect_pass(HOPPER | {"operator": "member.op", "shape": {"M": 70, "N": 16, "K": 400}, "space": space})

    def test_the_portable_template_takes_any_shape_and_mixed_types(self):
        job = PORTABLE | {"operator": "gemm_fp8_blocks", "shape": {"M": 19, "N": 133, "K": 150}}
        job |= {"types": {"TX": "e5m2", "T": "f16"}, "space": {"BM": 16, "BN": 32, "WN": 16}}
        self.expect_pass(job)
        self.expect_rejected(job, "factors.read(scales, step)", "factors.read(scales, 0)")

    def test_few_rows_with_k_divided_among_warps_and_blocks(self):
        job = STREAMING | {"operator": "gemm_fp8_blocks", "shape": {"M": 5, "N": 136, "K": 784}}
        job |= {"types": {"TX": "e5m2"}, "space": {"BM": 8, "ALONG": 2, "STAGES": 2, "SPLIT": 2}}
        self.expect_pass(job)
        self.expect_rejected(job, "k0 + step * BK + 128 * along", "k0 + step * BK")

    def test_small_products_after_a_large_one_are_lost_until_it_is_promoted(self):
        """Beside 2^16, a tensor core keeps multiples of 8. The first step of 128 loses its 127 ones."""
        self.write("member.op", "op wide : gemm_fp8_tensor { out f32 y[M, N]; }")
        row = bytes([TWO_TO_THE_8, *[ONE] * 383])
        space = {"BM": 16, "BN": 16, "CONSUMERS": 1, "CLUSTER_N": 1}
        for genes, kept in (({"PERIOD": 0}, 0), ({"PERIOD": 2, "PACKED": 1}, 128), ({"PERIOD": 1}, 256)):
            job = HOPPER | {"operator": "member.op", "shape": {"M": 1, "N": 4, "K": 384}, "space": space | genes}
            y = self.run_once(job, "y", x=row, w=4 * row, x_scale=[0.5], w_scale=[4.0])
            self.assertEqual(struct.unpack("4f", y), 4 * (2 * (2**16 + kept),))
