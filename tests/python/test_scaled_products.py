"""The back end takes torch._scaled_mm, and its kernels agree with PyTorch on the emulator."""

from unittest import mock

from compiling import Compiling, random, torch
from warpsmith import capture


def fp8(*shape, dtype=torch.float8_e4m3fn):
    return random(*shape, dtype=dtype)


def scales(*shape):
    return torch.rand(shape) + 0.25


def product(x, w, x_scale, w_scale, bias=None, out_dtype=torch.bfloat16):
    return torch._scaled_mm(x, w.t(), x_scale, w_scale, bias=bias, out_dtype=out_dtype)


def in_blocks(x, w, x_scale, w_scale, out_dtype, **_options):
    """torch._scaled_mm takes such scales only on a GPU."""
    spread = w_scale.repeat_interleave(128, 0).repeat_interleave(128, 1)[:, : w.shape[1]]
    return ((x.float() * x_scale.repeat_interleave(128, 1)) @ (w.float() * spread)).to(out_dtype)


class ScaledProducts(Compiling):
    def test_scales_for_rows_with_a_bias(self):
        self.check(product, fp8(9, 64), fp8(48, 64), scales(9, 1), scales(1, 48), random(48), linear_fp8_bias=1)
        self.assertIn("let CAREFUL = 1;", self.members.pop().declarations)

    def test_scales_for_tensors_with_other_types(self):
        x = fp8(9, 64, dtype=torch.float8_e5m2)
        self.check(product, x, fp8(48, 64), scales(), scales(), None, torch.float16, linear_fp8=1)

    def test_scales_for_blocks(self):
        x, w, x_scale, w_scale = fp8(12, 512), fp8(144, 512), scales(4, 12).t(), scales(2, 4).t()

        def layer(x, w):
            return torch.ops.aten._scaled_mm(x, w.t(), x_scale, w_scale, out_dtype=torch.bfloat16)

        with mock.patch.object(torch, "_scaled_mm", in_blocks):
            y = self.compiled(layer, dynamic=False)(x, w)
        self.assert_close(y, in_blocks(x, w.t(), x_scale, w_scale, torch.bfloat16))
        self.assertEqual(self.ran, {"linear_fp8": 1})

    def test_a_result_in_f32_is_left_to_pytorch(self):
        workload = capture(product, fp8(9, 64), fp8(48, 64), scales(), scales(), None, torch.float32)
        self.assertIn("it is in float32", str(workload))
        self.assertFalse(workload.entries)
