"""Workloads: how calls are counted, and what is saved."""

import json
import subprocess

import warpsmith
from compiling import random, torch
from support import PROGRAM, Case

F = torch.nn.functional


def calls(workload):
    return [(entry.member.label, dict(entry.shape)["N"], count) for entry, count in workload.entries.items()]


class Capture(Case):
    def test_calls_are_counted_over_layers_and_graph_breaks(self):
        def layer(x, w):
            x = F.linear(x, w)
            torch._dynamo.graph_break()
            return F.rms_norm(x, (64,))

        def model(x, w, *, head):
            return F.linear(layer(layer(layer(x, w), w), w), head).softmax(-1)

        with torch.device("meta"):
            workload = warpsmith.capture(model, random(8, 64), random(64, 64), head=random(256, 64))
        self.assertCountEqual(calls(workload), [("linear", 64, 3), ("rmsnorm", 64, 3), ("linear", 256, 1)])
        self.assertRegex(str(workload), r"3 +rmsnorm_\w+ +M=8 N=64")
        self.assertIn("1 exp", str(workload).partition("Left to PyTorch")[2])

    def test_a_whole_graph_is_not_run_and_the_most_work_comes_first(self):
        x, small, large = random(8, 64), random(64, 64), random(4096, 64)
        before = x.clone()
        workload = warpsmith.capture(lambda: F.linear(F.linear(x.add_(1), small), large))
        self.assertEqual(calls(workload), [("linear", 4096, 1), ("linear", 64, 1)])
        self.assertTrue(torch.equal(x, before))

    def test_fake_tensors_serve_as_weights(self):
        with torch._subclasses.FakeTensorMode():
            layer, x = torch.nn.Linear(64, 2**30, dtype=torch.float16), random(8, 64, dtype=torch.float16)
        self.assertEqual(calls(warpsmith.capture(layer, x)), [("linear_bias", 2**30, 1)])

    def test_check_accepts_a_saved_workload(self):
        x, w, bias = random(8, 64), random(64, 64), random(64)
        workload = warpsmith.capture(lambda: F.gelu(F.linear(F.layer_norm(x, (64,), bias, bias), w, bias)))
        for _ in range(2):
            job = workload.save(self.folder / "new")
        done = subprocess.run([PROGRAM, "check", job, "--variants", "1", "--json"], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        passed = {variant["entry"] for variant in json.loads(done.stdout)["variants"] if variant["status"] == "ok"}
        self.assertEqual(passed, {"layernorm", "linear_bias_gelu"})

        (self.folder / "workload.yaml").write_text("a user's own")
        self.assertRaisesRegex(warpsmith.InputError, "would be overwritten", workload.save, self.folder)

    def test_bad_input(self):
        self.assertRaisesRegex(warpsmith.InputError, "not a str", warpsmith.capture, "llama")
        empty = warpsmith.capture(torch.relu, random(4))
        self.assertRaisesRegex(warpsmith.InputError, "nothing to tune", empty.save, self.folder)
