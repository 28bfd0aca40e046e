"""The templates for decoding pass on the emulator, touch only what they should, and fail without a step."""

import math
import re
import struct

from support import ROOT, Case

STREAMING, SPLIT = "gemm/streaming.kern", "attention/split.kern"
# With so few stages and so many steps, each stage is used again, and a block takes several tiles.
PRODUCT = {
    "operator": "gemm_norm_swiglu",
    "shape": {"M": 1, "N": 43, "K": 328},
    "space": {"BK": 128, "WARPS": 4, "STAGES": 3, "PER_SM": 1},
}
ATTENTION = {
    "operator": "attention_decode",
    "shape": {"B": 1, "H": 4, "HKV": 2, "KEYS": 300, "D": 64},
    "space": {"WARPS": 2, "STAGES": 2},
}


def example(name):
    page = (ROOT / "docs/families.md").read_text(encoding="utf-8")
    return re.search(rf"^op {name} .*?^}}$", page, re.MULTILINE | re.DOTALL)[0]


class Decoding(Case):
    def judged(self, job, code=0):
        self.write("job.yaml", job)
        (variant,) = self.call("check", "job.yaml", "--variants", 1, "--json", code=code)["variants"]
        return variant

    def expect_pass(self, job, member=None):
        if member:
            job = job | {"operator": self.write("member.op", member).name}
        variant = self.judged(job)
        self.assertEqual(variant["status"], "ok")
        self.assertLessEqual(job["shape"].items(), variant["shape"].items(), "the shape was shrunk")
        self.assertEqual(variant["resources"]["spill_bytes"], 0)

    def expect_rejected(self, job, template, *lines):
        """Without each of these lines in turn."""
        text = (ROOT / "templates" / template).read_text(encoding="utf-8")
        for line in lines:
            with self.subTest(line):
                self.assertEqual(text.count(line), 1)
                self.write("broken.kern", text.replace(line, ""))
                self.assertEqual(self.judged(job | {"templates": "broken.kern"}, code=1)["status"], "wrong")

    def run_once(self, job, outputs, **inputs):
        """Floats are f16, and integers i32."""
        for name, values in inputs.items():
            code = "i" if isinstance(values[0], int) else "f" if name in ("cosines", "sines") else "e"
            self.write(f"{name}.bin", struct.pack(f"{len(values)}{code}", *values))
        self.call("run", self.write("job.yaml", job | {"types": {"T": "f16"}}), "--tensors", self.folder)
        files = [(self.folder / f"{name}.bin").read_bytes() for name in outputs]
        return [list(struct.unpack(f"{len(data) // 2}e", data)) for data in files]


