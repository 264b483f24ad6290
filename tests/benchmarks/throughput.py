"""Judging over HTTP and starting up, side by side with the peers."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from inputs import write_cases
from measure import WORKBENCH, middle, process, row, target

HERE = Path(__file__).parent
CASES, ROUNDS = 2000, 3
QUIET = {
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "ERROR_REPORTING": "0",
}


@contextmanager
def server(latency):
    with subprocess.Popen(
        [sys.executable, HERE / "instant_server.py", str(latency)],
        stdout=subprocess.PIPE,
        text=True,
    ) as child:
        try:
            yield child.stdout.readline().strip()
        finally:
            child.terminate()


def ours(folder, cases, url, number):
    options = "--judge", "openai:bench", "--base-url", url, "--concurrency", 64, "--json"
    cost = process(WORKBENCH, "run", cases, "--db", folder / f"http-{number}.db", *options)
    assert json.loads(cost.output)["passed"] == json.loads(cost.output)["calls"] == CASES
    return cost


def run(folder, peers):
    cases = write_cases(folder / "http.jsonl", CASES)
    others = {"bare SDK loop": (sys.executable, "sdk")}
    if peers:
        others["DeepEval, tuned"] = peers / "bin/python", "deepeval"
        others["DeepEval's metric without runner"] = peers / "bin/python", "deepeval-metric"
    costs = {name: [] for name in ("workbench", *others)}
    with server(0) as url:
        for number in range(ROUNDS):
            costs["workbench"].append(ours(folder, cases, url, number))
            for name, (python, tool) in others.items():
                costs[name].append(
                    process(python, HERE / "peers.py", tool, cases, url, cwd=folder, env=QUIET)
                )
    with server(0.2) as url:
        costs["workbench, 200 ms latency"] = [
            ours(folder, cases, url, f"slow-{number}") for number in range(ROUNDS)
        ]
    found = {name: middle(rounds) for name, rounds in costs.items()}
    row(f"\n{CASES:,} cases over HTTP, 64 at once", "cases a second", "CPU ms a case", "MB")
    for name, cost in found.items():
        row(
            name,
            f"{CASES / cost.seconds:,.0f}",
            f"{1000 * cost.cpu / CASES:.2f}",
            f"{cost.megabytes:.0f}",
        )
    target(
        "no more CPU than the bare SDK loop", found["workbench"].cpu <= found["bare SDK loop"].cpu
    )
    target(
        "256 cases a second at 200 ms", CASES / found["workbench, 200 ms latency"].seconds >= 256
    )
    own_help = middle([process(WORKBENCH, "--help") for _ in range(7)]).seconds
    row("--help", f"{1000 * own_help:.0f} ms")
    if peers:
        ratio = found["DeepEval, tuned"].seconds / found["workbench"].seconds
        target(f"3 times DeepEval: {ratio:.1f}", ratio >= 3)
        their_help = middle([process(peers / "bin/inspect", "--help") for _ in range(5)]).seconds
        target(
            f"--help in a tenth of Inspect's {1000 * their_help:.0f} ms",
            own_help <= their_help / 10,
        )
