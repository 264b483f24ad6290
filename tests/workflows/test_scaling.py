"""A query plan that goes quadratic shows in SQLite's own count of steps, with no clock needed."""

import pytest

import workbench
from workbench.workflows.labels.browser import Browser, Query
from workbench.workflows.measure.overview import details_of


def label_some(project):
    session = workbench.LabelSession(project, "old", "ada")
    session.undo()
    session.meter()


def browse(project):
    browser = Browser(project, project.run("old"), "me")
    for show in browser.filters():
        browser.rows(Query(show, search="a"))


WORK = {
    "calibrate": lambda p: workbench.calibrate(p, "old", by="tag"),
    "gate": lambda p: workbench.gate(p, "new", baseline="old"),
    "freeze": lambda p: workbench.freeze(p, "old", min_kappa=0.1),
    "tune": lambda p: workbench.tune(p, "old", judge="fake:fair"),
    "export and import": lambda p: workbench.import_files(
        p, workbench.export(p, "out.jsonl", "old").out
    ),
    "judge again": lambda p: workbench.run(p, "old", judge="fake:fair"),
    "overview": lambda p: details_of(p, p.run("new"), ""),
    "label": label_some,
    "browse": browse,
}


def steps(jsonl, size):
    found = {}
    with workbench.Project(f"{size}/workbench.db") as project:
        project.folder.mkdir()
        for name, period in (("old", 3), ("new", 4)):
            case = {"input": "q", "reference": "a", "tags": ["t"]}
            rows = (
                case | {"id": n, "output": "ab"[n % period == 0], "label_ada": n % 2}
                for n in range(size)
            )
            workbench.run(project, jsonl(rows), name=name)
        for name, work in WORK.items():
            ticks = []
            project.db.conn.set_progress_handler(lambda ticks=ticks: ticks.append(1), 100)
            work(project)
            found[name] = len(ticks)
    return found


def test_four_times_the_cases_take_about_four_times_the_steps(jsonl):
    small, large = steps(jsonl, 200), steps(jsonl, 800)
    assert {name: large[name] / small[name] for name in WORK if large[name] > 5 * small[name]} == {}
    assert large["calibrate"] == pytest.approx(4 * small["calibrate"], rel=0.2)
