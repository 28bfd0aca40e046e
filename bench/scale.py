"""The cost of size: a large corpus, a million imported rows, a sweep of 1,000 entries and a huge space.

Usage: scale.py [corpus] [rows] [sweep] [space]. All times in the inputs are replayed or made up.
"""

from __future__ import annotations

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing

from common import ROOT, WARPSMITH, from_nothing, run, table, write_job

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


def cost(what: str, *arguments: object) -> list[object]:
    start = time.perf_counter()
    command = [str(WARPSMITH), *map(str, arguments)]
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors) as process,
    ):
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            errors.seek(0)
            sys.exit(f"{what} failed:\n{errors.read()[-2000:]}")
    return [what, f"{time.perf_counter() - start:.1f}", f"{usage.ru_utime + usage.ru_stime:.1f}", usage.ru_maxrss >> 10]


def million_rows() -> list[list[object]]:
    with from_nothing() as folder:
        with (folder / "many.csv").open("w") as file:
            file.write("A,B,C,D,E,F,status,time_ms\n")
            file.writelines(f"{','.join(f'{i:06}')},ok,{1 + i % 977 / 100}\n" for i in range(1_000_000))
        return [
            cost("import a table of a million rows", "corpus", "import", folder / "many.csv"),
            cost("write them as T4", "corpus", "export", "-o", folder / "t4.json"),
        ]


def many_entries() -> list[list[object]]:
    with from_nothing() as folder:
        (folder / "twice.op").write_text(
            "op twice { dims M = 8 varies; in f32 x[M]; out f32 y[M]; tolerance 1e-6;"
            "reference y[m] { return 2 * x(m); } }"
        )
        (folder / "plain.kern").write_text(
            "kernel plain : twice { tile A in {1, 2}; grid M; block 1; cuda { y(blockIdx.x) = 2 * x(blockIdx.x); } }"
        )
        label = json.loads((RECORDINGS / "transpose.json").read_text())
        label |= {"operator_name": "twice", "baselines": [], "fixed": {}}
        shapes = [{"M": m} for m in range(2, 1002)]
        for shape in shapes:
            (folder / f"m{shape['M']}.csv").write_text("A,status,time_ms\n1,ok,2\n2,ok,1\n")
            (folder / f"m{shape['M']}.json").write_text(json.dumps(label | {"shape": shape}))
        write_job(folder / "job.yaml", operator="twice", shapes=shapes, search={"budget": 2000})
        return [cost("replay a sweep of 1,000 entries", "sweep", folder / "job.yaml", "--replay", folder, "-j", 1)]


def huge_space() -> list[list[object]]:
    genes = [f"G{i}" for i in range(64)]
    with from_nothing() as folder:
        tiles = "".join(f"tile {gene} in {{1}};" for gene in genes)
        (folder / "wide.kern").write_text(f"kernel wide : transpose {{ {tiles} grid 1; block 1; cuda {{}} }}")
        job = {"operator": "transpose", "templates": "wide.kern"}
        space = {gene: {"from": 1, "to": 2048, "step": 1} for gene in genes}
        rows = []
        for most in (200, 4096, 65536):
            limit = {"space": space, "constraints": [f"{' + '.join(genes)} <= {most}"]}
            (folder / "job.yaml").write_text(json.dumps(job | limit))
            what = f"check 64 genes of 2,048 values whose sum is at most {most:,}"
            rows.append(cost(what, "check", folder / "job.yaml", "--compile-only"))
        return rows


if __name__ == "__main__":
    costs = {"rows": million_rows, "sweep": many_entries, "space": huge_space}
    for part in sys.argv[1:] or ["corpus", *costs]:
        if part == "corpus":
            table(["entries", "outcomes", "corpus show, ms", "report, s"], measure(1) + measure(100))
        else:
            table(["command", "seconds", "CPU seconds", "peak MiB"], costs[part]())
