"""Calibration: the judge held against people."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from workbench.model.case import Case
from workbench.model.conversation import as_text
from workbench.model.errors import WorkbenchError
from workbench.model.label import Label
from workbench.model.paths import MISSING, dig
from workbench.model.run import Run
from workbench.stats.estimate import Estimate
from workbench.store import cases
from workbench.store.judgments import Tally
from workbench.store.labels import CaseLabels
from workbench.workflows.labels.agreement import Agreement, Pairs
from workbench.workflows.labels.opinion import (
    SAMPLE,
    Opinion,
    Panel,
    after_review,
    in_force,
    opinion,
)
from workbench.workflows.measure.corrected_rate import Correction
from workbench.workflows.measure.raters import Raters, RaterTally
from workbench.workflows.project import Project, rubrics_in
from workbench.workflows.reading import Reading
from workbench.workflows.runs.summary import Counts, count, counts_of
from workbench.workflows.transfer.targets import Target, opened

MOST_GROUPS = 200
NO_VALUE = "(none)"


@dataclass
class Group(Agreement):
    cases: int
    pass_rate: Estimate | None  # for pairs, A's win rate


@dataclass
class Calibration(Agreement):
    run: str
    judge: str | None
    simulated: bool
    model_labelled: bool  # the labels are the demo's answer key
    counts: Counts
    corrected_pass_rate: Estimate
    raters: Raters
    reviewed: int = 0  # cases labelled again after a dispute; `kappa` does not follow those
    reviewed_kappa: Estimate | None = None
    not_blind: int = 0
    assumed_blind: int = 0  # imported without a record of how they were given
    hand_picked: int = 0
    held_out: int = 0
    outdated: int = 0  # labelled cases whose answer has changed since
    right_by_order: dict[str, int] | None = None
    criteria: dict[str, Agreement] = field(default_factory=dict)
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
    """`run` may be a file of labels and recorded verdicts. Several raters count by their majority."""
    with opened(project, run, reading=reading, rubric=rubric) as (home, (found,)):
        if found.status == "unjudged":
            raise WorkbenchError(
                f"{found.name} has no verdicts. Judge it with `workbench run`, or name their column "
                "with --map verdict=COLUMN."
            )
        return calibration_of(
            home, found, by=by, rater=rater, rubric=home.name_of_rubric(found, rubric)
        )


def calibration_of(
    project: Project,
    run: Run,
    *,
    by: str | None = None,
    rater: str | None = None,
    rubric: str | None = None,
) -> Calibration:
    panel, names = Panel(project, run, rater), rubrics_in(run, rubric)
    panel.hold_against_verdicts()
    by = by or ("rubric" if len(names) > 1 else None)
    sizes = _group_counts(project, run, names, by) if by and by != "criterion" else {}
    tally, correction, raters = (
        CalibrationTally(len(names) > 1),
        Correction(panel, names),
        RaterTally(),
    )
    groups: defaultdict[str, Pairs] = defaultdict(Pairs)
    for name, case, history in panel.cases(names):
        sample = in_force(history, SAMPLE)
        person = opinion(sample) if sample else None
        correction.add(name, case, sample, person.verdict if person else None)
        tally.add(name, case, history, sample, person)
        if person:
            raters.add(case, sample)
            if by and sizes:
                for value in (
                    [name] if by == "rubric" else values_of(cases.get(project.db, case.row)[0], by)
                ):
                    groups[value].add(person, case.verdict, case.overall)
    use = run.rubrics[names[0]]
    return Calibration(
        **vars(tally.blind.figures(use)),
        run=run.name,
        judge=run.judge,
        simulated=run.simulated,
        model_labelled=panel.uses_key,
        counts=counts_of(project, run, rubric),
        corrected_pass_rate=correction.estimate(),
        raters=raters.figures(use),
        reviewed_kappa=tally.reviewed.figures(use).kappa if tally.notes["reviewed"] else None,
        outdated=correction.outdated,
        right_by_order=dict(tally.orders) or None,
        criteria={name: pairs.figures(use) for name, pairs in tally.criteria.items()},
        by=by,
        groups={
            value: Group(
                **vars(groups[value].figures(use)),
                cases=c.cases,
                pass_rate=c.pass_rate_interval or c.win_rate,
            )
            for value, c in sizes.items()
        },
        reviewed=tally.notes["reviewed"],
        not_blind=tally.notes["not_blind"],
        assumed_blind=tally.notes["assumed_blind"],
        hand_picked=tally.notes["hand_picked"],
        held_out=tally.notes["held_out"],
    )


class CalibrationTally:
    def __init__(self, mixed: bool) -> None:
        self.mixed = mixed
        self.blind, self.reviewed = Pairs(), Pairs()
        self.criteria: defaultdict[str, Pairs] = defaultdict(Pairs)
        self.orders: Counter[str] = Counter()
        self.notes: Counter[str] = Counter()

    def add(
        self,
        rubric: str,
        case: CaseLabels,
        history: list[Label],
        sample: list[Label],
        person: Opinion | None,
    ) -> None:
        if not person:
            self.notes["hand_picked"] += bool(in_force(history))
            self.notes["held_out"] += any(
                x.held_out and x.answer_hash == case.answer_hash for x in case.labels
            )
            return
        self.blind.add(person, case.verdict, case.overall)
        is_reviewed = len(history) > len(sample) and bool(in_force(history, ("review",)))
        self.reviewed.add(
            opinion(after_review(history)) if is_reviewed else person, case.verdict, case.overall
        )
        self.notes["reviewed"] += is_reviewed
        for label in sample:
            self.notes["not_blind"] += not label.blind
            self.notes["assumed_blind"] += label.origin == "imported"
        if case.details:
            self._add_details(f"{rubric}: " if self.mixed else "", case, person)

    def _add_details(self, prefix: str, case: CaseLabels, person: Opinion) -> None:
        details, own = case.judgment_details, person.scores or {}
        for order, verdict in zip(("as_given", "swapped"), details.get("orders", ()), strict=False):
            self.orders[order] += verdict == person.verdict
        for name, verdict in details.get("criteria", {}).items():
            # A label that names no criteria stands for each of them.
            said = person.verdict if name not in own else "pass" if own[name] > 0.5 else "fail"
            self.criteria[prefix + name].add(Opinion(said, None, None), verdict, None)
        for name, score in details.get("scores", {}).items():
            if name in own:
                self.criteria[prefix + name].add(Opinion(None, own[name], None), None, score)


def values_of(case: Case, column: str) -> list[str]:
    """The groups that a case belongs to. It can have several tags."""
    if column in ("tag", "tags"):
        return list(case.tags) or [NO_VALUE]
    fields = case.details.get("metadata", {}) | case.as_record()
    if (value := dig(fields, column)) is MISSING:
        value = next(
            (found for name, found in fields.items() if name.lower() == column.lower()), None
        )
    return [NO_VALUE if value is None else as_text(value)]


def _group_counts(project: Project, run: Run, rubrics: list[str], by: str) -> dict[str, Counts]:
    if by == "rubric":
        return {name: counts_of(project, run, name) for name in rubrics}
    sizes: Counter[str] = Counter()
    tallies: defaultdict[str, Counter[Tally]] = defaultdict(Counter)
    examples = {
        name: rubric.example_hashes
        for name in rubrics
        if (rubric := project.rubric_then(run, name))
    }
    for case, j in cases.each(project.db, run.id):
        if case.rubric in rubrics and case.answer_hash not in examples.get(case.rubric, ()):
            for value in values_of(case, by):
                sizes[value] += 1
                if j:
                    tallies[value][
                        Tally("", j.outcome, j.verdict, j.error, j.checks_passed, 0, 0, 0)
                    ] += 1
            if len(sizes) > MOST_GROUPS:
                raise WorkbenchError(
                    f"'{by}' has over {MOST_GROUPS} values. Break down by a coarser column."
                )
    if list(sizes) == [NO_VALUE]:
        raise WorkbenchError(
            f"No case has a '{by}'. Use rubric, criterion, kind, tag, or a column of the file."
        )
    return {
        value: count(
            [tally._replace(cases=number) for tally, number in tallies[value].items()], size
        )
        for value, size in sorted(sizes.items())
    }
