"""Stored results: every released format opens whole, reading changes nothing, and totals are per workload."""

import gzip
import random
import re
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

from support import ROOT, Case

RELEASE = "7de4837"
RELEASED = ROOT.parent / "shared/released" / RELEASE / "corpus.db"
FORMAT = 2
READERS = [["corpus", "list"], ["corpus", "show"], ["status"], ["report", "-o", "report.html"], ["export", "-o", "out"]]


def dump(path):
    with closing(sqlite3.connect(path)) as database:
        return list(database.iterdump())


def files_in(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


class Formats(Case):
    """tests/corpora/README.md says how the samples were made."""

    def sample(self, format):
        self.corpus.write_bytes(gzip.decompress((ROOT / f"tests/corpora/format{format}.db.gz").read_bytes()))

    def sweep(self):
        self.record([4, 8], 3, statements="static_assert(A != 3 || B != 1); if (A == 3 && B == 3) return;")
        self.write("job.yaml", {"workload": [{"operator": "triple", "shapes": [{"M": 4}, {"M": 8}], "calls": 3}]})
        return self.call("sweep", "job.yaml", "--replay", "recordings", "--budget", 100, "--json")

    def write_nothing(self):
        self.call("corpus", "merge", self.corpus)

    def test_each_format_opens_whole_before_and_after_it_is_written(self):
        for format in range(1, FORMAT + 1):
            self.sample(format)
            for _ in range(2):
                self.assertEqual(self.call("corpus", "list", "--json")["outcomes"], 18)
                jobs = self.call("status", "--json")["sweeps"][0]["jobs"]
                self.assertEqual([(job["state"], job["variants"]) for job in jobs], [("done", 9)] * 2)
                self.assertEqual(self.call("report", "-o", "report.html", "--json")["entries"], 2)
                page = (self.folder / "report.html").read_text()
                for part in ("1.150x (1.139 to 1.161)", "static assertion failed", "never written", "REPLAYED"):
                    self.assertIn(part, page)
                kernels = self.call("export", "-o", "out", "--json")["kernels"]
                # Two variants tie: A = 3 with B = 2, and the other way round.
                self.assertEqual([sorted(kernel["best"]["genes"].values()) for kernel in kernels], [[2, 3]] * 2)
                self.write_nothing()
            self.assertEqual(self.query("PRAGMA user_version"), [(FORMAT,)])
            self.assertEqual(self.sweep()["evaluations"]["reused"], 18)

    def test_the_machines_faults_that_format_1_holds_are_tried_again_and_lose_a_merge(self):
        self.sample(1)
        healthy = shutil.copy(self.corpus, self.folder / "healthy.db")
        for b, status, reason in [
            (1, "compile_error", "the compiler died: Terminated"),
            (2, "crash", "it ended the worker: Killed"),
            (3, "timeout", "still running after 0.001 s"),
        ]:
            self.query(
                f"UPDATE outcomes SET status = '{status}', reason = '{reason}', time_us = NULL "
                f"""WHERE genes = '{{"A":"2","B":"{b}"}}'"""
            )
        self.call("corpus", "merge", self.corpus, "--corpus", healthy)
        self.assertEqual(
            [each["ok"] for each in self.call("corpus", "list", "--corpus", healthy, "--json")["settings"]], [7, 7]
        )

        counts = self.sweep()["evaluations"]
        self.assertEqual((counts["total"], counts["ok"], counts["reused"]), (6, 6, 12))

    def test_a_migration_that_is_killed_loses_nothing(self):
        self.sample(1)
        self.query(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600) INSERT INTO results "
            "SELECT id || i, setting, name || i, best, document, image, plan, stored_at FROM results, n"
        )
        original, before = self.corpus.read_bytes(), dump(self.corpus)
        self.write_nothing()
        after = dump(self.corpus)

        rng, log, undone = random.Random(3), self.folder / "warpsmith.db-wal", 0
        self.write("empty.db", b"")
        for _ in range(6):
            self.corpus.write_bytes(original)
            with self.start("corpus", "merge", "empty.db") as process:
                # The log grows as the migration writes.
                size = rng.randrange(100_000, len(original) // 3)
                while process.poll() is None and not (log.exists() and log.stat().st_size > size):
                    time.sleep(0.0005)
                process.kill()
            self.assertEqual(self.call("corpus", "list", "--json")["outcomes"], 18)
            left = dump(self.corpus)
            self.assertTrue(left in (before, after))
            undone += left == before
            self.write_nothing()
            self.assertTrue(dump(self.corpus) == after)
        self.assertGreater(undone, 0)

    def test_reading_changes_nothing_and_makes_no_file(self):
        shelf = self.folder / "shelf"
        shelf.mkdir()
        self.corpus = shelf / "a?b#c%41.db"
        for format in range(1, FORMAT + 1):
            self.sample(format)
            with closing(sqlite3.connect(self.corpus)) as writer:
                # First alone, then beside a writer whose last change is only in its log.
                for variants in (9, 5):
                    before, changed = files_in(shelf), shelf.stat().st_mtime_ns
                    shelf.chmod(0o555)
                    for command in READERS:
                        self.call(*command, "--corpus", self.corpus)
                    self.call("corpus", "merge", self.corpus)
                    status = self.call("status", "--corpus", self.corpus, "--json")
                    shelf.chmod(0o755)
                    self.assertEqual(status["sweeps"][0]["jobs"][0]["variants"], variants)
                    self.assertEqual((files_in(shelf), shelf.stat().st_mtime_ns), (before, changed))
                    with writer:
                        writer.execute("UPDATE sweeps SET variants = 5")

    def test_damage_anywhere_is_found_before_anything_is_written(self):
        for format in range(1, FORMAT + 1):
            self.sample(format)
            [(page,)] = self.query("SELECT rootpage FROM sqlite_master WHERE name = 'rewrites'")
            whole = self.corpus.read_bytes()
            damaged = whole[: (page - 1) * 4096] + b"x" * 4096 + whole[page * 4096 :]
            self.corpus.write_bytes(damaged)
            self.record([8], 2)
            output = self.call("tune", "plain.kern", "--replay", "recordings", code=2)
            self.assertIn("cannot be used as a corpus", output)
            self.assertEqual(self.corpus.read_bytes(), damaged)


class Released(Case):
    def test_the_corpus_from_a_gpu_serves_every_command(self):
        if not RELEASED.exists():
            self.skipTest(f"{RELEASED} is absent")
        shutil.copyfile(RELEASED, self.corpus)
        bests = {best for (best,) in self.query("SELECT best FROM results")}
        self.call("corpus", "merge", self.corpus, "--corpus", "merged.db")
        for corpus in (["--corpus", self.corpus], ["--corpus", "merged.db"]):
            self.assertEqual(self.call("corpus", "list", *corpus, "--json")["outcomes"], 52)
            self.assertEqual(
                {each["best"]["id"] for each in self.call("corpus", "show", *corpus, "--json")["results"]}, bests
            )
            self.assertEqual(self.call("report", *corpus, "--json")["entries"], 5)
            jobs = self.call("status", *corpus, "--json")["sweeps"][0]["jobs"]
            self.assertEqual([job["state"] for job in jobs], ["done"] * 2)
            self.assertEqual(
                {each["best"]["id"] for each in self.call("export", "-o", "out", *corpus, "--json")["kernels"]}, bests
            )
        softmax = self.call("corpus", "show", "softmax", "--json")["results"][0]["best"]["id"]
        again = self.call("reproduce", softmax, "--json")
        self.assertTrue(again["ok"])
        self.assertTrue(any("prelude" in each for each in again["differences"]))

    def test_templates_that_were_copied_out_compile_against_todays_helpers(self):
        archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE, "templates"], capture_output=True)
        if archive.returncode != 0:
            self.skipTest(f"this checkout has no {RELEASE}")
        subprocess.run(["tar", "-x", "--exclude=include"], cwd=self.folder, input=archive.stdout, check=True)
        operators = [str(path) for path in self.folder.glob("templates/*/*.op")]
        self.write("all.yaml", {"workload": [{"operator": path} for path in operators]})
        variants = self.call("check", "all.yaml", "--compile-only", "--variants", 1, "--json")["variants"]
        self.assertEqual((len(operators), {variant["status"] for variant in variants}), (14, {"ok"}))


