"""The back end among the rest of `torch.compile`: shapes, breaks, mutation, gradients and options."""

import os
from unittest import mock

from compiling import Compiling, random, torch

F = torch.nn.functional


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.k, self.v, self.out = (torch.nn.Linear(128, 128, dtype=torch.bfloat16) for _ in range(4))
        self.eps = 1e-5

    def forward(self, x):
        h = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + self.eps)
        q, k, v = (each(h).unflatten(2, (2, 64)).transpose(1, 2) for each in (self.q, self.k, self.v))
        return x + self.out(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))


KERNELS = ("rmsnorm", "projections_bias", "attention_causal", "linear_bias_residual")


class Backend(Compiling):
    emulated = False

    def test_inductor_compiles_the_rest_for_dynamic_shapes(self):
        self.use_all_of_inductor()
        block = Block()
        compiled = self.compiled(block, dynamic=True)
        with torch._dynamo.config.patch(error_on_recompile=True):
            for x in (random(3, 7, 128), random(2, 20, 128), random(5, 5, 128)):
                self.assert_close(compiled(x) - x, block(x) - x, 0.05)
        self.assertEqual(self.ran, dict.fromkeys(KERNELS, 3))

    def test_a_new_epsilon_is_compiled_in(self):
        block, x = Block(), random(2, 3, 128)
        compiled = self.compiled(block, dynamic=True)
        for block.eps in (1e-5, 4.0):
            self.assert_close(compiled(x) - x, block(x) - x, 0.05)
        self.assertEqual(self.ran["rmsnorm"], 2)

    def test_graph_breaks_and_mutated_inputs(self):
        def step(x, state, w):
            state += F.linear(x, w)
            torch._dynamo.graph_break()
            before = F.linear(state, w)
            state[0] = 0
            x.mul_(2)
            return before + F.linear(x, w), state

        x, state, w = random(4, 64), random(4, 64), random(64, 64, scale=0.1)
        ours, theirs = (x.clone(), state.clone()), (x.clone(), state.clone())
        result = self.compiled(step)(*ours, w)
        self.assert_close((result, ours), (step(*theirs, w), theirs))
        self.assertIs(result[1], ours[1])
        self.assertEqual(self.ran.total(), 3)

    def test_weights_are_read_where_they_lie(self):
        block, x, addresses = Block(), random(2, 4, 128), set()
        watched = self.watched

        def noting(member):
            def routine(tensors, dims):
                addresses.update(tensor.data_ptr() for tensor in tensors.values())
                return watched(member)(tensors, dims)

            return routine

        with mock.patch("warpsmith.backend.on_emulator", noting):
            self.compiled(block)(x)
        self.assertLessEqual({parameter.data_ptr() for parameter in block.parameters()}, addresses)

    def test_a_size_that_depends_on_the_data_is_left_to_pytorch(self):
        w = random(64, 64)
        with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
            self.check(lambda x: F.linear(F.linear(x, w)[x[:, 0] > 0], w), random(9, 64), linear=1)

    def test_the_branches_of_a_condition_are_left_to_pytorch(self):
        def choose(x, w):
            return torch.cond(x.sum() > 0, lambda y: F.linear(y, w), lambda y: y * 2, (F.linear(x, w),))

        self.check(choose, random(9, 64).abs(), random(64, 64), linear=1)

    def test_autocast(self):
        block = Block().float()
        with torch.autocast("cpu", torch.bfloat16):
            self.check(block, torch.randn(2, 4, 128), attention_causal=1, linear_bias=4)

    def test_a_graph_that_needs_gradients_is_left_whole(self):
        layer, x = torch.nn.Linear(64, 64, dtype=torch.bfloat16), random(4, 64)
        with torch.enable_grad(), self.assertLogs("warpsmith") as said:
            ours, theirs = (torch.autograd.grad(each(x).sum(), layer.weight) for each in (self.compiled(layer), layer))
        self.assert_close(ours, theirs)
        self.assertFalse(self.ran)
        self.assertIn("it needs gradients", said.output[0])

    def test_without_a_gpu_it_says_so_once(self):
        x, w = random(4, 64), random(64, 64)
        with self.assertLogs("warpsmith") as said:
            for function in (lambda: F.linear(x, w), lambda: F.linear(x, w) + 1):
                self.assert_close(torch.compile(function, backend="warpsmith")(), function())
        self.assertEqual(len(said.output), 1)
        self.assertIn("not on a GPU", said.output[0])

    def test_bad_options_are_named(self):
        def refused(cause, **options):
            with self.assertRaisesRegex(torch._dynamo.exc.BackendCompilerFailed, f"InputError: {cause}"):
                torch.compile(lambda x: x + 1, backend="warpsmith", options=options)(random(2))

        refused("unknown option 'budgit'", budgit="1m")
        refused("the option 'budget' is 'soon'", budget="soon")
        refused("the option 'device' is 'tpu'", device="tpu")
        refused("the corpus is", corpus=self.folder / "missing" / "corpus.db")
        with mock.patch.dict(os.environ, WARPSMITH_BUDGET="-1"):
            refused("WARPSMITH_BUDGET is '-1'")
