"""A range of a dim, on made-up recordings."""

import json
import math

from support import Case


def crossing(m):
    """A = 1 is the fastest below 22, and A = 2 above. A = 3 gains 1% at 64 alone, and A = 4 serves at most 2."""
    return {1: 10 + m, 2: 21 + m / 2, 3: 0.99 * (21 + m / 2) if m == 64 else 200} | ({4: 5} if m <= 2 else {})


class Ranges(Case):
    def job(self, values):
        return self.write("job.yaml", {"operator": "triple", "shape": {"M": values}, "space": {"B": 1}})

    def record_times(self, sizes, times, declarations):
        self.record(sizes, values=4, declarations=declarations)
        for m in sizes:
            rows = [f"{a},1,ok,{time / 1000}" for a, time in times(m).items()]
            self.write(f"recordings/m{m}.csv", "\n".join(["A,B,status,time_ms", *rows]))

    def tuned_pieces(self, job, budget=100):
        tuned = self.call("tune", job, "--replay", "recordings", "--budget", budget, "--json")
        return [(each["from"], each["to"], each["genes"]["A"]) for each in tuned["ranges"][0]["pieces"]]

    def exported_pieces(self, job, corpus):
        self.call("export", job, "-o", "out", "--corpus", corpus)
        variants = json.loads((self.folder / "out/tuned/manifest.json").read_text())["operators"][0]["variants"]
        return sorted((part["from"], part["to"], each["genes"]["A"]) for each in variants for part in each["serves"])

    def test_few_variants_serve_the_range_and_switch_where_they_cross(self):
        sizes = [1, 2, 4, 8, 16, 24, 32, 40, 48, 56, 64, 96, 100]
        self.record_times(sizes, crossing, "require A != 4 || M <= 2;")
        job = self.job({"from": 1, "to": 100})
        # At 23, A = 1 is still within 2%.
        pieces = [(1, 2, 4), (3, 23, 1), (24, 100, 2)]
        self.assertEqual(self.tuned_pieces(job), pieces)
        self.call("sweep", job, "--replay", "recordings", "--budget", 100, "--corpus", "swept.db")
        for corpus in (self.corpus, "swept.db"):
            self.assertEqual(self.exported_pieces(job, corpus), pieces)

    def test_a_value_just_past_a_step_goes_to_another_variant(self):
        """A = 1 takes 64 rows at a time. A = 2 takes 1, and is a fifth slower than its estimate says."""

        def times(m):
            return {1: math.ceil(m / 64) * 64, 2: 1.2 * m, 3: 999, 4: 999}

        self.record_times([100, 128, 160, 192, 224, 256], times, "estimate A == 1 ? cdiv(M, 64) * 64 : M;")
        job = self.job({"from": 100, "to": 256})
        # The two tie at 160, which is tuned.
        pieces = [(100, 108, 2), (109, 128, 1), (129, 159, 2), (160, 192, 1), (193, 217, 2), (218, 256, 1)]
        self.assertEqual(self.tuned_pieces(job), pieces)
        self.assertEqual(self.exported_pieces(job, self.corpus), pieces)

    def test_times_between_the_entries_decide_where_to_switch(self):
        """A = 2 has a dip at 2,560, which neither entry shows. At the other waypoints nothing is recorded."""

        def times(m):
            return {1: {2048: 100, 2560: 160, 3072: 200}[m], 2: {2048: 120, 2560: 120, 3072: 150}[m], 3: 999, 4: 999}

        job = self.job({"from": 2048, "to": 3072})
        # On straight lines between the times, A = 1 falls 2% behind at these values.
        for waypoints, switch in (([], 2378), ([2560], 2239)):
            self.record_times([2048, *waypoints, 3072], times, "")
            pieces = self.tuned_pieces(job)
            self.assertEqual([chosen for _, _, chosen in pieces], [1, 2])
            self.assertAlmostEqual(pieces[0][1], switch, delta=10)
            self.assertEqual(self.exported_pieces(job, self.corpus), pieces)

    def test_a_variant_that_is_wrong_between_the_entries_serves_nowhere(self):
        self.record_times([64, 80, 96], lambda m: {1: m, 2: 32 + 0.6 * m, 3: 999, 4: 999}, "")
        job = self.job({"from": 64, "to": 96})
        self.write("recordings/m80.csv", "A,B,status,time_ms\n1,1,wrong,\n2,1,ok,0.08")
        self.assertEqual(self.tuned_pieces(job), [(64, 96, 2)])
        self.assertEqual(self.exported_pieces(job, self.corpus), [(64, 96, 2)])

    def test_a_leader_is_timed_at_the_sizes_whose_search_missed_it(self):
        """Each search tries only its default, which is A = 1 up to 2 and another variant above."""
        self.record_times([1, 2, 4, 8], lambda m: {1: 20, 2: 10, 3: 10, 4: 10}, "require A != 1 || M <= 2;")
        [(first, last, chosen)] = self.tuned_pieces(self.job({"from": 1, "to": 8}), budget=1)
        self.assertEqual((first, last), (1, 8))
        self.assertNotEqual(chosen, 1)

    def test_mistakes_are_named(self):
        self.record([1], values=2)
        for values, cause in [
            ({"from": 4, "to": 2}, "is empty"),
            ({"from": 0, "to": 2}, "must be from 1"),
            ({"from": 1, "to": 2**40}, "must be from 1"),
            ({"from": 1}, "'to' is missing"),
        ]:
            self.assertRegex(self.call("check", self.job(values), code=2), rf"job.yaml:\d+:\d+: error: .*{cause}")
        fixed = self.write("job.yaml", {"operator": "triple", "shape": {"N": {"from": 1, "to": 2}}})
        self.assertIn("N is compiled into the kernel", self.call("check", fixed, code=2))
