"""The winners of the shipped table, each verified and timed beside its floor. Needs a GPU.

It fails if one is rejected, or is more than 2% faster than its floor, which would then be no floor.
Usage: bench/efficiency.py [-- options for tune]
"""

from __future__ import annotations

from common import PREFIX, Json, against, from_nothing, paths_and_options, run, shipped_winners, table, write_job

MOST = 1.02


def row_of(result: Json) -> list[str]:
    best = result["best"]
    if not best:
        return [result["name"], "rejected", "", "", "", ""]
    return [result["name"], f"{best['time_us']:.1f}", f"{best['efficiency']:.1%}", *against(best)]


def main() -> bool:
    with from_nothing() as folder:
        entries = shipped_winners(PREFIX)
        job = write_job(folder / "job.yaml", workload=entries, torch=False, search={"budget": len(entries)})
        report = run("tune", job, "--cold", "--no-counters", *paths_and_options()[1], allow=(0, 1))
    print(f"{report['device']['name']}: {report['seconds']:.0f} s in all")
    table(["", "us", "efficiency", "speed-up", "against", "us"], [row_of(result) for result in report["results"]])
    return all(result["best"] and result["best"]["efficiency"] <= MOST for result in report["results"])


if __name__ == "__main__":
    raise SystemExit(not main())