class Totals(Case):
    def test_totals_are_per_workload(self):
        self.record([4, 8, 16], 2)
        for name, shapes in [("first", [4, 8]), ("second", [8])]:
            entries = [{"name": f"m{m}", "operator": "triple", "shape": {"M": m}, "calls": 2} for m in shapes]
            self.write(f"{name}.yaml", {"workload": entries})
        self.write("alone.yaml", {"operator": "triple", "shape": {"M": 16}})
        self.write("night.yaml", {"sweep": ["first.yaml", "second.yaml", "alone.yaml"], "budget": 100})
        sweep = ("sweep", "night.yaml", "--replay", "recordings")

        # The best variant takes 21 us for each row.
        totals = [("first", "504.0"), ("second", "336.0")]
        self.assertEqual(re.findall(r"(\w+): ([\d.]+) us in all", self.call(*sweep)), totals)
        shares = [round(result["time_share"], 2) for result in self.call(*sweep, "--json")["results"]]
        self.assertEqual(shares, [0.33, 0.67, 1, 1])
        self.call("report")
        self.assertEqual(re.findall(r"(\w+): ([\d.]+) us in all", (self.folder / "report.html").read_text()), totals)

    def test_a_workload_is_summed_up_and_its_details_come_on_request(self):
        self.record([4, 8], 2)
        self.write("job.yaml", {"workload": [{"operator": "triple", "shapes": [{"M": 4}, {"M": 8}]}]})
        brief = self.call("tune", "job.yaml", "--replay", "recordings")
        self.assertEqual((brief.count("none was timed"), brief.count("Reproduce")), (2, 0))
        self.assertIn("(replayed)", brief)
        self.assertEqual(self.call("tune", "job.yaml", "--replay", "recordings", "--details").count("Reproduce"), 2)

    def test_two_operators_of_one_name_are_not_compared(self):
        def other_winners():
            self.call("tune", "plain.kern", "--replay", "recordings")
            return sum(len(each["other_winners"]) for each in self.call("corpus", "show", "--json")["results"])

        def edit(name, old, new):
            self.write(name, (self.folder / name).read_text().replace(old, new))

        self.record([8], 2)
        other_winners()
        edit("recordings/m8.json", "<made-up>", "second")
        edit("recordings/m8.csv", "1,1,ok,0.", "1,1,ok,1.")
        self.assertEqual(other_winners(), 2)
        edit("recordings/m8.json", "second", "third")
        edit("triple.op", "1e-5", "1e-6")
        self.assertEqual(other_winners(), 2)

    def test_a_report_of_an_import_with_an_empty_cell(self):
        self.write("other.csv", "A,B,status,time_ms\n1,,ok,1\n2,1,ok,2\n3,2,ok,3\n")
        self.call("corpus", "import", "other.csv")
        self.assertEqual(self.call("report", "--json")["entries"], 1)
