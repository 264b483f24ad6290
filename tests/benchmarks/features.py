"""Every feature at each size, as a command and through the Python API."""

import json
from time import perf_counter

from inputs import write_cases
from measure import WORKBENCH, process, row, target

import workbench

LINEAR = ("calibrate", "compare", "gate", "export JSONL", "export CSV", "report")
COMMANDS = {
    "run, import included": "run old.jsonl --random-sample --json",
    "run again": "run old.jsonl --random-sample --json",
    "run a second version": "run new.jsonl",
    "import, with verdicts and labels": "import recorded.jsonl --random-sample --db recorded.db",
    "calibrate": "calibrate old",
    "calibrate --by tag": "calibrate old --by tag",
    "calibrate a file": "calibrate recorded.jsonl --random-sample",
    "bias": "bias old",
    "disputes": "disputes old",
    "tune": "tune old --judge fake:fair",
    "freeze": "freeze old --min-kappa 0.2",
    "compare": "compare old new",
    "export JSONL": "export old --out baseline.jsonl",
    "export CSV": "export old --out baseline.csv",
    "gate": "gate new --baseline old",
    "gate against an export": "gate new --baseline baseline.jsonl",
    "report": "report old --out report.html",
    "runs": "runs",
    "delete a run": "runs delete recorded --yes --db recorded.db",
    "sample": "sample old.jsonl --out sample.jsonl",
}
CALLS = {
    "run": lambda p, folder: workbench.run(
        workbench.Project(folder / "api.db"), folder / "old.jsonl"
    ),
    "calibrate": lambda p, _: workbench.calibrate(p, "old"),
    "bias": lambda p, _: workbench.bias(p, "old"),
    "compare": lambda p, _: workbench.compare(p, "old", "new"),
    "gate": lambda p, _: workbench.gate(p, "new", baseline="old"),
    "export": lambda p, folder: workbench.export(p, folder / "api.jsonl", "old"),
    "report": lambda p, folder: workbench.report(p, folder / "api.html", "old"),
    "results": lambda p, _: sum(1 for _ in workbench.results(p, "old")),
}


def prepare(folder, size):
    """A tenth of the cases, and at least 60, have labels by three raters."""
    folder.mkdir()
    labelled = max(0.1, 60 / size)
    write_cases(folder / "old.jsonl", size, labelled=labelled)
    write_cases(folder / "new.jsonl", size, changed=0.1)
    write_cases(folder / "recorded.jsonl", size, labelled=labelled, recorded=True)


def run(folders):
    """`folders` maps each size to its prepared folder."""
    row("\nCommands, whole process", *(f"{size:,} cases" for size in folders))
    costs = {}
    for name, line in COMMANDS.items():
        costs[name] = {
            n: process(WORKBENCH, *line.split(), cwd=f, codes=(0, 1, 3)) for n, f in folders.items()
        }
        row(
            name,
            *(f"{cost.seconds:.2f} s {cost.megabytes:4.0f} MB" for cost in costs[name].values()),
        )
    *_, smaller, largest = [min(folders), *folders]
    first = costs["run, import included"][largest]
    target(
        f"10,000 cases a second through the fake: {largest / first.seconds:,.0f}",
        largest / first.seconds >= 10_000,
    )
    target("under 200 MB", first.megabytes < 200)
    target("no call the second time", json.loads(costs["run again"][largest].output)["calls"] == 0)
    growth = max(costs[name][largest].seconds / costs[name][smaller].seconds for name in LINEAR)
    target(
        f"{largest // smaller} times the cases cost at most 1.2 times that: {growth:.1f}",
        growth <= 1.2 * largest / smaller,
    )

    row("\nPython API, modules loaded", *(f"{size:,} cases" for size in folders))
    for name in workbench.__all__:
        getattr(workbench, name)
    for name, call in CALLS.items():
        seconds = []
        for folder in folders.values():
            with workbench.Project(folder / "workbench.db") as project:
                started = perf_counter()
                call(project, folder)
                seconds.append(perf_counter() - started)
        row(name, *(f"{1000 * s:,.0f} ms" for s in seconds))
