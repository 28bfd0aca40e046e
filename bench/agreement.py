"""Checks 50 variants of the Hopper templates, and a mutant of each, on a GPU and on the emulator.

It prints where the verdicts differ, and fails if they do, unless the mutant is a race that the GPU got away with.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from common import PREFIX, Json, from_nothing, run, table, variant, write_job

TEMPLATES = PREFIX / "share" / "warpsmith" / "templates"
# More tiles than a GPU has SMs, so that persistent blocks take several. The emulator shrinks these.
PRODUCT = {"M": 2560, "N": 4096, "K": 1024}
HEADS = {"H": 32, "HKV": 8, "S": 1024}
# An operator's family, its shape, and how many variants to take.
OPERATORS = {
    "gemm": ("gemm", PRODUCT, 10),
    "gemm_f16": ("gemm", PRODUCT, 5),
    "gemm_residual": ("gemm", PRODUCT, 5),
    "gemm_swiglu": ("gemm", PRODUCT, 5),
    "gemm_rope": ("gemm", PRODUCT, 5),
    "sgemm": ("sgemm", PRODUCT, 6),
    "attention": ("attention", HEADS, 7),
    "attention_causal": ("attention", HEADS, 7),
}


@dataclass(frozen=True)
class Mutation:
    """Replaces text in the template or in one of its helpers."""

    name: str
    families: tuple[str, ...]
    file: str
    old: str
    new: str = ""
    race: bool = False
    # Whether it makes the variant with these genes wrong.
    spoils: Callable[[Json], bool] = lambda _: True


def clustered(genes: Json) -> bool:
    return bool(genes["CLUSTER_M"] * genes["CLUSTER_N"] > 1)


def overlaps(genes: Json) -> bool:
    """An sgemm that flushes its sums after each step never has two steps in flight."""
    return bool(genes.get("FLUSH") != 1)


def rescales(genes: Json) -> bool:
    """Hopeful attention never reaches the template's own rescaling."""
    return not genes["HOPEFUL"]


GEMM, SGEMM, ATTENTION = ("gemm",), ("sgemm",), ("attention",)
PRODUCTS = GEMM + SGEMM
KERNEL = "hopper.kern"
MUTATIONS = [
    Mutation("no wait for a stage's loads", PRODUCTS, "wgmma.cuh", "ring.await();", race=True),
    Mutation("no wait for the last wgmmas", PRODUCTS, "wgmma.cuh", "wait_for_wgmmas<0>();", race=True),
    Mutation("a stage released early", PRODUCTS, "wgmma.cuh", "wait_for_wgmmas<1>();", race=True, spoils=overlaps),
    Mutation("each step clears the sums", GEMM, "wgmma.cuh", "ring.stage(), step > 0", "ring.stage(), false"),
    Mutation("a descriptor's wrong swizzle", PRODUCTS + ATTENTION, "wgmma.cuh", "swizzle_128 = 1", "swizzle_128 = 2"),
    Mutation("a block leaves its cluster early", PRODUCTS, KERNEL, "ring.drain();", race=True, spoils=clustered),
    Mutation("too many bytes expected", GEMM, KERNEL, "ring.acquire(", "ring.acquire(16 + "),
    Mutation("a short step along K", GEMM, "operands.cuh", "depth % slab / (slab / 8)", "depth % slab / (slab / 4)"),
    Mutation("no wait for the values", ATTENTION, KERNEL, "v_ring.await();", race=True),
    Mutation("no wait for the scores", ATTENTION, KERNEL, "wait_for_wgmmas<SERIAL ? 0 : 1>();", race=True),
    Mutation("no rescaling", ATTENTION, KERNEL, "softmax.rescale(sums);", ";", spoils=rescales),
    Mutation("no mask", ATTENTION, KERNEL, "if (masked)", "if (false)"),
    Mutation("a short step down the values", ATTENTION, "operands.cuh", "+ depth * 8;", "+ depth * 4;"),
]


@dataclass(frozen=True)
class Subject:
    entry: Json
    variant: str
    mutation: Mutation | None


