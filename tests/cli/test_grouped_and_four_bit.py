"""The templates for experts and for 4-bit weights pass on the emulator, and fail with a plausible slip."""

import re
import struct

from support import ROOT, Case

TEMPLATES = ROOT / "templates"


class Judged(Case):
    def member_of(self, page):
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        return self.write("member.op", re.search(r"^op .*?^}$", text, re.MULTILINE | re.DOTALL)[0]).name

    def verdict(self, job, template, code):
        self.write("job.yaml", job | {"templates": str(template)})
        (variant,) = self.call("check", "job.yaml", "--variants", 1, "--json", code=code)["variants"]
        self.assertEqual(variant["shape"], job["shape"], "the shape was shrunk")
        return variant

    def expect_pass(self, job, template):
        variant = self.verdict(job, TEMPLATES / template, 0)
        self.assertEqual((variant["status"], variant["resources"]["spill_bytes"]), ("ok", 0))

    def expect_pass_unless(self, job, template, right, wrong):
        self.expect_pass(job, template)
        text = (TEMPLATES / template).read_text(encoding="utf-8")
        self.assertEqual(text.count(right), 1)
        mutant = self.write("mutant.kern", text.replace(right, wrong))
        self.assertEqual(self.verdict(job, mutant.name, 1)["status"], "wrong")


class Grouped(Judged):
    def test_hopper_with_tiles_wider_than_one_wgmma(self):
        space = {"BN": 64, "CONSUMERS": 1, "GRAIN": 64, "BM": 320, "BOX": 80, "STAGES": 3}
        job = {"operator": "gemm_grouped", "shape": {"E": 2, "M": 530, "N": 72, "K": 16}, "space": space}
        self.expect_pass(job, "grouped/hopper.kern")

    def test_hopper_with_a_gate_and_consumers_that_take_turns(self):
        space = {"BM": 32, "BOX": 16, "ALTERNATE": 1, "CLUSTER": 1, "STAGES": 3}
        shape = {"E": 4, "M": 70, "N": 24, "K": 72}
        job = {"operator": self.member_of("grouped.md"), "types": {"T": "f16"}, "shape": shape, "space": space}
        # A width that is rounded down.
        self.expect_pass_unless(job, "grouped/hopper.kern", "BM>(own_rows,", "BM>(own_rows / GRAIN * GRAIN,")

    def test_portable_with_more_experts_than_lanes_and_odd_sizes(self):
        space = {"BM": 16, "BN": 32, "BK": 32, "WN": 16}
        job = {"operator": "gemm_grouped", "shape": {"E": 35, "M": 40, "N": 19, "K": 21}, "space": space}
        # A tile that writes over the next expert's rows.
        self.expect_pass_unless(job, "grouped/portable.kern", "rows_before(output, end)", "output")

    def test_offsets_are_the_ends_of_groups(self):
        self.write("x.bin", struct.pack("80e", *[1] * 80))
        self.write("w.bin", struct.pack("256e", *(expert + 1 for expert in range(4) for _ in range(64))))
        self.write("offsets.bin", struct.pack("4i", 3, 3, 8, 5))
        job = {"operator": "gemm_grouped", "types": {"T": "f16"}, "shape": {"E": 4, "M": 10, "N": 8, "K": 8}}
        job |= {"templates": "hopper", "space": {"BM": 16, "BOX": 16}}
        self.call("run", self.write("job.yaml", job), "--tensors", self.folder)
        y = struct.unpack("80e", (self.folder / "y.bin").read_bytes())
        self.assertEqual(list(y), [8] * 24 + [24] * 40 + [0] * 16)


class FourBit(Judged):
    def test_hopper_with_a_gate_and_k_split_over_a_cluster(self):
        space = {"BM": 8, "BN": 64, "STAGES": 3, "SPLIT": 2, "JOIN": "by_cluster"}
        job = {"operator": self.member_of("four-bit.md"), "shape": {"M": 3, "N": 32, "K": 896}, "space": space}
        # A stage that is released while a product still reads its rows of x.
        self.expect_pass_unless(job, "four_bit/hopper.kern", "wait_for_wgmmas<1>();", "wait_for_wgmmas<2>();")

    def test_streaming_with_k_split_over_warps_and_blocks(self):
        space = {"BM": 4, "BN": 32, "STAGES": 2, "SPLIT": 2}
        job = {"operator": "gemm_w4", "types": {"T": "f16"}, "shape": {"M": 3, "N": 48, "K": 1152}, "space": space}
        # Scales that do not move on with the weights.
        self.expect_pass_unless(
            job, "four_bit/streaming.kern", "own_scales.at(i, step * DEPTH + d)", "own_scales.at(i, d)"
        )
