"""What the machine does to a run's processes is never stored as a variant's fault."""

import os
import random
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

from support import WARPSMITH, Case, children_of

TUNE = ("tune", "plain.kern", "--replay", "recordings", "--budget", 1000, "--strategy", "random", "--json")


def workers_of(process, role):
    found = []
    for pid in children_of(process.pid):
        with suppress(OSError):
            if Path(f"/proc/{pid}/cmdline").read_text().endswith(f"\0{role}\0"):
                found.append(pid)
    return found


def family_of(pid):
    return [pid, *(descendant for child in children_of(pid) for descendant in family_of(child))]


class Signals(Case):
    def setUp(self):
        super().setUp()
        self.record([8], 16)

    def strike(self, role, seed, hit):
        """Ten runs in new corpora, each hit at a seeded moment after a worker of this role has started."""
        rng, struck = random.Random(seed), 0
        for _ in range(40):
            for file in self.folder.glob("warpsmith.db*"):
                file.unlink()
            with self.start(*TUNE) as process:
                while process.poll() is None and not workers_of(process, role):
                    time.sleep(0.001)
                time.sleep(rng.uniform(0, 0.05))
                if workers := workers_of(process, role):
                    hit(process, workers, rng)
                errors = process.communicate()[1]
            if workers:
                self.assertEqual(self.query("SELECT status, reason FROM outcomes WHERE status != 'ok'"), [])
                yield process.returncode, errors
                if (struck := struck + 1) == 10:
                    return
        self.fail("the runs ended before they could be hit")

    def assert_whole(self):
        self.assertEqual(self.query("SELECT count(*) FROM outcomes WHERE status = 'ok'"), [(256,)])
        best = self.call("corpus", "show", "--json")["results"][0]["best"]
        self.assertEqual((best["genes"], best["checks"]["full"]), ({"A": 12, "B": 3}, True))

    def test_a_killed_worker_costs_nothing(self):
        def kill_one(_process, workers, rng):
            with suppress(ProcessLookupError):
                os.kill(rng.choice(workers), signal.SIGKILL)

        for role in ("compile", "device"):
            for code, errors in self.strike(role, 1, kill_one):
                self.assertEqual(code, 0, errors)
                self.assert_whole()

    def test_sigterm_to_every_process_stores_no_failure(self):
        def terminate_all(process, _workers, rng):
            family = family_of(process.pid)
            rng.shuffle(family)
            for pid in family:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)
                time.sleep(rng.uniform(0, 0.003))

        for role in ("compile", "device"):
            codes = []
            for code, _ in self.strike(role, 2, terminate_all):
                codes.append(code)
                self.call(*TUNE)
                self.assert_whole()
            # A run may have finished before its own signal came.
            self.assertLessEqual(set(codes), {0, 128 + signal.SIGTERM})
            self.assertIn(128 + signal.SIGTERM, codes)

    def test_a_fault_of_our_own_has_its_own_exit_code(self):
        program = self.folder / "broken/bin/warpsmith"
        program.parent.mkdir(parents=True)
        shutil.copy(WARPSMITH, program)
        (self.folder / "broken/share").symlink_to(Path(WARPSMITH).parents[1] / "share")
        # A worker whose answer is one byte that is no reply.
        worker = "#!/bin/sh\nprintf '\\1\\0\\0\\0\\0\\0\\0\\0\\377' >&3\nsleep 60\n"
        self.write("broken/libexec/warpsmith-worker", worker).chmod(0o755)
        self.assertIn("a fault in warpsmith itself", self.call("check", "plain.kern", code=4, executable=program))