def write_mutant(folder: Path, family: str, mutation: Mutation) -> Path:
    """A helper that lies beside a template hides the library's."""
    folder.mkdir(exist_ok=True)
    texts = {KERNEL: (TEMPLATES / family / KERNEL).read_text()}
    text = texts.get(mutation.file) or (TEMPLATES / "include" / mutation.file).read_text()
    if mutation.old not in text:
        raise SystemExit(f"{mutation.name}: {mutation.file} of {family} no longer holds '{mutation.old}'")
    texts[mutation.file] = text.replace(mutation.old, mutation.new)
    for name, contents in texts.items():
        (folder / name).write_text(contents)
    return folder / KERNEL


def draw(folder: Path, operator: str) -> list[Json]:
    _, shape, count = OPERATORS[operator]
    job = write_job(folder / f"{operator}.yaml", operator=operator, templates="hopper", shape=shape)
    seed = 1 + list(OPERATORS).index(operator)
    variants: list[Json] = run("check", job, "--compile-only", "--variants", count, "--seed", seed)["variants"]
    return variants


def subjects_in(folder: Path) -> list[Subject]:
    """Each variant is followed by its mutant, of the kind that has been used least."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        drawn = list(pool.map(lambda operator: draw(folder, operator), OPERATORS))
    used: Counter[str] = Counter()
    subjects: list[Subject] = []
    for (operator, (family, shape, _)), variants in zip(OPERATORS.items(), drawn, strict=True):
        for point in variants:
            fitting = [each for each in MUTATIONS if family in each.families and each.spoils(point["genes"])]
            mutation = min(fitting, key=lambda each: used[each.name])
            used[mutation.name] += 1
            mutant = write_mutant(folder / f"{family}{MUTATIONS.index(mutation)}", family, mutation)
            for template, change in (("hopper", None), (mutant, mutation)):
                entry = {"operator": operator, "templates": template, "shape": shape, "space": point["genes"]}
                subjects.append(Subject({"name": f"entry {len(subjects)}", **entry}, variant(point), change))
    return subjects


def check(job: Path, device: object, timeout: str) -> list[Json]:
    report = run("check", job, "--device", device, "--variants", 1, "--timeout", timeout, allow=(0, 1))
    variants: list[Json] = report["variants"]
    return variants


def verdict(checked: Json) -> str:
    return "rejected" if checked["status"] in ("wrong", "crash", "timeout") else str(checked["status"])


def compare(subjects: list[Subject], on_gpu: list[Json], on_emulator: list[Json]) -> bool:
    tally: Counter[tuple[str, str, str]] = Counter()
    agreed = True
    for subject, gpu, emulator in zip(subjects, on_gpu, on_emulator, strict=True):
        name = subject.mutation.name if subject.mutation else "unchanged"
        verdicts = (verdict(gpu), verdict(emulator))
        tally[(name, *verdicts)] += 1
        expected = "rejected" if subject.mutation else "ok"
        if verdicts == (expected, expected):
            continue
        excused = bool(subject.mutation and subject.mutation.race) and verdicts == ("ok", "rejected")
        agreed = agreed and excused
        print(f"{'a race' if excused else 'MISJUDGED'}: {name}, {subject.entry['operator']} {subject.variant}")
        print(f"  GPU: {gpu['status']} {gpu['reason']}\n  emulator: {emulator['status']} {emulator['reason']}")
    table(["mutation", "GPU", "emulator", "variants"], [[*key, count] for key, count in sorted(tally.items())])
    return agreed


def main() -> bool:
    with from_nothing() as folder:
        subjects = subjects_in(folder)
        job = write_job(folder / "job.yaml", workload=[subject.entry for subject in subjects])
        with ThreadPoolExecutor(2) as pool:
            on_gpu = pool.submit(check, job, 0, "1s")
            on_emulator = pool.submit(check, job, "cpu", "30s")
            return compare(subjects, on_gpu.result(), on_emulator.result())


if __name__ == "__main__":
    raise SystemExit(not main())
