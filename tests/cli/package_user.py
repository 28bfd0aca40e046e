"""Uses the package that test_package.py exports, in the Python that has PyTorch."""

import ctypes
import os
import struct
import unittest
from unittest import mock

import torch
import tuned
from torch.fx.experimental.proxy_tensor import make_fx

DRIVER = ctypes.CDLL(os.environ["STAND_IN"])
DRIVER.stand_in_journal.restype = ctypes.c_char_p


def journal():
    return DRIVER.stand_in_journal(False).decode()


class User(unittest.TestCase):
    def setUp(self):
        self.on_gpu, tuned._on_gpu = tuned._on_gpu, lambda _device, work, *given: work(7, *given)
        self.addCleanup(setattr, tuned, "_on_gpu", self.on_gpu)
        self.allocate, self.release = mock.Mock(return_value=4096), mock.Mock()
        allocator = mock.patch.multiple(
            torch._C,
            create=True,
            _cuda_cudaCachingAllocator_raw_alloc=self.allocate,
            _cuda_cudaCachingAllocator_raw_delete=self.release,
        )
        allocator.start()
        self.addCleanup(allocator.stop)
        journal()

    def test_a_call_has_the_shape_the_stream_and_pytorchs_scratch(self):
        self.assertEqual([len(tuned.halves(torch.ones(m, 32))) for m in (3, 9, 9)], [3, 5, 5])
        calls = journal()
        self.assertEqual(calls.count("halves_only grid 5,1,1 block 32,1,1 on 7"), 2)
        self.assertIn("clear 36", calls)
        self.assertNotIn("allocate", calls)
        self.assertEqual(self.allocate.mock_calls, [mock.call(1024, 7)] * 3)
        self.assertEqual(self.release.mock_calls, [mock.call(4096)] * 3)

    def test_a_call_that_is_refused_gives_its_scratch_back(self):
        misaligned = torch.ones(9 * 32 + 1)[1:].view(9, 32)
        tuned.halves(torch.ones(9, 32))
        self.assertRaisesRegex(RuntimeError, "not aligned", tuned.halves, misaligned)
        self.assertEqual((self.allocate.call_count, self.release.call_count), (2, 2))

    def test_bad_tensors_are_refused(self):
        tuned.halves(torch.ones(32, 32))
        # The output's rows are not the input's, so leading dims cannot stand for them.
        for x in (torch.ones(2, 32, 32), torch.ones(32, 32, dtype=torch.half)):
            self.assertRaisesRegex(ValueError, "x must be a torch.float32 tensor of shape", tuned.halves, x)
        self.assertRaisesRegex(
            ValueError, "y is changed in place", tuned.bump, torch.ones(32, 32).t(), torch.ones(32, 32)
        )
        self.assertRaisesRegex(RuntimeError, "no kernel covers M=8 N=33", tuned.halves, torch.ones(8, 33))
        tuned._on_gpu = self.on_gpu
        self.assertRaisesRegex(ValueError, "must be on a GPU", tuned.halves, torch.ones(8, 32))

    def test_arguments_have_names_and_a_description(self):
        self.assertEqual(tuned.add(lambda_=torch.ones(32), x=torch.ones(3, 32), r=torch.ones(3, 32)).shape, (3, 32))
        self.assertIn("add(x, r, lambda_) -> y\n", tuned.add.__doc__)
        self.assertIn("y: float32 [(M > 4) ? (cdiv(M, 2)) : M, N]\nTuned at M=8 N=32", tuned.halves.__doc__)

    def test_inputs_may_be_named_by_their_place(self):
        x, weight = torch.ones(3, 32), torch.ones(32)
        for add in (tuned.add, torch.ops.tuned.add):

            def by_place(x, weight, add=add):
                return add(t2=weight, t0=x, t1=x)

            for function in (by_place, torch.compile(by_place, backend="aot_eager", fullgraph=True)):
                self.assertEqual(function(x, weight).shape, (3, 32))
            self.assertRaisesRegex(TypeError, "given twice among x, t0", add, x=x, t0=x, t1=x, t2=weight)

    def test_a_place_wins_over_an_input_of_that_name(self):
        self.assertIn("crossed(t1_, t0_) -> y\n", tuned.crossed.__doc__)
        self.assertEqual(tuned.crossed(t0=torch.ones(3, 32), t1=torch.ones(32)).shape, (3, 32))

    def test_leading_dims_stand_for_the_rows(self):
        compiled = torch.compile(lambda *given: tuned.add(*given), backend="aot_eager", dynamic=True, fullgraph=True)
        for add in (tuned.add, compiled):
            self.assertEqual(add(torch.ones(2, 5, 32), torch.ones(10, 32), torch.ones(32)).shape, (2, 5, 32))
            self.assertIn("add_only grid 10,1,1", journal())
        with self.assertRaisesRegex(ValueError, r"r starts with \[5, 2\], not with \[2, 5\]"):
            tuned.add(torch.ones(2, 5, 32), torch.ones(5, 2, 32), torch.ones(32))

    def test_the_kernel_gets_a_strided_input_as_a_contiguous_copy(self):
        x, seen = torch.randn(8, 64)[:, 32:], []

        def read(_number, pointers, *_):
            seen[:] = (ctypes.c_float * x.numel()).from_address(struct.unpack_from("P", pointers)[0])

        with mock.patch.object(tuned._LAUNCHER, "call", read):
            tuned.halves(x)
        self.assertEqual(seen, x.flatten().tolist())

    def test_a_repeated_call_skips_the_dispatcher_unless_something_is_tracing(self):
        x = torch.ones(6, 32)
        tuned.halves(x)
        with mock.patch.object(tuned.halves, "_op", side_effect=AssertionError("dispatched")):
            self.assertEqual(tuned.halves(x).shape, (3, 32))
        self.assertEqual(journal().count("halves_only"), 2)
        self.assertIn("torch.ops.tuned.halves", make_fx(lambda given: tuned.halves(given))(x).code)
        self.assertEqual(torch.vmap(tuned.halves)(torch.ones(2, 6, 32)).shape, (2, 3, 32))
        self.assertEqual(tuned.halves(x.to("meta")).device.type, "meta")
        self.assertTrue(tuned.halves(x.requires_grad_()).requires_grad)
        with torch.no_grad():
            self.assertFalse(any(tuned.halves(x).requires_grad for _ in range(2)))
        self.assertTrue(tuned.halves(x).requires_grad)

    def test_a_call_that_differs_from_the_last_gets_its_own_result(self):
        self.assertEqual([len(tuned.halves(torch.ones(m, 32))) for m in (9, 9, 9, 3, 3, 3, 9)], [5, 5, 5, 3, 3, 3, 5])
        self.assertRaisesRegex(ValueError, "must be a torch.float32", tuned.halves, torch.ones(9, 32).half())
        for wrong in ((), (3,), (torch.ones(9, 32), 1)):
            tuned.halves(torch.ones(9, 32))
            self.assertRaisesRegex(RuntimeError, "halves", tuned.halves, *wrong)

    def test_an_empty_batch_gives_an_empty_result(self):
        self.assertEqual(tuned.halves(torch.ones(0, 32)).shape, (0, 32))
        self.assertEqual(journal(), "")

    def test_only_a_kernel_that_depends_on_the_sms_is_pinned_to_their_number(self):
        # They were tuned for 132, and the stand-in has 114. `halves` names them in its estimate alone.
        self.assertRaisesRegex(RuntimeError, "no kernel covers", tuned.pinned, torch.ones(8, 32))

    def test_a_backward_pass_raises(self):
        def loss(x):
            return (x + tuned.halves(x)).sum()

        for function in (loss, torch.compile(loss, backend="aot_eager", fullgraph=True)):
            value = function(torch.ones(4, 32, requires_grad=True))
            self.assertRaisesRegex(RuntimeError, "tuned.halves has no gradient", value.backward)
        x = torch.ones(4, 32, requires_grad=True)
        (x + tuned.halves(x.detach())).sum().backward()
        self.assertTrue((x.grad == 1).all())

    def test_a_tensor_that_is_changed_in_place_gets_a_new_version(self):
        weight, saved = torch.ones(4, 32, requires_grad=True), torch.ones(4, 32)
        loss = (weight * saved).sum()
        tuned.bump(saved, torch.ones(4, 32))
        self.assertRaisesRegex(RuntimeError, "modified by an inplace operation", loss.backward)
        self.assertRaisesRegex(RuntimeError, "has no gradient", tuned.bump, saved, weight)
        with torch.inference_mode():
            tuned.bump(torch.ones(4, 32), weight)
        self.assertEqual(journal().count("bump_only"), 2)

    def test_torch_compile_traces_it_with_dynamic_shapes(self):
        compiled = torch.compile(lambda x: tuned.halves(x) * 2, backend="aot_eager", dynamic=True, fullgraph=True)
        self.assertEqual([len(compiled(torch.ones(m, 32))) for m in (9, 12, 3)], [5, 6, 3])


if __name__ == "__main__":
    unittest.main()
