"""Disputes: the cases on which label and verdict differ, and why they do."""

from collections.abc import Collection
from dataclasses import dataclass

from workbench.model.case import Case
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import VerdictKind
from workbench.model.label import Label
from workbench.model.run import Run
from workbench.store import cases, marks, tuning
from workbench.store.database import noting, transaction
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.labels.opinion import UNPICKED, Opinion, after_review, in_force, opinion
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.project import Project, login_name

REMEDIES = {
    "rubric": "Say in the rubric what it left open, then try it on the labelled cases.",
    "label": "The case comes back in your queue, mixed in among others, for a second look.",
    "taste": (
        "Split the criterion: one part that can be decided, "
        "and one for taste, which decides nothing."
    ),
}
BY_OUTCOMES: dict[tuple[str | None, str | None], str] = {
    ("fail", "pass"): "missed",
    ("pass", "fail"): "false alarm",
}
ORDER = ("missed", "false alarm", "differs", "settled")


@dataclass(slots=True)
class Dispute:
    case: str
    rubric: str
    kind: str  # one of ORDER
    label: str
    verdict: str
    cause: str | None
    note: str
    settled: bool  # they agree by now; it is kept as a regression case
    row: int


def standing(history: list[Label], rater: str) -> Opinion | None:
    """The rater's own last word, or else the others' together."""
    own = [label for label in history if label.rater == rater]
    given = in_force(own) or in_force(own, UNPICKED) or after_review(history)
    return opinion(given) if given else None


def difference(
    person: Opinion, verdict: str | None, overall: float | None, kind: VerdictKind
) -> str | None:
    if person.verdict and verdict:
        if person.verdict == verdict:
            return None
        outcomes = kind.outcome(person.verdict), kind.outcome(verdict)
        return BY_OUTCOMES.get(outcomes, "differs")
    if person.overall is None or overall is None or abs(person.overall - overall) < 0.5:
        return None
    return "missed" if overall > person.overall else "false alarm"


def disputes(
    project: Project, run: str | Run | None = None, *, rater: str | None = None
) -> list[Dispute]:
    """Open ones first, and among them missed failures. Reading them makes tuning labels."""
    viewer = Viewer(project, project.run(run), rater, keeps_seals=False)
    return read_disputes(viewer, Evidence(project, viewer.run), viewer.rater).shown


def disputes_in(evidence: Evidence, rater: str) -> list[Dispute]:
    """All of them, for counting. Those that someone is to see come from `read_disputes`."""
    kept = {name: tuning.disputes(evidence.db, name) for name in evidence.rubrics}
    found = []
    for case in evidence.cases:
        person = standing(case.labels, rater)
        if not (person and case.has_verdict):
            continue
        kind = difference(person, case.verdict, case.overall, evidence.run.kind)
        earlier = kept[case.rubric].get((case.id, case.answer_hash))
        if kind or earlier:
            cause, note = earlier or (None, "")
            dispute = Dispute(
                case=case.id,
                rubric=case.rubric,
                kind=kind or "settled",
                label=person.word,
                verdict=case.verdict or f"{case.overall:.3g}",
                cause=cause,
                note=note,
                settled=not kind,
                row=case.row,
            )
            found.append(dispute)
    return sorted(found, key=lambda dispute: (ORDER.index(dispute.kind), dispute.row))


@dataclass
class ReadDisputes:
    shown: list[Dispute]
    sealed: int


def read_disputes(viewer: Viewer, evidence: Evidence, rater: str) -> ReadDisputes:
    """Hand the viewer the disputes that they may see, and keep those for every later trial."""
    found = disputes_in(evidence, rater)
    shown = [dispute for dispute in found if dispute.row not in viewer.sealed]
    by_row = {case.row: case for case in evidence.cases if case.row not in viewer.sealed}
    listed = [by_row[dispute.row] for dispute in shown]
    # The list also tells that the other labels agree, so all of them are tuning labels now.
    viewer.record(verdicts=[case.text_key for case in listed], compared=by_row.values())
    keep_disputes(evidence, {dispute.row for dispute in found})
    return ReadDisputes(shown, len(found) - len(shown))


def keep_disputes(evidence: Evidence, rows: Collection[int]) -> None:
    """Remember these cases as disputes, so that they are still listed once they are settled."""
    kept = {name: tuning.disputes(evidence.db, name) for name in evidence.rubrics}
    keys = [(c.rubric, (c.id, c.answer_hash)) for c in evidence.cases if c.row in rows]
    new = [(rubric, key) for rubric, key in keys if key not in kept[rubric]]
    if new:
        with noting(evidence.db):
            tuning.keep_disputes(evidence.db, new)


def case_named(project: Project, run: Run, case_id: str) -> Case:
    row = cases.row_of(project.db, run.id, case_id)
    if row is None:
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
        if cause == "label":
            marks.add(project.db, rater or login_name(), "review", case)
        else:
            marks.remove(project.db, rater or login_name(), "review", case)
    return REMEDIES[cause]
