import html.parser
import os
import random
import resource
import signal
import time
from pathlib import Path

from support import Case, children_of

SWEEP = ("sweep", "night.yaml", "--replay", "recordings")
NAME = "<script>alert('x')</script> \"$(touch pwned)\""


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Texts(html.parser.HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.text += data


class Sweep(Case):
    def night(self, budget, values=20):
        self.record([4, 8, 16], values)
        self.write("shapes.yaml", {"operator": "triple", "shapes": [{"M": 4}, {"M": 8}]})
        self.write("named.yaml", {"workload": [{"name": NAME, "operator": "triple", "shape": {"M": 16}, "calls": 3}]})
        self.write("night.yaml", {"sweep": ["shapes.yaml", "named.yaml"], "budget": budget})

    def reported(self):
        if not self.corpus.exists():
            return 0
        return sum(job["variants"] for sweep in self.call("status", "--json")["sweeps"] for job in sweep["jobs"])

    def test_a_sweep_that_is_killed_again_and_again_loses_and_repeats_nothing(self):
        budget = 7000
        self.night(budget, values=50)
        rng, kept, reported, stopped = random.Random(8), set(), 0, 0
        for kill in range(20):
            number = [signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGINT][kill % 5]
            with self.start(*SWEEP, "--strategy", "random") as process:
                # A quarter of the kills come during the start, and the others once more has been stored.
                while kill % 4 != 0 and process.poll() is None and self.reported() == reported:
                    time.sleep(0.005)
                time.sleep(rng.uniform(0, 0.03))
                workers, reported = children_of(process.pid), self.reported()
                process.send_signal(number)
                process.communicate()
            stopped += process.returncode in (-number, 128 + number)
            deadline = time.monotonic() + 30
            while any(map(alive, workers)) and time.monotonic() < deadline:
                time.sleep(0.01)
            self.assertFalse(any(map(alive, workers)))
            if reported:
                self.assertEqual(self.query("PRAGMA integrity_check"), [("ok",)])
                stored = set(self.query("SELECT id FROM outcomes"))
                self.assertTrue(kept <= stored and len(stored) >= reported)
                kept, reported = stored, self.reported()
        self.assertGreaterEqual(stopped, 15)
        last = self.call(*SWEEP, "--strategy", "random", "--json")
        self.assertEqual(last["evaluations"]["total"], budget - len(kept))
        self.assertEqual(
            self.query("SELECT count(*), count(DISTINCT setting || genes) FROM outcomes"), [(budget, budget)]
        )
        self.assertEqual([job["state"] for job in last["jobs"]], ["done"] * 3)
        self.assertEqual(self.call(*SWEEP, "--json")["evaluations"]["total"], 0)

    def test_a_job_that_fails_does_not_stop_the_others(self):
        self.night(30)
        (self.folder / "recordings/m8.csv").unlink()
        jobs = self.call(*SWEEP, "--json", code=1)["jobs"]
        self.assertEqual([job["state"] for job in jobs], ["done", "failed", "done"])
        self.assertIn("no recording of triple at M=8", jobs[1]["note"])
        self.assertIn("finished", self.call("status"))
        self.call("report", "-o", "report.html")
        self.assertIn("no recording of triple at M=8", (self.folder / "report.html").read_text())

    def test_every_file_is_checked_before_anything_runs(self):
        self.night(30)
        self.write("named.yaml", "operator: triple\nspace: {C: 1}")
        self.assertIn("named.yaml:2:9: error: unknown gene 'C'", self.call(*SWEEP, code=2))
        self.write("night.yaml", "sweep:\n  - absent.yaml")
        self.assertIn("night.yaml:2:5: error: cannot read", self.call(*SWEEP, code=2))
        self.assertFalse(self.corpus.exists())

    def test_the_budget_moves_on_from_a_job_that_is_spent(self):
        self.night(300)
        self.write("shapes.yaml", {"operator": "triple", "space": {"A": [1, 12], "B": [1, 3]}})
        self.assertEqual([job["variants"] for job in self.call(*SWEEP, "--json")["jobs"]], [4, 296])

    def test_a_full_disk_is_a_clear_error_and_the_sweep_goes_on_afterwards(self):
        self.night(600)
        self.call(*SWEEP, "--budget", 20)
        before = set(self.query("SELECT id FROM outcomes"))
        room = 200_000
        output = self.call(*SWEEP, code=3, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
        self.assertRegex(output, "the corpus .* failed: .*disk")
        self.assertEqual(self.query("PRAGMA integrity_check"), [("ok",)])
        self.assertLessEqual(before, set(self.query("SELECT id FROM outcomes")))
        self.call(*SWEEP)
        self.assertEqual(self.call("corpus", "list", "--json")["outcomes"], 600)

    def test_a_corpus_that_cannot_be_used_stays_untouched(self):
        self.night(10)
        self.call(*SWEEP)
        whole = self.corpus.read_bytes()
        # SQLite's header has the version for writing at byte 18, and the user's version at 60.
        for content, code, cause in [
            (whole[:18] + b"\x09" + whole[19:], 3, "read-?only"),
            (whole[:60] + (99).to_bytes(4, "big") + whole[64:], 2, "newer warpsmith"),
            (whole[: len(whole) // 2], 2, "cannot be used as a corpus"),
            (whole[:4096] + bytes(len(whole) - 4096), 2, "cannot be used as a corpus"),
            (b"not a database" * 100, 2, "cannot be used as a corpus"),
        ]:
            self.corpus.write_bytes(content)
            self.assertRegex(self.call(*SWEEP, "--budget", 20, code=code), cause)
            self.assertEqual(self.corpus.read_bytes(), content)
        if os.geteuid() != 0:
            self.corpus.write_bytes(whole)
            self.corpus.chmod(0o444)
            self.assertIn("read-only", self.call(*SWEEP, code=3))

    def test_two_processes_share_one_corpus(self):
        self.night(200)
        with self.start(*SWEEP, "--task", "0/2") as first, self.start(*SWEEP, "--task", "1/2") as second:
            errors = first.communicate()[1] + second.communicate()[1]
        self.assertEqual((first.returncode, second.returncode), (0, 0), errors)
        self.assertEqual(self.query("SELECT count(*), count(DISTINCT setting) FROM outcomes"), [(134 + 67, 3)])

    def test_names_stay_text_in_the_report(self):
        self.night(60)
        self.write("plain.kern", "// </pre><img src=x>\n" + (self.folder / "plain.kern").read_text())
        self.call(*SWEEP)
        self.assertEqual(self.call("report", "-o", "report.html", "--json")["entries"], 3)
        page = Texts((self.folder / "report.html").read_text())
        self.assertFalse(page.tags & {"script", "img", "made-up", "link", "src"})
        for part in (
            NAME,
            "</pre><img src=x>",
            "a <made-up> card (replayed)",
            "Roofline",
            "Pareto front",
            "Convergence",
        ):
            self.assertIn(part, page.text)
        self.assertIn("replace the corpus", self.call("report", "-o", self.corpus, code=2))
