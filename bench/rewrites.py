"""The language-model arm's machinery, with prepared rewrites (needs a GPU) or with a real model behind a server.

Usage: bench/rewrites.py prepared
       bench/rewrites.py model URL NAME [REQUESTS]
"""

from __future__ import annotations

import sys

from common import ROOT, from_nothing, run, table, variant, write_job

FOLDER = ROOT / "bench/rewrites"
# Prints the first file of a folder in a fenced block, and removes it.
SERVE = 'set -- "$0"/*; echo "~~~"; cat "$1"; echo "~~~"; rm "$1"'


def prepared() -> None:
    with from_nothing() as folder:
        (folder / "replies").mkdir()
        for number, name in enumerate(("wrong", "cheating", "better")):
            (folder / f"replies/{number}").write_text((FOLDER / f"{name}.kern").read_text())
        llm = {"command": ["sh", "-c", SERVE, folder / "replies"], "max_requests": 3, "repairs": 0}
        keys = {"operator": "transpose", "templates": FOLDER / "naive.kern", "shape": {"M": 4096, "N": 4096}}
        report = run("tune", write_job(folder / "job.yaml", **keys, llm=llm, torch=False), "--budget", 60)
        result = report["results"][0]
        print(report["device"]["name"], *result["notes"], *run("corpus", "show")["results"][0]["lineage"], sep="\n")
    print(f"best: {variant(result['best'])}, {result['best']['time_us']:.1f} us; {result['verdict']['baseline']}")
    if not result["best"]["template"].startswith("rewrite"):
        raise SystemExit("the better rewrite did not take the front")


def model(url: str, name: str, requests: str = "20") -> None:
    replies = []
    with from_nothing() as folder:
        options = ["--llm-url", url, "--llm-model", name, "--repairs", 0, "--llm-reply-tokens", 600, "--no-manual"]
        for _ in range(int(requests)):
            replies.append(run("mutate", FOLDER / "naive.kern", "-o", folder / "new.kern", *options, allow=(0, 1)))
            print(replies[-1]["replies"][0]["rejection"].partition("\n")[0] or "accepted", flush=True)
    counts = [sum(reply[key] for reply in replies) for key in ("parsed", "compiled", "verified")]
    table(["model", "requests", "parsed", "compiled", "verified on a GPU"], [[name, len(replies), *counts]])


if __name__ == "__main__":
    if sys.argv[1:] == ["prepared"]:
        prepared()
    elif sys.argv[1:2] == ["model"] and len(sys.argv) in (4, 5):
        model(*sys.argv[2:])
    else:
        raise SystemExit(__doc__)
