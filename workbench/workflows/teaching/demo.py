"""The sample project, judged offline."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from workbench.files.bundled import bundled
from workbench.files.rubrics import read_rubric, shipped_rubric
from workbench.files.settings import read_lock, write_lock
from workbench.files.text import set_aside
from workbench.judging.apps import make_app
from workbench.judging.judges import make_judge
from workbench.model.clock import now
from workbench.model.config import AppConfig, JudgeConfig
from workbench.model.errors import WorkbenchError
from workbench.model.frozen import Frozen, Lock
from workbench.model.label import ANSWER_KEY_RATER, Label
from workbench.model.run import Run
from workbench.store import cases, judgments, labels, runs, samples
from workbench.store import demo as stored_demo
from workbench.store.database import transaction
from workbench.workflows.measure.standing import fingerprint, frozen_verdicts
from workbench.workflows.project import Project
from workbench.workflows.runs.prepare import Order
from workbench.workflows.runs.run import carry_out
from workbench.workflows.runs.spending import Spending
from workbench.workflows.runs.tidy import delete_runs, free_space

# In this order, so that the first to open is the latest.
RUNS: dict[str, tuple[str, dict[str, str]]] = {
    "agent": ("agent.jsonl", {"rubric": "shop-agent"}),
    "pairs": ("pairs.jsonl", {"rubric": "pairwise"}),
    "gifts-v1": ("gifts.jsonl", {"app": "fake:v1"}),
    "gifts-v2": ("gifts.jsonl", {"app": "fake:v2"}),
    "support-de": ("support-de.jsonl", {"rubric": "kernaussage"}),
    "support": ("support.jsonl", {"rubric": "key-statement"}),
}
LONG_AGO = "2000"


def would_join_a_real_project(project: Project) -> bool:
    """Whether the demo is not here yet, but runs or a lock of the user's own are."""
    known = project.runs()
    return bool(known or project.lock_path.exists()) and not any(run.demo for run in known)


def start_demo(
    project: Project, *, labelled: bool = False, reset: bool = False, join: bool = False
) -> Run:
    """Add the demo's runs unless they are there, and return the one to open.

    A project with runs or a lock of its own gets them only with `join`.
    """
    if would_join_a_real_project(project) and not join:
        raise WorkbenchError(
            f"{project.folder.resolve()} holds a project of your own. Open the demo in an empty "
            "folder, or add it here with --yes; `workbench demo --remove` takes it out again."
        )
    if reset:
        remove_demo(project)
    if any(run.demo for run in project.runs()) and not labelled:
        return next(run for run in project.runs() if run.demo)
    with transaction(project.db):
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
    """The oldest demo run for each name in RUNS. They may have been renamed, or deleted."""
    found: dict[str, Run] = {}
    for run in sorted((run for run in project.runs() if run.demo), key=lambda run: run.id):
        for name, (_, options) in RUNS.items():
            is_of_rubric = "rubric" not in options or options["rubric"] in run.rubrics
            if run.app == options.get("app") and is_of_rubric and run.answers_run == run.id:
                found.setdefault(name, run)
    return found


def add_demo_run(
    project: Project, name: str, judge: str = "fake", rubric: Path | None = None
) -> Run:
    """Judge one of the demo's files. No setting or code of the project takes part."""
    file, options = RUNS[name]
    wish = Order(project, bundled("data") / file, make_judge(JudgeConfig(use=judge)))
    wish.name = runs.free_name(project.db, name)
    if "app" in options:
        wish.app = make_app(AppConfig(use=options["app"]))
    if rubric:
        wish.named = [read_rubric(rubric)]
    elif "rubric" in options:
        own = project.rubric(options["rubric"])
        wish.named = [shipped_rubric(options["rubric"]) if own.rubric.functions else own]
    wish.is_the_demo = True
    return project.run(carry_out(wish, Spending(project)).run)


def answer_key() -> list[dict[str, Any]]:
    with (bundled("data") / "answer-key.jsonl").open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def load_answer_key(project: Project, run: Run, name: str | None = None) -> None:
    """As a rater of its own, whose labels mix with nobody's and certify nothing."""
    db, drawn = project.db, defaultdict(list)
    for entry in answer_key():
        row = cases.row_of(db, run.id, entry["id"]) if entry["run"] == (name or run.name) else None
        if not row:
            continue
        case = cases.get(db, row)[0]
        drawn[case.rubric].append(samples.Draw(case.id, case.text_key, case.question_key))
        if not any(label.origin == "key" for label in labels.of_case(db, case)):
            label = Label(ANSWER_KEY_RATER, case.rubric, *case.key, entry["label"], origin="key")
            label.scores, label.note, label.created = entry.get("scores"), entry["note"], now()
            labels.append(db, label, case.text_key)
    for rubric, draws in drawn.items():
        samples.add(db, run, rubric, "key", draws)


def _was_edited(path: Path, version_at_the_start: str) -> bool:
    """Whether a rubric was changed in the demo. One with code never took part in it."""
    try:
        rubric = read_rubric(path).rubric
    except WorkbenchError:
        return True
    return rubric.version != version_at_the_start and not rubric.functions


def _answers_in(project: Project, some_runs: list[Run]) -> set[str]:
    return {
        fingerprint((case.case_id, case.answer_hash))
        for run in some_runs
        for case in judgments.results(project.db, run.id, None)
    }


def _is_the_demos(frozen: Frozen, answers: set[str]) -> bool:
    """Whether a calibration was frozen on these answers, which only the demo has."""
    return frozen_verdicts(frozen).keys() <= answers


def remove_demo(project: Project) -> list[str]:
    """Remove the demo's runs with their labels, and return their names.

    Edits of its rubrics are set aside, unless a run of the user's own depends on them.
    """
    demo_runs = [run for run in project.runs() if run.demo]
    if not demo_runs:
        return []
    own_runs = [run for run in project.runs() if not run.demo]
    answers = _answers_in(project, demo_runs) - _answers_in(project, own_runs)
    at_the_start = {
        use.name: use.version
        for run in _first_runs(project).values()
        for use in run.rubrics.values()
    }
    with transaction(project.db):
        only_the_demos = stored_demo.forget(project.db)
        delete_runs(project, demo_runs)
    free_space(project)
    for name in at_the_start.keys() & only_the_demos:
        edited = project.folder / "rubrics" / f"{name}.toml"
        if edited.exists() and _was_edited(edited, at_the_start[name]):
            set_aside(edited, "before-reset")
    entries = read_lock(project.lock_path).rubrics
    kept = {name: frozen for name, frozen in entries.items() if not _is_the_demos(frozen, answers)}
    if kept and kept != entries:
        write_lock(project.lock_path, Lock(rubrics=kept))
    elif kept != entries:
        project.lock_path.unlink()
    return [run.name for run in demo_runs]
