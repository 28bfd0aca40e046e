"""Files that warpsmith did not write: it leaves them alone, and reads them as they were meant."""

import gzip
import json
import os
import threading

from support import Case, children_of


class Outputs(Case):
    def setUp(self):
        super().setUp()
        self.write("runs.csv", "A,B,status,time_ms\n1,,ok,1\n2,1,ok,2\n3,2,ok,3\n")
        self.call("corpus", "import", "runs.csv")

    def test_a_file_that_the_user_did_not_name_is_left_alone(self):
        for name, command in [("res.json", ("corpus", "export", "-o", "res.csv.gz")), ("report.html", ("report",))]:
            own = self.write(name, '{"mine": 1}')
            self.assertIn(f"{name} is ", self.call(*command, code=2))
            self.assertEqual(own.read_text(), '{"mine": 1}')
            own.unlink()
            self.call(*command)
            self.call(*command)

    def test_links_and_pipes_are_written_through(self):
        for name, command in [
            ("all.csv", ("corpus", "export")),
            ("t4.json", ("corpus", "export")),
            ("r.html", ("report",)),
        ]:
            path, target = self.folder / name, self.write("target", "old")
            path.symlink_to(target)
            self.call(*command, "-o", name)
            self.assertTrue(path.is_symlink())
            self.assertIn("runs", target.read_text())

            path.unlink()
            os.mkfifo(path)
            received = []
            reader = threading.Thread(target=lambda path=path, to=received: to.append(path.read_text()), daemon=True)
            reader.start()
            self.call(*command, "-o", name)
            reader.join(60)
            self.assertTrue(path.is_fifo())
            self.assertIn("runs", received[0])

    def test_an_unrelated_json_file_beside_a_recording_is_no_label(self):
        self.write("runs.json", '["my notes"]')
        self.call("replay", "runs.csv", "--budget", 3, "--seeds", 1)

    def test_ktt_finds_all_that_it_needs_in_our_t4(self):
        self.write("failed.csv.gz", gzip.compress(b"A,status,time_ms\n1,ok,2\n2,runtime_error,\n"))
        self.call("corpus", "import", "failed.csv.gz")
        self.call("corpus", "export", "failed", "-o", "t4.json")
        document = json.loads((self.folder / "t4.json").read_text())
        self.assertLessEqual({"compute_api", "platform", "device", "timestamp", "timeunit"}, set(document["metadata"]))
        self.assertEqual(sorted(result["invalidity"] for result in document["results"]), ["correct", "runtime"])
        for result in document["results"]:
            self.assertLessEqual({"runtimes", "compilation", "framework", "validation"}, set(result["times"]))


class Replays(Case):
    def test_remarks_and_the_numbers_that_pandas_writes_match_the_variants(self):
        self.record([8], 2)
        self.write("recordings/m8.csv", "note,A,B,status,time_ms\n,1.0,1.0,ok,2\nthe best,2.0,1.0,ok,1\n")
        result = self.call("tune", "plain.kern", "--replay", "recordings", "--json")
        self.assertEqual(result["results"][0]["best"]["genes"], {"A": 2, "B": 1})

    def test_a_sweep_keeps_few_workers_however_many_entries_it_has(self):
        rows = range(2, 12)
        self.record(rows, 1)
        self.write("job.yaml", {"operator": "triple", "shapes": [{"M": m} for m in rows]})
        most = 0
        with self.start("sweep", "job.yaml", "--replay", "recordings", "-j", 1) as sweep:
            while sweep.poll() is None:
                most = max(most, len(children_of(sweep.pid)))
                threading.Event().wait(0.02)
        self.assertEqual(sweep.returncode, 0)
        self.assertIn(most, range(1, 6))
