"""Calibration: the judge held against people."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from workbench.model.case import Case
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.judgment import WORTH, Judgment, VerdictKind
from workbench.model.label import Label
from workbench.model.names import composed, normalised
from workbench.model.paths import MISSING, dig
from workbench.model.printable import Printable
from workbench.model.run import Run
from workbench.stats.estimate import Estimate
from workbench.store import cases, judgments, labels
from workbench.store.judgments import Tally
from workbench.store.labels import LabelledCase
from workbench.workflows.labels.account import Account, account_of
from workbench.workflows.labels.agreement import Agreement, Pairs
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.labels.opinion import UNPICKED, Opinion, after_review, in_force, opinion
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.measure.corrected_rate import corrected_rate
from workbench.workflows.measure.raters import Raters, RaterTally
from workbench.workflows.project import Project
from workbench.workflows.reading import FileRead, Reading
from workbench.workflows.runs.summary import Counts, count, counts_of
from workbench.workflows.transfer.targets import Target, opened

MOST_GROUPS = 200
NO_VALUE = "(none)"


@dataclass
class Group(Agreement):
    cases: int
    pass_rate: Estimate | None  # for pairs, A's win rate


@dataclass
class Calibration(Agreement, Printable):
    run: str
    judge: str | None
    simulated: bool
    model_labelled: bool  # the labels are the demo's answer key
    counts: Counts
    corrected_pass_rate: Estimate
    raters: Raters
    sample: Account | None  # None where the labels are no random sample of this run
    revisited: int  # cases that the queue drew again, to compare these outputs with earlier ones
    others: Agreement | None  # on the labelled cases that the figures above leave out
    reviewed: int = 0  # cases labelled again after a dispute; `kappa` does not follow those
    reviewed_kappa: Estimate | None = None
    not_blind: int = 0
    assumed_blind: int = 0  # imported without a record of how they were given
    hand_picked: int = 0
    held_out: int = 0
    outdated: int = 0  # labelled cases whose answer has changed since
    right_by_order: dict[str, int] | None = None
    criteria: dict[str, Agreement] = field(default_factory=dict)
    files: list[FileRead] = field(default_factory=list)  # how each was read
    by: str | None = None
    groups: dict[str, Group] = field(default_factory=dict)


def calibrate(
    project: Project,
    run: Target = None,
    *,
    by: str | None = None,
    rater: str | None = None,
    rubric: str | None = None,
    reading: Reading | None = None,
) -> Calibration:
    """Hold the judge against people, or without a judge the raters against each other.

    `run` may be a file, rows or a data frame, with labels and recorded verdicts.
    """
    files: list[FileRead] = []
    with opened(project, run, reading, rubric, files) as (home, found):
        known = labels.raters(home.db, found.id)
        if found.status == "unjudged" and (len(known) < 2 or rater):
            guessed = next((file.unmapped for file in files if file.unmapped), None)
            raise WorkbenchError(
                f"{found.name} has no verdicts. Judge it with `workbench run`, or name their "
                + (
                    f"column, perhaps so: {guessed}"
                    if guessed
                    else "column with --map verdict=COLUMN."
                )
            )
        if rater and rater not in known:
            others = f" It has labels by {', '.join(known)}." if known else ""
            raise WorkbenchError(f"Run {found.name} has no labels by '{rater}'.{others}")
        evidence = Evidence(home, found, home.name_of_rubric(found, rubric), rater)
        calibration = calibration_of(evidence, by)
        calibration.files = files
        _record_single_cases(evidence, calibration)
    return calibration


def _record_single_cases(evidence: Evidence, calibration: Calibration) -> None:
    """A group of one case is no total: it shows that case's verdict."""
    alone = {value for value, group in calibration.groups.items() if group.cases == 1}
    if not alone or calibration.by in (None, "rubric"):
        return
    shown = {
        case.row: case.text_key
        for case, _ in cases.each(evidence.db, evidence.run.id)
        if alone.intersection(values_of(case, str(calibration.by)))
    }
    viewer = Viewer(evidence.project, evidence.run, keeps_seals=False)
    viewer.record(shown.values(), (case for case in evidence.cases if case.row in shown))


def calibration_of(evidence: Evidence, by: str | None = None) -> Calibration:
    project, run, names = evidence.project, evidence.run, evidence.rubrics
    use, is_mixed = run.rubrics[names[0]], len(names) > 1
    by = by or ("rubric" if is_mixed else None)
    counts = counts_of(project, run, None if is_mixed else names[0])
    tally, raters = CalibrationTally(is_mixed), RaterTally()
    for case, given in evidence.measured:
        tally.add(case, given)
        raters.add(case, given)
    others = evidence.others
    return Calibration(
        **vars(tally.first_looks.figures(use)),
        run=run.name,
        judge=run.judge,
        simulated=run.simulated,
        model_labelled=evidence.uses_key,
        counts=counts,
        corrected_pass_rate=corrected_rate(evidence, counts),
        raters=raters.figures(use),
        sample=account_of(evidence.drawn) if evidence.sample else None,
        revisited=len(evidence.drawn) - len(evidence.sample),
        others=Pairs(others).figures(use) if others else None,
        reviewed=tally.reviewed,
        reviewed_kappa=tally.second_looks.figures(use).kappa if tally.reviewed else None,
        not_blind=tally.not_blind,
        assumed_blind=tally.imported,
        hand_picked=sum(not in_force(case.labels, UNPICKED) for case, _ in others),
        held_out=evidence.held_out,
        outdated=_outdated(evidence),
        right_by_order=dict(tally.orders) or None,
        criteria={name: pairs.figures(use) for name, pairs in tally.criteria.items()},
        by=by,
        groups=_groups(evidence, by) if by and by != "criterion" else {},
    )


