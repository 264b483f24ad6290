"""The sample project, judged offline."""

import json
from pathlib import Path
from typing import Any

from workbench.files.bundled import bundled
from workbench.files.rubrics import read_rubric
from workbench.files.settings import read_lock, write_lock
from workbench.model.clock import now
from workbench.model.errors import WorkbenchError
from workbench.model.frozen import Lock
from workbench.model.label import ANSWER_KEY_RATER, Label
from workbench.model.run import Run
from workbench.store import cases, labels, runs
from workbench.store import demo as stored_demo
from workbench.store.database import transaction
from workbench.workflows.project import Project
from workbench.workflows.runs.run import run as judge

# In this order, so that the first to open is the latest.
RUNS: dict[str, tuple[str, dict[str, Any]]] = {
    "pairs": ("pairs.jsonl", {"rubric": "pairwise"}),
    "gifts-v1": ("gifts.jsonl", {"app": "fake:v1"}),
    "gifts-v2": ("gifts.jsonl", {"app": "fake:v2"}),
    "support-de": ("support-de.jsonl", {"rubric": "kernaussage"}),
    "support": ("support.jsonl", {"rubric": "key-statement"}),
}
LONG_AGO = "2000"


def start_demo(project: Project, *, labelled: bool = False, reset: bool = False) -> Run:
    """Add the demo's runs unless they are there, and return the one to open."""
    with transaction(project.db):
        if reset:
            _reset(project)
        if not any(run.demo for run in project.runs()):
            has_own_runs = bool(project.runs())
            for name in RUNS:
                made = add_demo_run(project, name)
                # Beside the user's own runs, the demo must not become the latest, which commands default to.
                runs.update(
                    project.db,
                    made.id,
                    demo=True,
                    touched=LONG_AGO + made.touched[4:] if has_own_runs else made.touched,
                )
        for name, run in _first_runs(project).items() if labelled else ():
            load_answer_key(project, run, name)
    return next(run for run in project.runs() if run.demo)


def _first_runs(project: Project) -> dict[str, Run]:
    """The runs that the demo began with, by their names in RUNS. A name that was taken made them choose another."""
    oldest_first = sorted((run for run in project.runs() if run.demo), key=lambda run: run.id)
    return dict(zip(RUNS, oldest_first, strict=False))


def add_demo_run(project: Project, name: str, **options: Any) -> Run:
    file, defaults = RUNS[name]
    summary = judge(
        project, bundled("data") / file, name=runs.free_name(project.db, name), **defaults | options
    )
    return project.run(summary.run)


def answer_key() -> list[dict[str, str]]:
    with (bundled("data") / "answer-key.jsonl").open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def load_answer_key(project: Project, run: Run, name: str | None = None) -> None:
    """As a rater of its own, whose labels mix with nobody's and certify nothing."""
    db = project.db
    for entry in answer_key():
        if entry["run"] == (name or run.name) and (row := cases.row_of(db, run.id, entry["id"])):
            case = cases.get(db, row)[0]
            if not any(label.origin == "key" for label in labels.of_case(db, case)):
                label = Label(
                    ANSWER_KEY_RATER,
                    case.rubric,
                    *case.key,
                    entry["label"],
                    note=entry["note"],
                    origin="key",
                )
                label.created, label.answers_run = now(), run.answers_run
                labels.append(db, label)


def _version(path: Path) -> str | None:
    try:
        return read_rubric(path).rubric.version
    except WorkbenchError:
        return None


def _reset(project: Project) -> None:
    """A class's edits of the demo's rubrics are set aside, unless a run of the user's own depends on them."""
    demo_models = {run.app_model for run in project.runs() if run.demo}
    at_the_start = {
        use.name: use.version
        for run in _first_runs(project).values()
        for use in run.rubrics.values()
    }
    only_the_demos = stored_demo.remove(project.db)
    for name in at_the_start.keys() & only_the_demos:
        edited = project.folder / "rubrics" / f"{name}.toml"
        if edited.exists() and _version(edited) != at_the_start[name]:
            edited.rename(edited.with_suffix(f".toml.before-reset-{now()[:19].replace(':', '')}"))
    entries = read_lock(project.lock_path).rubrics
    kept = {
        name: frozen
        for name, frozen in entries.items()
        if not (
            name in only_the_demos
            and frozen.judge.startswith("fake")
            and frozen.app_model in demo_models
        )
    }
    if kept != entries:
        write_lock(project.lock_path, Lock(rubrics=kept))
