"""Decoding with a static cache: the launches that a layer takes, and the near misses that must take more."""

import copy
import re
from collections import Counter

import warpsmith
from compiling import Compiling, random, torch
from test_folds import half_turn
from test_models import DECODER, build, transformers
from torch._inductor.utils import run_and_get_code

F = torch.nn.functional
AFTER_THE_CACHE = {"attention_decode_masked": 1, "linear_residual": 2, "norm_gated_silu": 1}
LLAMA = {"norm_projections_rope_cache": 1} | AFTER_THE_CACHE
QWEN3 = {"norm_projections": 1, "head_norm_rope_cache": 1} | AFTER_THE_CACHE


def decoder(kind, **settings):
    return build(kind, transformers.AutoModelForCausalLM, **DECODER | {"head_dim": 64} | settings)


def launches(layer, layers=1, steps=1):
    return {label: calls * layers * steps for label, calls in layer.items()} | {"norm_linear": steps}


class Models(Compiling):
    def decode(self, model, step, batch, steps, tokens=1):
        """The first sequence is padded. Returns each step's logits, and then the caches and their lengths."""
        ids = torch.randint(128, (batch, 5 + steps * tokens), generator=torch.Generator().manual_seed(1))
        mask, cache = torch.ones(batch, 24, dtype=torch.long), transformers.StaticCache(model.config, max_cache_len=24)
        mask[0, :2] = 0
        positions = (mask.cumsum(1) - 1).clamp(min=0)
        model(ids[:, :5], attention_mask=mask, position_ids=positions[:, :5], past_key_values=cache)
        logits = []
        for start in range(5, ids.shape[1], tokens):
            new, at = (each[:, start : start + tokens].clone() for each in (ids, positions))
            logits.append(step(new, attention_mask=mask, position_ids=at, past_key_values=cache).logits)
        return torch.stack(logits), [(each.keys, each.values, each.cumulative_length) for each in cache.layers]

    def check_model(self, model, layer, batch, steps, tokens=1):
        exact = copy.deepcopy(model).float()
        runs = ((exact, exact), (model, model), (model, self.compiled(model, dynamic=False)))
        exact, eager, ours = (self.decode(*run, batch, steps, tokens) for run in runs)
        self.assert_close(ours, eager, 0.03)
        self.assertLess((ours[0] - exact[0]).norm(), 1.1 * (eager[0] - exact[0]).norm())
        self.assertEqual(dict(self.ran), launches(layer, model.config.num_hidden_layers, steps))

    def test_llama_takes_five_launches_a_layer(self):
        self.check_model(decoder("llama"), LLAMA, batch=2, steps=3)

    def test_norms_on_the_heads_take_a_sixth(self):
        self.check_model(decoder("qwen3", num_key_value_heads=2), QWEN3, batch=2, steps=1, tokens=2)

    def test_biases_and_one_sequence(self):
        self.emulated = False
        self.check_model(decoder("qwen2"), {"norm_projections_bias_rope_cache": 1} | AFTER_THE_CACHE, batch=1, steps=2)

    def test_inductor_adds_nothing_to_a_layer_and_copies_no_cache(self):
        self.emulated = False
        self.use_all_of_inductor()
        model = decoder("llama", num_hidden_layers=3)
        ours, [code] = run_and_get_code(self.decode, model, self.compiled(model, dynamic=False), 2, 2)
        self.assert_close(ours, self.decode(model, model, 2, 2))
        calls = re.findall(r"^ +(?:buf\d+ = )?(cpp_fused|torch\.ops\.\w+|extern_kernels)", code, re.MULTILINE)
        self.assertEqual(Counter(calls)["torch.ops.warpsmith"], 16)
        # What the layers share is ready before the first attention. Their counters advance after the logits.
        self.assertEqual(calls[-16:], ["torch.ops.warpsmith"] * 15 + ["cpp_fused"])
        self.assertNotRegex(code, r"empty_strided_cpu\(\(2, 1, 24, 64\)")


