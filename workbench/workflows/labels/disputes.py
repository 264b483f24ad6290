"""Disputes: where a label and a verdict differ, on a case or on one of its criteria."""

from dataclasses import dataclass

from workbench.model.judgment import Judgment, VerdictKind
from workbench.model.label import Label
from workbench.model.run import Run
from workbench.store import judgments, tuning
from workbench.store.database import noting
from workbench.store.labels import LabelledCase
from workbench.store.tuning import Cause, DisputeKey
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.labels.opinion import UNPICKED, Opinion, after_review, in_force, opinion
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.project import Project

BY_OUTCOMES: dict[tuple[str | None, str | None], str] = {
    ("fail", "pass"): "missed",
    ("pass", "fail"): "false alarm",
}
ORDER = ("missed", "false alarm", "differs", "settled")
WHOLE_VERDICT = ""  # in place of the name of a criterion


@dataclass(slots=True)
class Dispute:
    case: str
    rubric: str
    criterion: str  # empty where the whole verdict is disputed
    kind: str  # one of ORDER
    label: str
    verdict: str
    cause: str | None
    note: str  # on the cause
    settled: bool  # they agree by now; it is kept as a regression case
    row: int
    reason: str = ""  # the judge's
    label_note: str = ""


def standing(history: list[Label], rater: str) -> Opinion | None:
    """The rater's own last word, or else the others' together."""
    given = _standing_labels(history, rater)
    return opinion(given) if given else None


def _standing_labels(history: list[Label], rater: str) -> list[Label]:
    own = [label for label in history if label.rater == rater]
    return in_force(own) or in_force(own, UNPICKED) or after_review(history)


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


def by_criterion(
    person: Opinion, criteria: dict[str, str], kind: VerdictKind
) -> dict[str, str | None]:
    """For each criterion that both sides answered, how they differ, if they do."""
    if not person.scores or len(criteria) < 2:
        return {}
    return {
        name: difference(person.on(name), verdict, None, kind)
        for name, verdict in criteria.items()
        if name in person.scores
    }


def differs(person: Opinion, judgment: Judgment, kind: VerdictKind) -> bool:
    """Whether there is any dispute on a case."""
    on_criteria = by_criterion(person, judgment.details.get("criteria", {}), kind).values()
    return any([difference(person, judgment.verdict, judgment.overall, kind), *on_criteria])


def disputes(
    project: Project, run: str | Run | None = None, *, rater: str | None = None
) -> list[Dispute]:
    """Open ones first, and among them missed failures. Reading them makes tuning labels."""
    viewer = Viewer(project, project.run(run), rater, keeps_seals=False)
    return read_disputes(viewer, Evidence(project, viewer.run), viewer.rater).shown


def disputes_in(evidence: Evidence, rater: str) -> list[Dispute]:
    """All of them, for counting. Those that someone is to see come from `read_disputes`."""
    kept = _kept(evidence)
    found = []
    for case in evidence.cases:
        person = standing(case.labels, rater)
        if person and case.has_verdict:
            found += _disputes_on(case, person, evidence.run.kind, kept)
    return sorted(found, key=lambda dispute: (ORDER.index(dispute.kind), dispute.row))


def _kept(evidence: Evidence) -> dict[DisputeKey, Cause]:
    kept: dict[DisputeKey, Cause] = {}
    for name in evidence.rubrics:
        kept |= tuning.disputes(evidence.db, name)
    return kept


def _key(case: LabelledCase, criterion: str) -> DisputeKey:
    return DisputeKey(case.rubric, case.id, case.answer_hash, criterion)


def _disputes_on(
    case: LabelledCase, person: Opinion, kind: VerdictKind, kept: dict[DisputeKey, Cause]
) -> list[Dispute]:
    """One for each criterion that is or was disputed, or else one for the whole verdict."""
    on_the_whole = kept.get(_key(case, WHOLE_VERDICT))
    criteria = case.criteria if person.scores else {}
    found = []
    for name, how in by_criterion(person, criteria, kind).items():
        earlier = kept.get(_key(case, name))
        if how or earlier:
            sides = person.on(name).word, criteria[name]
            found.append(_dispute(case, name, how, sides, earlier or on_the_whole))
    how = difference(person, case.verdict, case.overall, kind)
    is_explained = any(not dispute.settled for dispute in found)
    if (how and not is_explained) or (on_the_whole and not found):
        sides = person.word, case.verdict or f"{case.overall:.3g}"
        found.append(_dispute(case, WHOLE_VERDICT, how, sides, on_the_whole))
    return found


def _dispute(
    case: LabelledCase, criterion: str, how: str | None, sides: tuple[str, str], cause: Cause | None
) -> Dispute:
    label, verdict = sides
    cause = cause or Cause()
    return Dispute(
        case=case.id,
        rubric=case.rubric,
        criterion=criterion,
        kind=how or "settled",
        label=label,
        verdict=verdict,
        cause=cause.name,
        note=cause.note,
        settled=not how,
        row=case.row,
    )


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
    keep_disputes(evidence, found)
    judged = judgments.of_rows(evidence.db, {dispute.row for dispute in shown})
    for dispute, case in zip(shown, listed, strict=True):
        dispute.reason = judged[dispute.row].reason_for(dispute.criterion)
        notes = (label.note for label in _standing_labels(case.labels, rater) if label.note)
        dispute.label_note = "\n".join(dict.fromkeys(notes))
    return ReadDisputes(shown, len(found) - len(shown))


def keep_disputes(evidence: Evidence, found: list[Dispute]) -> None:
    """Remember these disputes, so that they are still listed once they are settled."""
    kept, by_row = _kept(evidence), {case.row: case for case in evidence.cases}
    causes = {_key(by_row[one.row], one.criterion): Cause(one.cause, one.note) for one in found}
    new = {key: cause for key, cause in causes.items() if key not in kept}
    if new:
        with noting(evidence.db):
            tuning.keep_disputes(evidence.db, new)