class Products(Decoding):
    def test_a_norm_and_a_gate(self):
        self.expect_pass(PRODUCT)

    def test_stacked_weights_and_two_outputs_with_k_split_over_blocks(self):
        self.expect_pass(
            {
                "templates": "streaming",
                "types": {"T": "f16"},
                "shape": {"M": 19, "N": 75, "K": 200},
                "space": {"BN": 32, "WN": 32, "BK": 128, "WARPS": 4, "STAGES": 2, "PER_SM": 0, "SPLIT": 2},
            },
            """op member : gemm {
              in T top[32, K], rest[N - 32, K], bias[N], r[M, N];
              out f32 before[M, N];
              view w = top, rest;
              stress 1;
              epilogue before[m, n] { return sum + bias(n); }
              epilogue y[m, n] { return sum + bias(n) + r(m, n); }
            }""",
        )

    def test_a_batch_with_neighbouring_pairs_and_unaligned_rows(self):
        self.expect_pass(
            {
                "templates": "streaming",
                "shape": {"B": 2, "M": 3, "N": 38, "K": 136},
                "space": {"BK": 128, "WARPS": 4},
            },
            """op member : gemm_batched {
              in T wide[B, M, K + 3];
              view x[b, m, k] = wide[b, m, k + 3];
              let PAIR = 1;
              epilogue y[b, m, n] { return sum + other / (b + 2); }
            }""",
        )

    def test_the_manuals_member_with_caches(self):
        shape = {"M": 3, "N": 160, "K": 72, "HKV": 2, "D": 32, "KEYS": 5}
        self.expect_pass({"shape": shape, "space": {"BK": 128, "WARPS": 4}}, example("static_qkv"))

    def test_only_the_rows_positions_in_the_caches_change(self):
        d, keys = 32, 4
        job = {"operator": "gemm_norm_qkv", "shape": {"M": 2, "N": 3 * d, "K": 8, "HKV": 1, "D": d, "KEYS": keys}}
        old = [float(i) for i in range(2 * keys * d)]
        # Rows of 4 normalise to 1, so that column n of the product is n. Each pair then turns by a right angle.
        y, k_cache, v_cache = self.run_once(
            job,
            ["y", "k_cache", "v_cache"],
            x=[4.0] * 16,
            gain=[0.5] * 8,
            w=[n / 4 for n in range(3 * d) for _ in range(8)],
            cosines=[0.0] * d,
            sines=[1.0] * d,
            positions=[2, -1],
            k_cache=old,
            v_cache=old,
        )
        key, value = [*range(-48, -64, -1), *range(32, 48)], [*range(64, 96)]
        self.assertEqual(y[d : 3 * d], key + value)
        self.assertEqual(k_cache, old[: 2 * d] + key + old[3 * d :])
        self.assertEqual(v_cache, old[: 2 * d] + value + old[3 * d :])

    def test_many_rows_are_left_to_the_other_templates(self):
        self.write("job.yaml", {"operator": "gemm", "templates": "streaming", "shape": {"M": 65}})
        self.assertIn("M <= BM", self.call("check", "job.yaml", "--compile-only", code=2))

    def test_a_missing_barrier_is_rejected(self):
        self.expect_rejected(
            PRODUCT,
            STREAMING,
            "__syncthreads();   // this stage has arrived, and the one before it is free",
            "__syncthreads();   // each warp has left its part",
            "__syncthreads();   // the totals are complete",
        )


class Attention(Decoding):
    def test_keys_split_over_blocks(self):
        self.expect_pass(ATTENTION)

    def test_the_manuals_member_with_a_mask_and_two_tiles_of_queries(self):
        self.write("window_decode.op", example("window_decode"))
        self.expect_pass(
            {
                "types": {"T": "f16"},
                "shape": {"B": 2, "H": 7, "HKV": 1, "S": 3, "KEYS": 150, "D": 96, "W": 70},
                "space": {"WARPS": 2, "PER_SM": 4, "JOIN": "next_launch"},
            },
            "op member : window_decode { in u8 mask[B, S, KEYS] ~ uniform(0, 1); }",
        )

    def test_more_pages_than_a_warp_looks_up_at_once(self):
        shape = {"B": 1, "H": 2, "HKV": 1, "KEYS": 1100, "PAGES": 69, "D": 64}
        self.expect_pass({"operator": "attention_decode_paged", "shape": shape, "space": {"WARPS": 2, "PER_SM": 0}})

    def test_nothing_beyond_a_length_is_used(self):
        d, unset = 64, 1 << 30
        shape = {"B": 3, "H": 1, "HKV": 1, "KEYS": 48, "PAGES": 4, "D": d}
        # Equal scores make the output the mean of the values, which are their keys' positions.
        slots = [*range(16, 21), *[math.nan] * 27, *range(16), 7, *[math.nan] * 15]
        pool = [float(slot) for slot in slots for _ in range(d)]
        (o,) = self.run_once(
            {"operator": "attention_decode_paged", "shape": shape},
            ["o"],
            q=[0.0] * 3 * d,
            k=pool,
            v=pool,
            lengths=[21, 0, 1],
            table=[2, 0, unset, unset, unset, unset, 3, unset, unset],
        )
        self.assertEqual(o, [10] * d + [0] * d + [7] * d)

    def test_a_missing_barrier_or_rescaling_is_rejected(self):
        self.expect_rejected(
            ATTENTION,
            SPLIT,
            "softmax.rescale<ROWS>(sums);",
            "__syncthreads();   // each warp has left its records",
            "wait_for_copies<STAGES - 1>();",
            "if (JOIN == last_block && SPLIT > 1) arrivals.prepare();",
        )