def _outdated(evidence: Evidence) -> int:
    """How many cases have labels only on another answer than this run's."""
    rows: set[int] = set()
    for name in evidence.rubrics:
        rows |= labels.on_other_answers(evidence.db, evidence.run.id, name)
    return len(rows - {case.row for case in evidence.cases})


class CalibrationTally:
    def __init__(self, is_mixed: bool) -> None:
        self.is_mixed = is_mixed
        self.first_looks, self.second_looks = Pairs(), Pairs()
        self.criteria: defaultdict[str, Pairs] = defaultdict(Pairs)
        self.orders: Counter[str] = Counter()
        self.reviewed = self.not_blind = self.imported = 0

    def add(self, case: LabelledCase, given: list[Label]) -> None:
        person = opinion(given)
        self.first_looks.add(person, case.verdict, case.overall, case.cluster)
        is_reviewed = len(case.labels) > len(given) and bool(in_force(case.labels, ("review",)))
        at_last = opinion(after_review(case.labels)) if is_reviewed else person
        self.second_looks.add(at_last, case.verdict, case.overall, case.cluster)
        self.reviewed += is_reviewed
        for label in given:
            self.not_blind += not label.blind
            self.imported += label.origin == "imported"
        if case.details:
            self._add_details(case, person)

    def _add_details(self, case: LabelledCase, person: Opinion) -> None:
        details, own = case.judgment_details, person.scores or {}
        prefix = f"{case.rubric}: " if self.is_mixed else ""
        for order, verdict in zip(("as_given", "swapped"), details.get("orders", ()), strict=False):
            self.orders[order] += verdict == person.verdict
        for name, verdict in details.get("criteria", {}).items():
            # A label that names no criteria stands for each of them.
            if name in own or not own:
                said = person.on(name) if own else person
                self.criteria[prefix + name].add(said, verdict, None, case.cluster)
        for name, score in details.get("scores", {}).items():
            if name in own:
                self.criteria[prefix + name].add(
                    Opinion(None, own[name]), None, score, case.cluster
                )


def _groups(evidence: Evidence, by: str) -> dict[str, Group]:
    sizes = _group_counts(evidence.project, evidence.run, evidence.rubrics, by)
    labelled = defaultdict(list)
    for case, given in evidence.measured:
        if by == "rubric":
            values = [case.rubric]
        else:
            values = values_of(cases.get(evidence.db, case.row)[0], by)
        for value in values:
            labelled[value].append((case, given))
    use = evidence.run.rubrics[evidence.rubrics[0]]
    return {
        value: Group(
            **vars(Pairs(labelled[value]).figures(use)),
            cases=counts.cases,
            pass_rate=counts.pass_rate_interval or counts.win_rate,
        )
        for value, counts in sizes.items()
    }


def values_of(case: Case, column: str) -> list[str]:
    """The groups that a case belongs to. It can have several tags."""
    if column in ("tag", "tags"):
        return list(map(composed, case.tags)) or [NO_VALUE]
    fields = case.details.get("metadata", {}) | case.as_record()
    if (value := dig(fields, column)) is MISSING:
        value = next(
            (found for name, found in fields.items() if normalised(name) == normalised(column)),
            None,
        )
    return [NO_VALUE if value is None else composed(as_text(value)).strip()]


def _group_counts(project: Project, run: Run, rubrics: list[str], by: str) -> dict[str, Counts]:
    if by == "rubric":
        return {name: counts_of(project, run, name) for name in rubrics}
    examples = judgments.example_rows(project.db, run.id)
    cluster_of = cases.clusters(project.db, run)
    groups: defaultdict[str, GroupTally] = defaultdict(GroupTally)
    for case, judgment in cases.each(project.db, run.id):
        if case.rubric in rubrics and case.row not in examples:
            for value in values_of(case, by):
                groups[value].add(judgment, cluster_of.get(case.row))
            if len(groups) > MOST_GROUPS:
                raise WorkbenchError(
                    f"'{by}' has over {MOST_GROUPS} values. Break down by a coarser column."
                )
    if list(groups) == [NO_VALUE]:
        raise WorkbenchError(
            f"No case has a '{by}'. Use rubric, criterion, kind, tag, or a column of the file."
        )
    return {value: groups[value].counts(run.kind) for value in sorted(groups)}


class GroupTally:
    """How the cases of one group ended."""

    def __init__(self) -> None:
        self._size = 0
        self._ends: Counter[Tally] = Counter()
        self._clusters: defaultdict[int, list[float]] = defaultdict(list)

    def add(self, judgment: Judgment | None, cluster: int | None) -> None:
        self._size += 1
        if not judgment:
            return
        end = judgment.outcome, judgment.verdict, judgment.error, judgment.checks_passed
        self._ends[Tally("", *end, flagged=0, example=0, cases=0)] += 1
        if cluster is not None and not judgment.error:
            self._clusters[cluster].append(WORTH.get(judgment.outcome, 0))

    def counts(self, kind: VerdictKind) -> Counts:
        tallies = [end._replace(cases=number) for end, number in self._ends.items()]
        shared = [(sum(own), len(own)) for own in self._clusters.values()]
        return count(tallies, self._size, shared, kind)
