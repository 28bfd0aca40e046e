"""The back end's path for a GPU: the real `tune`, corpus, `export` and launcher, between two stand-ins.

The times come from made-up recordings, and the driver only writes down what it is asked to launch.
"""

import ctypes
import os
import re
import shlex
import sys
from unittest import mock

import warpsmith
from compiling import Compiling, random, torch
from support import CARD, PROGRAM
from warpsmith import corpus, exports, selection

F = torch.nn.functional
DRIVER = PROGRAM.parents[1] / "tests/stand-in/libcuda.so.1"


def norm(x, weight):
    return F.rms_norm(x, (64,), weight, 1e-5)


def load_for_cpu_tensors(entries, path):
    routines = exports.load_export(entries, path)
    for name, package in list(sys.modules.items()):
        if name.startswith("warpsmith_export"):
            package._on_gpu = lambda _device, work, *given: work(7, *given)
    return routines


class Selection(Compiling):
    def setUp(self):
        if not DRIVER.exists():
            self.skipTest(f"there is no {DRIVER}; build the target stand-in-driver")
        super().setUp()
        self.driver = ctypes.CDLL(str(DRIVER))
        self.driver.stand_in_journal.restype = ctypes.c_char_p
        self.launches()
        self.weight = random(64)
        [entry] = warpsmith.capture(norm, random(8, 64), self.weight).entries
        self.name = entry.member.name

        self.log, script = self.folder / "commands", self.folder / "program"
        log, program, recordings = (shlex.quote(str(path)) for path in (self.log, PROGRAM, self.folder / "recordings"))
        script.write_text(
            f'#!/bin/sh\necho "$1" >> {log}\n'
            f'[ "$1" = tune ] && set -- "$@" --replay {recordings}\nexec {program} "$@"\n'
        )
        script.chmod(0o755)
        self.enter(mock.patch.dict(os.environ, WARPSMITH=str(script)))
        self.enter(mock.patch.object(corpus, "SOURCE", "replayed"))
        self.enter(mock.patch.object(selection, "card_of", lambda _device: CARD))
        self.enter(mock.patch.object(selection, "load_export", load_for_cpu_tensors))
        self.enter(mock.patch("sys.stderr"))
        for name, stand_in in (("alloc", lambda _bytes, _stream: 4096), ("delete", id)):
            self.enter(mock.patch.object(torch._C, f"_cuda_cudaCachingAllocator_raw_{name}", stand_in, create=True))

    def commands(self):
        """Those that were run since the last look."""
        self.log.touch()
        commands = self.log.read_text().split()
        self.log.unlink()
        return commands

    def launches(self):
        return [line for line in self.driver.stand_in_journal(False).decode().splitlines() if " grid " in line]

    def compiled(self, function=norm, dynamic=False, **options):
        torch._dynamo.reset()
        options = {"corpus": self.folder / "corpus.db", "budget": 1} | options
        return torch.compile(function, backend="warpsmith", options=options, dynamic=dynamic)

    def test_a_winner_is_tuned_once_and_launched_on_the_current_stream(self):
        self.record(self.name, {"M": 8, "N": 64}, ours_us=5, pytorch_us=6)
        for expected in (["tune", "export"], ["export"]):
            self.assertEqual(self.compiled()(random(2, 4, 64), self.weight).shape, (2, 4, 64))
            self.assertEqual(self.commands(), expected)
            [launch] = self.launches()
            self.assertIn(f"{self.name}_rows grid 8,1,1 block 256,1,1 on 7", launch)

        # Inductor would have fused this norm with the tanh, which the measurement says nothing about.
        self.compiled(lambda x: norm(x.tanh(), self.weight))(random(8, 64))
        self.assertEqual(self.launches(), [])

    def test_a_loser_is_tuned_once_and_left(self):
        self.record(self.name, {"M": 8, "N": 64}, ours_us=6, pytorch_us=5)
        x = random(8, 64)
        with self.assertLogs("warpsmith", "WARNING") as said:
            for expected in (["tune"], []):
                self.assert_close(self.compiled()(x, self.weight), norm(x, self.weight))
                self.assertEqual(self.commands(), expected)
        self.assertEqual(len(said.output), 1)
        self.assertIn("no kernel was measured to be faster", said.output[0])

    def test_dynamic_sizes_get_the_kernel_only_where_its_gain_is_sure(self):
        for rows, ours_us in ((22, 9), (40, 5), (20, 5)):
            self.record(self.name, {"M": rows, "N": 64}, ours_us, pytorch_us=6)
            x = random(rows, 64)
            torch._dynamo.mark_dynamic(x, 0)
            compiled = self.compiled(dynamic=None)
            compiled(x, self.weight)
        self.launches()
        for rows, launches in ((20, 1), (18, 1), (16, 0), (36, 1), (41, 0), (22, 0), (30, 0), (3, 0), (500, 0)):
            x = random(rows, 64)
            result = compiled(x, self.weight)
            self.assertEqual(len(self.launches()), launches, rows)
            if not launches:
                self.assert_close(result, norm(x, self.weight))
        self.assertEqual(self.commands().count("tune"), 3)

    def test_a_gain_over_a_size_that_suits_pytorch_badly_does_not_carry_to_others(self):
        """At the rate that it has with 20 rows, PyTorch would take 5.85 us for 39."""
        for rows, ours_us, pytorch_us in ((20, 4, 3), (40, 7, 8)):
            self.record(self.name, {"M": rows, "N": 64}, ours_us, pytorch_us=pytorch_us)
            x = random(rows, 64)
            torch._dynamo.mark_dynamic(x, 0)
            compiled = self.compiled(dynamic=None)
            compiled(x, self.weight)
        self.launches()
        for rows, launches in ((40, 1), (39, 0)):
            compiled(random(rows, 64), self.weight)
            self.assertEqual(len(self.launches()), launches, rows)

    def test_a_dynamic_graph_gets_the_kernel_whichever_size_comes_first(self):
        for rows, ours_us in ((22, 9), (40, 5)):
            self.record(self.name, {"M": rows, "N": 64}, ours_us, pytorch_us=6)
            self.compiled()(random(rows, 64), self.weight)
        for lost_or_never_tuned in (22, 7):
            compiled, x = self.compiled(dynamic=None, budget=0), random(lost_or_never_tuned, 64)
            torch._dynamo.mark_dynamic(x, 0)
            self.launches()
            self.assert_close(compiled(x, self.weight), norm(x, self.weight))
            self.assertEqual(self.launches(), [])
            compiled(random(40, 64), self.weight)
            self.assertEqual(len(self.launches()), 1)

    def test_a_kernel_that_writes_caches_is_tuned_once_for_all_their_lengths(self):
        x, at, weights = random(1, 1, 64), torch.tensor([3]), [random(64, 64) for _ in range(3)]

        def step(keys, values):
            rows = norm(x, self.weight)
            q, k, v = (F.linear(rows, w).view(1, 1, 1, 64).transpose(1, 2) for w in weights)
            return F.scaled_dot_product_attention(q, keys.index_copy_(2, at, k), values.index_copy_(2, at, v))

        streaming = dict(BM=1, BN=16, BK=512, WN=16, WARPS=8, STAGES=4, PER_SM=2, SPLIT=1, REHEARSE=1)
        split = dict(WARPS=4, STAGES=3, PER_SM=2, JOIN="last_block")
        for entry in warpsmith.capture(step, random(1, 1, 32, 64), random(1, 1, 32, 64)).entries:
            self.record(entry.member.name, dict(entry.shape), 5, 6, streaming if entry.member.changed else split)
        for keys, budget, expected in ((32, 2, ["streaming", "attend"]), (48, 0, ["streaming"])):
            self.compiled(step, budget=budget)(random(1, 1, keys, 64), random(1, 1, keys, 64))
            self.assertEqual(re.findall(r"_([a-z]+) grid", "\n".join(self.launches())), expected)

    def test_an_attention_that_loses_is_still_spared_a_mask_that_hides_nothing(self):
        def attend(q):
            return F.scaled_dot_product_attention(q, q, q, torch.ones(8, 8, dtype=torch.bool))

        q = random(1, 2, 8, 64)
        [entry] = warpsmith.capture(attend, q).entries
        self.enter(mock.patch.object(selection, "read_speedups", lambda *_: {entry: corpus.Speedup(0.9, 6)}))
        self.enter(mock.patch.object(selection, "by_pytorch", self.watched))
        self.emulated = False
        self.assert_close(self.compiled(attend)(q), attend(q))
        self.assertEqual(self.ran, {"attention": 1})
        self.assertNotIn("attn_mask", entry.member.baseline)

    def test_nothing_is_tuned_with_a_budget_of_0_and_a_failure_leaves_the_graph(self):
        x = random(8, 64)
        with self.assertLogs("warpsmith", "WARNING") as said:
            self.assert_close(self.compiled(budget=0)(x, self.weight), norm(x, self.weight))
            self.assertEqual(self.commands(), [])
            # The real program finds no GPU.
            with mock.patch.dict(os.environ, WARPSMITH=str(PROGRAM)):
                self.assert_close(self.compiled()(x, self.weight), norm(x, self.weight))
        self.assertIn("has no results for its operators", said.output[0])
        self.assertIn("GPU", said.output[1])

    def test_a_file_that_is_no_corpus_is_refused(self):
        (self.folder / "corpus.db").write_text("some notes")
        with self.assertRaisesRegex(torch._dynamo.exc.BackendCompilerFailed, "cannot read the corpus"):
            self.compiled()(random(8, 64), self.weight)
