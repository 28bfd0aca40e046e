"""Packed weights mean to `gemm_w4` what they meant before they were packed, and their layout does not move."""

import ast
import json
import re

from support import ROOT, Case, need

torch = need("torch")

from warpsmith import InputError, program  # noqa: E402
from warpsmith.packing import pack_w4  # noqa: E402

M, N, K = 5, 48, 384


def baseline_of(operator):
    text = (ROOT / f"templates/four_bit/{operator}.op").read_text(encoding="utf-8")
    return ast.literal_eval("(" + re.search(r'baseline torch (".*?");', text, re.DOTALL)[1] + ")")


class Packing(Case):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)
        self.codes, self.zeros = torch.randint(16, (N, K)), torch.randint(16, (N, K // 128))
        self.scales = torch.randn(N, K // 128).bfloat16()

    def run_operator(self, operator, type_name, inputs):
        for name, tensor in inputs.items():
            (self.folder / f"{name}.bin").write_bytes(bytes(tensor.view(torch.uint8).flatten().tolist()))
        job = self.folder / "job.yaml"
        job.write_text(json.dumps({"operator": operator, "types": {"T": type_name}, "shape": {"M": M, "N": N, "K": K}}))
        program.run("run", job, device="cpu", tensors=self.folder)
        return torch.frombuffer(bytearray((self.folder / "y.bin").read_bytes()), dtype=inputs["x"].dtype).view(M, N)

    def test_the_operators_and_their_baselines_give_the_product_with_the_plain_weights(self):
        for operator, type_name, dtype, zeros in (
            ("gemm_w4", "bf16", torch.bfloat16, None),
            ("gemm_w4_zeros", "f16", torch.float16, self.zeros),
        ):
            with self.subTest(operator):
                x, scales = torch.randn(M, K).to(dtype), self.scales.to(dtype)
                centred = self.codes.view(N, -1, 128) - (8 if zeros is None else zeros[..., None])
                expected = (x.double() @ (centred.to(dtype) * scales[..., None]).view(N, K).double().t()).to(dtype)
                packed = pack_w4(self.codes, scales, zeros)
                inputs = {"x": x, "w": packed.w, "scales": packed.scales}
                inputs |= {} if zeros is None else {"zeros": packed.zeros}
                by_baseline = eval(baseline_of(operator), {"torch": torch, "N": N, "K": K, **inputs})
                for y in (self.run_operator(operator, type_name, inputs), by_baseline):
                    torch.testing.assert_close(y, expected, atol=0.01, rtol=0.01)

    def test_layout_1_is_as_the_manual_has_it(self):
        packed = pack_w4(self.codes, self.scales, self.zeros)
        page = (ROOT / "docs/four-bit.md").read_text(encoding="utf-8")
        formulas = re.search(rf"^## Layout {packed.layout}$.*?^```text\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[1]
        n, k = torch.meshgrid(torch.arange(N), torch.arange(K), indexing="ij")
        found = {"n": n, "k": k, "w": packed.w.long(), "scales": packed.scales, "zeros": packed.zeros.long()}
        exec(formulas, found)
        self.assertTrue(found["code"].equal(self.codes))
        self.assertTrue(found["scale"].equal(self.scales[n, k // 128]))
        self.assertTrue(found["zero"].equal(self.zeros[n, k // 128]))

    def test_bad_weights_are_refused_with_the_cause(self):
        codes, scales, zeros = self.codes, self.scales, self.zeros
        for cause, arguments in {
            "a multiple of 16 and K of 128; it is [40, 384]": (codes[:40], scales[:40]),
            "codes must be from 0 to 15, but are from -8 to 7": (codes - 8, scales),
            "scales must be [48, 3], one for each 128 codes; it is [3, 48]": (codes, scales.t()),
            "not torch.float32": (codes, scales.float()),
            "zeros must be from 0 to 15, but are from 1 to 16": (codes, scales, zeros + 1),
            "zeros must hold integers": (codes, scales, zeros / 2),
        }.items():
            with self.subTest(cause), self.assertRaisesRegex(InputError, re.escape(cause)):
                pack_w4(*arguments)
