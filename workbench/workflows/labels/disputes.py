"""Disputes: the cases on which label and verdict differ, and why they do."""

from dataclasses import dataclass

from workbench.model.case import Case
from workbench.model.errors import WorkbenchError
from workbench.model.label import Label
from workbench.model.run import Run
from workbench.store import cases, marks, tuning
from workbench.store.database import transaction
from workbench.workflows.labels.opinion import (
    SAMPLE,
    Opinion,
    Panel,
    after_review,
    in_force,
    opinion,
)
from workbench.workflows.project import Project, login_name

REMEDIES = {
    "rubric": "Say in the rubric what it left open, then try it on the labelled cases.",
    "label": "The case comes back in your queue, mixed in among others, for a second look.",
    "taste": "Split the criterion: one part that can be decided, and one for taste, which decides nothing.",
}
ORDER = ("missed", "false alarm", "differs")


@dataclass(slots=True)
class Dispute:
    case: str
    rubric: str
    kind: str  # missed, false alarm or differs
    label: str
    verdict: str
    cause: str | None
    note: str
    settled: bool  # they agree by now; it is kept as a regression case
    row: int


def standing(history: list[Label], rater: str) -> Opinion | None:
    """The rater's own last word, or else the others' together."""
    own = [label for label in history if label.rater == rater]
    given = in_force(own) or in_force(own, SAMPLE) or after_review(history)
    return opinion(given) if given else None


def difference(person: Opinion, verdict: str | None, overall: float | None) -> str | None:
    if person.verdict and verdict:
        if person.verdict == verdict:
            return None
        return {"pass": "missed", "fail": "false alarm"}.get(verdict, "differs")
    if person.overall is None or overall is None or abs(person.overall - overall) < 0.5:
        return None
    return "missed" if overall > person.overall else "false alarm"


def disputes(
    project: Project, run: str | Run | None = None, *, rater: str | None = None
) -> list[Dispute]:
    """Open ones first, and among them missed failures."""
    return disputes_of(project, project.run(run), rater or login_name())


def disputes_of(project: Project, run: Run, rater: str) -> list[Dispute]:
    panel = Panel(project, run)
    panel.hold_against_verdicts()
    kept = {name: tuning.disputes(project.db, name) for name in run.rubrics}
    found, new = [], []
    for rubric, case, history in panel.cases():
        if (
            not history
            or (case.verdict is None and case.overall is None)
            or not (person := standing(history, rater))
        ):
            continue
        key, kind = history[0].key, difference(person, case.verdict, case.overall)
        if kind and key not in kept[rubric]:
            new.append((rubric, key))
        if kind or key in kept[rubric]:
            cause, note = kept[rubric].get(key, (None, ""))
            label, verdict = person.word, case.verdict or f"{case.overall:.3g}"
            found.append(
                Dispute(
                    key[0],
                    rubric,
                    kind or "settled",
                    label,
                    verdict,
                    cause,
                    note,
                    not kind,
                    case.row,
                )
            )
    if new:
        with transaction(project.db):
            tuning.keep_disputes(project.db, new)
    return sorted(found, key=lambda d: (len(ORDER) if d.settled else ORDER.index(d.kind), d.row))


def case_named(project: Project, run: Run, case_id: str) -> Case:
    if (row := cases.row_of(project.db, run.id, case_id)) is None:
        raise WorkbenchError(
            f"Run {run.name} has no case '{case_id}'. `workbench disputes` lists the ids."
        )
    return cases.get(project.db, row)[0]


def triage(
    project: Project,
    case_id: str,
    cause: str,
    run: str | Run | None = None,
    *,
    note: str = "",
    rater: str | None = None,
) -> str:
    """Record why label and verdict differ. Returns the remedy."""
    if cause not in REMEDIES:
        raise WorkbenchError(f"A cause is one of {', '.join(REMEDIES)}.")
    case = case_named(project, project.run(run), case_id)
    with transaction(project.db):
        tuning.set_cause(project.db, case.rubric, case.key, cause, note)
        (marks.add if cause == "label" else marks.remove)(
            project.db, rater or login_name(), "review", [case.key]
        )
    return REMEDIES[cause]