class NearMisses(Compiling):
    emulated = False

    def setUp(self):
        super().setUp()
        self.x, self.gain, self.weights = random(2, 1, 64), random(64), [random(128, 64, scale=0.2) for _ in range(3)]
        self.cosines, self.sines, self.at = random(64), random(64), torch.tensor([3])
        self.seen = torch.tensor([[1, 0, 1, 1, 0, 0, 1, 0]], dtype=torch.bool)

    def layer(self, write=lambda cache, at, new: cache.index_copy_(2, at, new), norm=F.rms_norm, values_at=None):
        def step(keys, values):
            rows = norm(self.x, (64,), self.gain, eps=1e-5)
            q, k, v = (F.linear(rows, w).view(2, 1, 2, 64).transpose(1, 2) for w in self.weights)
            q, k = (each * self.cosines + half_turn(each) * self.sines for each in (q, k))
            keys, values = write(keys, self.at, k), write(values, self.at if values_at is None else values_at, v)
            return F.scaled_dot_product_attention(q, keys, values, self.seen)

        return step

    def check_step(self, step, shape=(2, 2, 8, 64), **ran):
        self.ran.clear()
        torch._dynamo.reset()
        ours = [random(*shape), random(*shape)]
        theirs = copy.deepcopy(ours)
        self.assert_close((self.compiled(step)(*ours), ours), (step(*theirs), theirs))
        self.assertEqual(dict(self.ran), ran | {"attention_decode_masked": 1})

    def test_positions_before_heads_and_a_position_from_the_end(self):
        def write(cache, at, new):
            cache[:, at] = new.transpose(1, 2)
            return cache.transpose(1, 2)

        self.emulated, self.at = True, torch.tensor([-2])
        self.check_step(self.layer(write), (2, 8, 2, 64), norm_projections_rope_cache=1)

    def test_writes_that_are_left_to_pytorch(self):
        self.check_step(self.layer(), norm_projections_rope_cache=1)
        for step in (
            self.layer(values_at=torch.tensor([2])),
            self.layer(lambda cache, at, new: cache.index_add_(2, at, new)),
            self.layer(lambda cache, at, new: cache.index_copy(2, at, new)),
            self.layer(lambda cache, at, new: cache * 0.5 + cache.index_copy_(2, at, new)),
            self.layer(lambda cache, at, new: cache.index_copy_(2, at, new.transpose(0, 1))),
        ):
            self.check_step(step, norm_projections_rope=1)

    def test_only_weights_that_nothing_writes_are_read_early(self):
        layer = torch.nn.Linear(64, 64, dtype=torch.bfloat16)

        def settled(function):
            [entry] = warpsmith.capture(function, self.x, self.weights[0]).entries
            return "settled w;" in entry.member.text

        self.assertTrue(settled(lambda x, _: layer(x)))
        self.assertFalse(settled(lambda x, w: F.linear(x, w)))
        self.assertFalse(settled(lambda x, _: F.linear(x, layer.weight * 2)))
        self.assertFalse(settled(lambda x, _: (layer(x), layer.weight.mul_(2))))

    def test_norms_that_keep_their_own_launch(self):
        self.check_step(self.layer(norm=F.layer_norm), layernorm=1, projections_rope=1)

        def labels(rows, dtype=torch.bfloat16, also=lambda normed: None):
            x, gain, w = (each.to(dtype) for each in (random(rows, 64), self.gain, self.weights[0]))
            workload = warpsmith.capture(lambda: (F.linear(h := F.rms_norm(x, (64,), gain, 1e-5), w), also(h)))
            return {entry.member.label for entry in workload.entries}

        self.assertEqual(labels(64), {"norm_linear"})
        for apart in (labels(65), labels(1, torch.float16), labels(1, also=torch.exp)):
            self.assertEqual(apart, {"rmsnorm", "linear"})
