"""Compiles through the back end, and sees which kernels run."""

import functools
import logging
from collections import Counter
from unittest import mock

from support import Case, need

torch = need("torch")

from torch._inductor.fx_passes.post_grad import view_to_reshape  # noqa: E402
from warpsmith import backend, emulator, kernels  # noqa: E402


def random(*shape, scale=1.0, dtype=torch.bfloat16):
    return (torch.randn(*shape) * scale).to(dtype)


def without_code_generation(module, _inputs, **_options):
    """Stands in for Inductor's last stage, whose C++ takes seconds to compile."""
    view_to_reshape(module)
    module.recompile()
    return torch._functorch.aot_autograd.make_boxed_func(module.forward)


class Compiling(Case):
    """`ran` counts the kernels' calls by label. Each call is also checked against its member's baseline."""

    # Without the emulator, a test shows that the graph is rewritten rightly, and that the baselines are right.
    emulated = True

    def setUp(self):
        super().setUp()
        torch.manual_seed(0)
        torch._dynamo.reset()
        backend._say_once.cache_clear()
        self.ran, self.members = Counter(), set()
        self.enter(torch.no_grad())
        self.enter(mock.patch.object(backend.log, "handlers", [logging.NullHandler()]))
        self.enter(mock.patch.object(backend, "on_emulator", self.watched))
        self.inductor = backend.compile_fx
        quick = functools.partial(backend.compile_fx, inner_compile=without_code_generation)
        self.enter(mock.patch.object(backend, "compile_fx", quick))

    def use_all_of_inductor(self):
        backend.compile_fx = self.inductor

    def watched(self, member):
        self.members.add(member)

        def routine(tensors, dims):
            self.ran[member.label] += 1
            if not self.emulated:
                return kernels.by_pytorch(member)(tensors, dims)
            copies = {name: tensors[name].clone() for name in member.changed}
            expected = kernels.by_pytorch(member)(tensors | copies, dims)
            outputs = emulator.on_emulator(member)(tensors, dims)
            self.assert_close((outputs, {name: tensors[name] for name in copies}), (expected, copies))
            return outputs

        return routine

    def assert_close(self, actual, expected, limit=0.02):
        actual, expected = map(torch.utils._pytree.tree_leaves, (actual, expected))
        for ours, theirs in zip(actual, expected, strict=True):
            self.assertEqual((ours.shape, ours.dtype), (theirs.shape, theirs.dtype))
            self.assertLessEqual(float((ours.float() - theirs.float()).norm()), limit * float(theirs.float().norm()))

    def compiled(self, function, **settings):
        return torch.compile(function, backend="warpsmith", options={"device": "cpu"}, **settings)

    def check(self, function, *arguments, **ran):
        """The result must be eager's, and exactly these kernels must have run."""
        self.ran.clear()
        self.assert_close(self.compiled(function, dynamic=False)(*arguments), function(*arguments))
        self.assertEqual(dict(self.ran), ran)
