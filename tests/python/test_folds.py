"""What is folded into a kernel, and the near misses that must not be."""

import warpsmith
from compiling import Compiling, random, torch

F = torch.nn.functional


def half_turn(x):
    low, high = x.chunk(2, -1)
    return torch.cat([-high, low], -1)


class Refusing(Compiling):
    def check_refused(self, why, function, *arguments, **ran):
        self.check(function, *arguments, **ran)
        self.assertIn(why, str(warpsmith.capture(function, *arguments)))


class Products(Refusing):
    def setUp(self):
        super().setUp()
        self.x, self.w, self.v = random(2, 9, 64), random(128, 64, scale=0.2), random(128, 64, scale=0.2)
        self.bias, self.r = random(128), random(2, 9, 128)

    def test_an_epilogue_reads_rows_columns_scalars_and_f32(self):
        def layer(x, w, bias, r, rows, gain):
            y = F.relu(F.linear(x, w) * rows - bias.float()).square().clamp(max=9)
            return (r - y / (2 * gain) * 0.3).to(x.dtype)

        arguments = (self.x, self.w, self.bias, self.r, random(2, 9, 1), torch.tensor(0.7))
        self.check(layer, *arguments, linear_residual_scale_bias_relu=1)

    def test_a_gate_with_biases_in_f16(self):
        def layer(x, w, v, a, b):
            return F.linear(x, v, b) * F.gelu(F.linear(x, w, a))

        self.check(
            layer, *(each.half() for each in (self.x, self.w, self.v, self.bias, random(128))), gated_bias_gelu=1
        )

    def test_a_gate_whose_weights_are_one_tensor(self):
        def layer(x, w, r):
            up, gate = F.linear(x, w).chunk(2, -1)
            return F.silu(gate) * up + r[..., :64].contiguous()

        self.check(layer, self.x, self.w, self.r, gated_silu_residual=1)
        self.emulated = False
        x, w = self.x, self.w
        self.check(lambda: F.gelu((y := F.linear(x, w))[..., :64]) * y[..., 64:], gated_gelu=1)
        # The same half twice, halves of the rows, a half that is also a result, and halves with a bias.
        self.check(lambda: F.gelu((y := F.linear(x, w))[..., :64]) * y[..., :64], linear=1)
        self.check(lambda: torch.mul(*F.linear(x, w).chunk(2, 0)), linear=1)
        self.check(lambda: ((y := F.linear(x, w).chunk(2, -1))[0] * y[1], y[1]), linear=1)
        self.check(lambda: F.glu(F.linear(x, w, self.bias)), linear_bias=1)

    def test_rope_with_a_table_that_the_batch_shares(self):
        def layer(x, w, cosines, sines):
            heads = F.linear(x, w).view(2, 9, 1, 128).transpose(1, 2)
            return heads * cosines + half_turn(heads) * sines

        self.check(layer, self.x, self.w, random(9, 128), random(9, 128), linear_rope=1)

    def test_an_intermediate_that_is_used_twice_ends_the_fold(self):
        self.emulated = False

        def layer(x, w, bias, r):
            before = F.linear(x, w, bias)
            return F.silu(before) + r, before.sum(1)

        self.check(layer, self.x, self.w, self.bias, self.r, linear_bias=1)

    def test_near_misses(self):
        self.emulated = False
        x, w, v = self.x, self.w, self.v
        # A curve that is nearly SiLU, halves that are swapped without a sign, and a gate from another input.
        self.check(lambda: (y := F.linear(x, w)) * torch.sigmoid(1.702 * y), linear_sigmoid=1)
        self.check(lambda: torch.cat(F.linear(x, w).chunk(2, -1)[::-1], -1) * 2, linear=1)
        self.check(lambda: F.silu(F.linear(x, w)) * F.linear(x + 1, v), linear_silu_scale=1, linear=1)
        # A square product, to which its own transpose and a column are added.
        square, column = random(128, 64), random(128, 1)
        self.check(lambda: (y := F.linear(square, w)) + y.t(), linear=1)
        self.check(lambda: F.linear(square, w).t() + column, linear_bias=1)
        self.check(lambda: F.linear(x, w) + self.r.expand(3, 2, 9, 128), linear=1)

    def test_products_that_are_left(self):
        x, w = self.x[0], self.w
        self.check_refused("it is in float32", lambda: F.linear(x.float(), w.float()))
        self.check_refused("it has an alpha", lambda: torch.addmm(self.bias, x, w.t(), beta=0.5))
        self.check_refused("would have to be copied", lambda: F.linear(x[:, :32], w[:, :32]))

    def test_as_strided_sees_the_layout_of_eager(self):
        self.emulated = False
        x, w, r = self.x[0], self.w, random(128, 9).t()
        self.check(lambda: (r + F.linear(x, w)).as_strided((5, 7), (3, 2)), linear_residual=1)


