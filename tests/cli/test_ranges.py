"""A range of a dim, on made-up recordings."""

import json

from support import Case


def time_of(a, m):
    """A = 1 is the fastest below 22, and A = 2 above. A = 3 gains 1% at 64 alone, and A = 4 serves at most 2."""
    return {1: 10 + m, 2: 21 + m / 2, 3: 0.99 * (21 + m / 2) if m == 64 else 200, 4: 5}[a]


class Ranges(Case):
    def job(self, values):
        return self.write("job.yaml", {"operator": "triple", "shape": {"M": values}, "space": {"B": 1}})

    def test_few_variants_serve_the_range_and_switch_where_they_cross(self):
        sizes = [1, 2, 3, 4, 8, 16, 20, 22, 24, 32, 64, 100]
        self.record(sizes, values=4, declarations="require A != 4 || M <= 2;")
        for m in sizes:
            rows = [f"{a},1,ok,{time_of(a, m) / 1000}" for a in (1, 2, 3, 4) if a != 4 or m <= 2]
            self.write(f"recordings/m{m}.csv", "\n".join(["A,B,status,time_ms", *rows]))
        job = self.job({"from": 1, "to": 100})
        tuned = self.call("tune", job, "--replay", "recordings", "--budget", 100, "--json")
        pieces = [(each["from"], each["to"], each["genes"]["A"]) for each in tuned["ranges"][0]["pieces"]]
        self.assertEqual(pieces, [(1, 2, 4), (3, 22, 1), (23, 100, 2)])

        self.call("sweep", job, "--replay", "recordings", "--budget", 100, "--corpus", "swept.db")
        for corpus in (self.corpus, "swept.db"):
            self.call("export", job, "-o", "out", "--corpus", corpus)
            exported = json.loads((self.folder / "out/tuned/manifest.json").read_text())["operators"][0]["variants"]
            served = {each["shape"]["M"]: each["genes"]["A"] for each in exported}
            self.assertEqual(served, {1: 4, 2: 4, 3: 1, 4: 1, 8: 1, 16: 1, 22: 1, 24: 2, 32: 2, 64: 2, 100: 2})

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
