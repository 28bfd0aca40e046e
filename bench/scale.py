"""How long a lookup and the report take in a large corpus. It is filled with copies of replayed outcomes."""

from __future__ import annotations

import sqlite3
import statistics
import time
from contextlib import closing

from common import ROOT, from_nothing, run, table

RECORDINGS = ROOT / "corpus/recordings"
# Each copy has an id and a time of its own, and is slower than the real best.
GROW = """
WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < :more)
INSERT INTO outcomes (id, setting, template, genes, status, reason, time_us, error, evidence, plan)
SELECT lower(hex(randomblob(8))), setting, template, genes, status, reason,
       time_us * (1.01 + abs(random() % 9999) / 1e4), error, json_set(evidence, '$.checks.full', json('false')), plan
FROM numbers JOIN outcomes ON outcomes.rowid = n % :originals + 1
"""


def seconds(*arguments: object) -> float:
    """The whole command, from its start to its exit: the median of five."""
    samples = []
    for _ in range(5):
        start = time.perf_counter()
        run(*arguments)
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def measure(entries: int) -> list[list[object]]:
    rows: list[list[object]] = []
    with from_nothing() as folder:
        run("tune", ROOT / "configs/quickstart.yaml", "--replay", RECORDINGS)
        for other in range(1, entries):
            run("corpus", "import", RECORDINGS / "transpose.csv.gz", "--operator", f"other{other}")
        originals = run("corpus", "list")["outcomes"]
        for size in (100_000, 1_000_000):
            more = size - run("corpus", "list")["outcomes"]
            with closing(sqlite3.connect(folder / "corpus.db")) as database, database:
                database.execute(GROW, {"more": more, "originals": originals})
            lookup, report = seconds("corpus", "show", "transpose"), seconds("report", "-o", folder / "report.html")
            rows.append([entries, run("corpus", "list")["outcomes"], f"{1000 * lookup:.1f}", f"{report:.2f}"])
    return rows


if __name__ == "__main__":
    table(["entries", "outcomes", "corpus show, ms", "report, s"], measure(1) + measure(100))