class Norms(Refusing):
    def setUp(self):
        super().setUp()
        self.x, self.weight = random(3, 5, 96) + 1, random(96)

    def test_a_residual_whose_sum_is_kept_and_a_weight_in_f32(self):
        def norm(x, r, weight):
            total = x + r
            kept = total * 2
            wide = total.float()
            return kept, (wide * torch.rsqrt((wide * wide).mean(-1, keepdim=True) + 0.5) * (1 + weight.float())).to(x)

        self.check(norm, self.x, random(3, 5, 96), self.weight, rmsnorm_residual=1)

    def test_a_layer_norm_that_is_written_out_and_has_no_weight(self):
        def norm(x):
            mean = x.mean(-1, keepdim=True)
            return (x - mean) / torch.sqrt((x - mean).pow(2).mean(-1, keepdim=True) + 1e-3)

        self.check(norm, self.x, layernorm=1)

    def test_near_misses(self):
        self.emulated = False
        x = self.x

        def centred(by):
            return x - x.mean(by, keepdim=True)

        def variance(**options):
            return x.var(-1, keepdim=True, **options) + 1e-5

        scaled, plain = "what it scales is not", "it is not the plain mean square or variance"
        self.check_refused(scaled, lambda: x * variance(correction=0).rsqrt())
        self.check_refused(scaled, lambda: centred(-1) * (x.square().mean(-1, keepdim=True) + 1e-5).rsqrt())
        self.check_refused(scaled, lambda: centred(1) * variance(correction=0).rsqrt())
        self.check_refused(plain, lambda: centred(-1) * variance(correction=1).rsqrt())
        self.check_refused(plain, lambda: x * (x.square().mean(1, keepdim=True) + 1e-5).rsqrt())
        self.check_refused(plain, lambda: F.layer_norm(x, (5, 96)))
        # A factor for each row is no weight.
        square, rows = random(96, 96), random(96, 1)
        self.check(lambda: F.rms_norm(square, (96,), eps=1e-5) * rows, rmsnorm=1)


class Attention(Refusing):
    def setUp(self):
        super().setUp()
        self.q, self.k, self.v = (random(2, 2, 12, 64) for _ in range(3))

    def written_out(self, change=lambda scores: scores, axis=-1):
        weights = change(self.q @ self.k.transpose(-1, -2) / 8).softmax(axis, dtype=torch.float32)
        return weights.to(self.v.dtype) @ self.v, weights

    def test_grouped_heads_after_a_cache_with_a_scale(self):
        def attend(q, k, v):
            mask = torch.arange(12)[None, :] <= torch.arange(5)[:, None] + 7
            return F.scaled_dot_product_attention(q, k, v, mask, scale=0.3, enable_gqa=True)

        self.check(attend, random(2, 4, 5, 64), self.k, self.v, attention_causal=1)

    def test_written_out_with_a_bias_that_hides_whole_rows(self):
        bias = random(2, 1, 12, 12)
        bias[0, :, :, 8:] = bias[1, :, 3] = torch.finfo(bias.dtype).min
        self.check(lambda: self.written_out(lambda scores: scores + bias)[0], attention_biased=1)

    def test_a_window_that_the_graph_computes(self):
        def window(scores):
            return scores.masked_fill(~torch.ones(12, 12, dtype=torch.bool).tril().triu(-3), -torch.inf)

        self.check(lambda: self.written_out(window)[0], attention_window=1)

    def test_masks(self):
        self.emulated = False
        q, k, v = self.q, self.k, self.v
        attend, data = F.scaled_dot_product_attention, torch.rand(12, 12) < 0.7
        self.check(lambda: attend(q, k, v, is_causal=True), attention_causal=1)
        self.check(lambda: attend(q[:, :, :5], k, v, is_causal=True), attention_causal=1)
        self.check(lambda: attend(q, k, v, torch.ones(12, 12, dtype=torch.bool)), attention=1)
        self.check(lambda: attend(q, k, v, torch.ones(12, 12, dtype=torch.bool).tril(1)), attention_masked=1)
        self.check(
            lambda: self.written_out(lambda scores: scores.masked_fill(~data, -torch.inf))[0], attention_masked=1
        )
        # Heads that are tiled are not in the order of grouped heads.
        wide = random(2, 4, 12, 64)
        self.check(lambda: attend(wide, k.repeat(1, 2, 1, 1), v.repeat(1, 2, 1, 1)), attention=1)

    def test_near_misses(self):
        q, k, v = self.q, self.k, self.v
        attend, by_head = F.scaled_dot_product_attention, torch.rand(2, 12, 12) < 0.7
        self.check_refused("its softmax is not over the keys", lambda: self.written_out(axis=-2)[0])
        self.check_refused("also used elsewhere", self.written_out)
        self.check_refused("changed by more than a scale", lambda: self.written_out(torch.tanh)[0])
        self.check_refused("differs from head to head", lambda: attend(q, k, v, by_head))
        self.check_refused("its heads have 32 elements", lambda: attend(q[..., :32], k[..., :32], v[..., :32]))
