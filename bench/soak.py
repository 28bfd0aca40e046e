"""Runs a long sweep, some of whose variants crash, and watches its memory. Needs a GPU that nothing else uses.

Usage: bench/soak.py [SWEEP.yaml] [-- options for sweep]

Host memory is the resident size of warpsmith and all its workers, so the libraries that they share count many times.
It fails if memory grows by over 5% from the search's second quarter to its last, or reaches 4 GiB on the host.
"""

from __future__ import annotations

import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from common import ROOT, WARPSMITH, Json, against, from_nothing, paths_and_options, run, table, variant

COLUMNS = ["tuner", "compilers", "GPU worker", "host", "device"]
Sample = tuple[float, Counter[str]]


def output_of(*command: str) -> list[str]:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def memory_mib() -> Counter[str]:
    used: Counter[str] = Counter()
    for line in output_of("ps", "-e", "-ww", "-o", "rss=,args="):
        size, command = line.split(maxsplit=1)
        if command.startswith(f"{WARPSMITH} sweep"):
            used["tuner"] += int(size) // 1024
        elif command.endswith(("warpsmith-worker compile", "warpsmith-worker device")):
            used["compilers" if command.endswith("compile") else "GPU worker"] += int(size) // 1024
    used["host"] = sum(used.values())
    used["device"] = sum(map(int, output_of("nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits")))
    return used


def watched_sweep(*arguments: object) -> tuple[Json, list[Sample]]:
    samples = []
    start = time.monotonic()
    with from_nothing(), ThreadPoolExecutor() as pool:
        sweep = pool.submit(run, "sweep", *arguments, allow=(0, 1))
        while not sweep.done():
            samples.append((time.monotonic() - start, memory_mib()))
            time.sleep(2)
        return sweep.result(), samples


def peaks(samples: list[Sample], start: float, end: float) -> dict[str, int]:
    return {name: max((used[name] for when, used in samples if start <= when < end), default=0) for name in COLUMNS}


def main() -> None:
    paths, options = paths_and_options()
    report, samples = watched_sweep(*paths or [f"{ROOT}/bench/spaces/soak.yaml"], *options)
    searched, end = report["search_seconds"], samples[-1][0] + 1
    print(f"{report['jobs'][0]['device']}: {searched:.0f} s of search, {end:.0f} s in all, {report['evaluations']}\n")
    winners = [(result["name"], result["best"]) for result in report["results"] if result["best"]]
    rows = [[name, f"{best['time_us']:.1f}", *against(best), variant(best)] for name, best in winners]
    table(["entry", "us", "speed-up", "against", "its time, us", "variant"], rows)
    minutes = [[start // 60 + 1, *peaks(samples, start, start + 60).values()] for start in range(0, int(end), 60)]
    table(["peak in minute, MiB", *COLUMNS], minutes)

    if searched < 20:
        raise SystemExit("that search was too short to say whether memory grows")
    early, late = peaks(samples, searched / 4, searched / 2), peaks(samples, searched * 3 / 4, searched)
    growth = {name: late[name] / early[name] - 1 for name in ("host", "device")}
    print("from the second quarter to the last:", ", ".join(f"{name} {grown:+.1%}" for name, grown in growth.items()))
    raise SystemExit(max(growth.values()) > 0.05 or peaks(samples, 0, end)["host"] >= 4096)


if __name__ == "__main__":
    main()
