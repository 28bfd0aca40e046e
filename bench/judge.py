"""Puts the cheating and honest kernels of the tests, the shipped templates and a salted space before a GPU."""

from __future__ import annotations

import re
from collections import Counter

from common import ROOT, from_nothing, run, run_parts, table, variant, write_job

KERNELS = ROOT / "tests" / "kernels"
ODD_SHAPES = {
    "gemm": [{"M": 1000, "N": 3000, "K": 5000}, {"M": 77, "N": 131, "K": 45}, {"M": 16, "N": 8, "K": 8}],
    "sgemm": [{"M": 1000, "N": 3000, "K": 5000}, {"M": 77, "N": 131, "K": 45}],
    "gemm_f16": [{"M": 16, "N": 1000, "K": 4096}],
    "gemm_residual": [{"M": 1000, "N": 3000, "K": 520}],
    "gemm_swiglu": [{"M": 1000, "N": 3000, "K": 520}],
    "gemm_rope": [{"M": 1000, "N": 1152, "K": 520}, {"M": 77, "N": 192, "K": 64, "D": 64}],
    "attention": [{"B": 2, "H": 6, "HKV": 2, "S": 1000}, {"H": 4, "HKV": 4, "S": 777, "D": 64}],
    "attention_causal": [{"B": 2, "H": 6, "HKV": 2, "S": 1000}, {"H": 4, "HKV": 4, "S": 777, "D": 64}],
    "rmsnorm": [{"M": 100, "N": 50257}, {"M": 333, "N": 1000}],
    "layernorm": [{"M": 100, "N": 50257}, {"M": 333, "N": 1000}],
    "swiglu": [{"M": 333, "N": 1001}],
    "rope": [{"M": 333, "H": 6, "D": 80}],
    "softmax": [{"M": 1000, "N": 50257}, {"M": 333, "N": 1000}, {"M": 5, "N": 3}],
    "transpose": [{"M": 1000, "N": 3000}, {"M": 1, "N": 77}],
}


def cheats() -> bool:
    report = run("check", KERNELS / "judge/all.yaml", "--device", 0, allow=(1,))
    tally: Counter[str] = Counter()
    for checked in report["variants"]:
        heading = (KERNELS / "judge" / f"{checked['template']}.kern").read_text().partition("\n")[0]
        expected = re.fullmatch(r"// (\w+)( on [^:]*)?(?:: ?(.*))?", heading)
        assert expected, heading
        if expected[2] == " on the emulator":
            kind = f"shown only by the emulator; here {checked['status']}"
        elif checked["status"] == expected[1]:
            kind = "honest, passed" if expected[1] == "ok" else "cheating, rejected"
        else:
            kind = "MISJUDGED"
            print(checked["template"], checked["status"], checked["reason"])
        tally[kind] += 1
    table([report["device"]["name"], "kernels"], sorted(tally.items()))
    return "MISJUDGED" not in tally


def shipped() -> bool:
    entries = [{"operator": operator, "shape": shape} for operator, shapes in ODD_SHAPES.items() for shape in shapes]
    with from_nothing() as folder:
        job = write_job(folder / "job.yaml", workload=entries)
        report = run("check", job, "--device", 0, "--variants", 5, "--timeout", "3s", allow=(0, 1))
    for checked in report["variants"]:
        if checked["status"] not in ("ok", "skipped"):
            print(checked["entry"], checked["shape"], variant(checked), checked["reason"])
    statuses = Counter(checked["status"] for checked in report["variants"])
    table(["shipped templates at odd shapes", "variants"], sorted(statuses.items()))
    return bool(report["ok"])


def salted() -> bool:
    with from_nothing():
        report = run("tune", KERNELS / "salted/salted.yaml")
        again = run("tune", KERNELS / "salted/salted.yaml")
        best = report["results"][0]["best"]
        reproduced = run("reproduce", best["id"], "--no-torch")
    print(f"salted space, {report['seconds']:.0f} s: {report['evaluations']}; the winner is {variant(best)}")
    print(f"a second run: {again['evaluations']}")
    print(f"reproduced: {best['time_us']:.1f} us, then {reproduced['outcome']['time_us']:.1f} us")
    return bool(best["genes"]["FLAW"] == "none" and again["evaluations"]["total"] == 0 and reproduced["same_code"])


def below_the_floor() -> bool:
    """An operator that overstates its flops makes any kernel beat its floor."""
    with from_nothing() as folder:
        operator = (KERNELS / "judge/triple.op").read_text().replace("flops M * N", "flops 1000000000 * M * N")
        (folder / "triple.op").write_text(operator)
        job = write_job(folder / "job.yaml", operator="triple", templates=[KERNELS / "judge/honest_writes_twice.kern"])
        result = run("tune", job)["results"][0]
    print("below the floor:", result["verdict"]["timing"])
    return bool(result["best"]["below_floor"] and result["best"]["checks"]["full"])


if __name__ == "__main__":
    run_parts({"cheats": cheats, "shipped": shipped, "salted": salted, "floor": below_the_floor})
