"""What a language model's templates gain, through the folder provider. Needs a GPU, and PyTorch for the baselines.

Usage: bench/evolve.py ask WORK [TASK...] [-- options for tune]    one round: takes up replies, and writes prompts
       bench/evolve.py keep WORK MODEL                             copies the replies to bench/replies, with a label
       bench/evolve.py rerun [TASK...] [-- options for tune]       from nothing, with the replies that were kept

The first round of `ask` starts from the kept replies. Between rounds, have the model answer each prompt that is listed,
from that prompt alone. A TASK is one's name, or a group:
gap (Hopper's templates are withheld), bare (an operator alone) or best (the library at its worst shapes).
"""

from __future__ import annotations

import json
import shutil
import sqlite3
import statistics
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from common import ROOT, Json, from_nothing, paths_and_options, run, table, write_job

KEPT = ROOT / "bench/replies"
MOST_PROMPTS = 12


class Task(NamedTuple):
    name: str
    group: str
    job: Json
    # Part of the name of each baseline that counts. The fastest of them is the one to beat.
    rival: str = ""


TASKS = [
    Task("gemm", "gap", {"operator": "gemm", "templates": "portable"}, "cuBLASLt"),
    Task("attention_causal", "gap", {"operator": "attention_causal", "templates": "portable"}, "cudnn"),
    *(Task(file.stem, "bare", {"operator": file}) for file in sorted((ROOT / "bench/operators").glob("*.op"))),
    Task("gemm_1234", "best", {"operator": "gemm", "shape": {"M": 1234, "N": 5120, "K": 2880}}, "cuBLASLt"),
    Task("gemm_1000", "best", {"operator": "gemm", "shape": {"M": 1000, "N": 3000, "K": 5000}}, "cuBLASLt"),
]


def chosen(names: list[str]) -> list[Task]:
    if unknown := set(names) - {word for task in TASKS for word in (task.name, task.group)}:
        raise SystemExit(f"unknown task {min(unknown)}; there are {', '.join(task.name for task in TASKS)}")
    return [task for task in TASKS if not names or task.name in names or task.group in names]


def tune(task: Task, folder: Path, new_prompts: int, options: list[str]) -> Json:
    llm = {"folder": "mail", "timeout": "1s", "max_requests": new_prompts, "parallel": 3}
    job = write_job(folder / "job.yaml", **task.job, llm=llm)
    budget = [] if "--budget" in options else ["--budget", "3m"]
    report = run("tune", job, "--corpus", folder / "corpus.db", *budget, *options)
    print(f"{task.name} on {report['device']['name']}", *report["results"][0]["notes"], sep="\n  ", flush=True)
    result: Json = report["results"][0]
    return result


def untuned_us(task: Task, folder: Path, source: str) -> float:
    (folder / "first.kern").write_text(source)
    job = write_job(folder / "first.yaml", **task.job | {"templates": "first.kern"})
    return float(run("explain", job, "--corpus", folder / "first.db", "--no-torch")["time_us"])


def stages_us(task: Task, folder: Path, max_error: float | None) -> list[float | None]:
    """The best without a model; then the first accepted reply, as it came and tuned."""
    with closing(sqlite3.connect(folder / "corpus.db")) as corpus:
        fastest = "SELECT min(time_us) FROM outcomes WHERE time_us > 0 AND error <= coalesce(?, error) AND template "
        [(before,)] = corpus.execute(fastest + "NOT IN (SELECT child FROM rewrites)", [max_error])
        first = corpus.execute(
            "SELECT hash, files FROM rewrites JOIN templates ON hash = child ORDER BY stored_at, rewrites.rowid"
        ).fetchone()
        if first is None:
            return [before, None, None]
        [(tuned,)] = corpus.execute(fastest + "= ?", [max_error, first[0]])
    return [before, untuned_us(task, folder, json.loads(first[1])[0]["text"]), tuned]


def show(runs: list[tuple[Task, Path, Json]]) -> None:
    rows = []
    bare = []
    for task, folder, result in runs:
        rivals = [each for each in result["baselines"] if each["kind"] == "library" and task.rival in each["name"]]
        if not rivals or not result["best"]:
            raise SystemExit(f"{task.name} has no winner, or its baseline was not timed")
        rival = min(rivals, key=lambda each: each["time_us"])
        ratio = rival["time_us"] / result["best"]["time_us"]
        bare += [ratio] if task.group == "bare" else []
        times = [*stages_us(task, folder, result["max_error"]), result["best"]["time_us"], rival["time_us"]]
        replies = len(list(folder.glob("mail/*.taken")))
        rows.append([task.name, replies, *(f"{us:.1f}" if us else "" for us in times), rival["name"], f"{ratio:.3f}"])
    table(["task", "replies", "before, us", "first reply", "tuned", "at the end", "baseline", "which", "ratio"], rows)
    if bare:
        print(f"bare operators: geometric mean {statistics.geometric_mean(bare):.3f}, least {min(bare):.3f}")


def restore(task: Task, folder: Path) -> None:
    (folder / "mail").mkdir(parents=True)
    for reply in (KEPT / task.name).glob("*.reply"):
        # A reply is taken up only beside a prompt, whose text no longer matters.
        Path(shutil.copy(reply, folder / "mail")).with_suffix(".prompt").touch()


def ask(work: Path, tasks: list[Task], options: list[str]) -> None:
    runs = []
    for task in tasks:
        folder = work / task.name
        if not folder.exists():
            restore(task, folder)
        left = max(0, MOST_PROMPTS - len(list(folder.glob("mail/*.prompt"))))
        runs.append((task, folder, tune(task, folder, left, options)))
    for prompt in sorted(work.glob("*/mail/*.prompt")):
        if not prompt.with_suffix(".reply").exists():
            print("to answer:", prompt)
    show(runs)


def keep(work: Path, model: str) -> None:
    for mail in work.glob("*/mail"):
        kept = KEPT / mail.parent.name
        shutil.rmtree(kept, ignore_errors=True)
        kept.mkdir(parents=True)
        for reply in mail.glob("*.reply"):
            shutil.copy(reply, kept)
        (kept / "README.md").write_text(f"These replies were written by a language model, {model}.\n")


def rerun(tasks: list[Task], options: list[str]) -> None:
    if missing := [task.name for task in tasks if not (KEPT / task.name).is_dir()]:
        raise SystemExit(f"no replies are kept for {', '.join(missing)}")
    with from_nothing() as work:
        runs = []
        for task in tasks:
            folder = work / task.name
            restore(task, folder)
            runs.append((task, folder, tune(task, folder, 0, options)))
        show(runs)


if __name__ == "__main__":
    words, tune_options = paths_and_options()
    if words[:1] == ["ask"] and len(words) >= 2:
        ask(Path(words[1]).resolve(), chosen(words[2:]), tune_options)
    elif words[:1] == ["keep"] and len(words) == 3:
        keep(Path(words[1]), words[2])
    elif words[:1] == ["rerun"]:
        rerun(chosen(words[1:]), tune_options)
    else:
        raise SystemExit(__doc__)
