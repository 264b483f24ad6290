"""Two runs, case by case: what broke, what was fixed, and whether that is more than noise."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from shlex import quote
from typing import NamedTuple

from workbench.model.errors import CannotDecide, Incomplete, WorkbenchError
from workbench.model.judgment import PASS_FAIL, is_app_error
from workbench.model.printable import Printable
from workbench.model.run import RECORDED, THRESHOLD, Run, comparable_key
from workbench.stats.estimate import Estimate
from workbench.stats.paired import ALPHA, PairedTest, paired_test
from workbench.store import judgments
from workbench.store.judgments import Result
from workbench.workflows.labels.agreement import Agreement, Pairs
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.measure.pairing import Pairing, pair
from workbench.workflows.project import Project, overridden, rubrics_in
from workbench.workflows.reading import Reading
from workbench.workflows.transfer.targets import Target, opened


@dataclass(frozen=True, slots=True)
class Flip:
    case: str
    change: str  # broken or fixed
    old_row: int
    new_row: int


@dataclass(frozen=True)
class Comparison(PairedTest, Printable):
    old: str
    new: str
    margin: float
    old_pass_rate: float  # both on the cases that were compared
    new_pass_rate: float
    errors: int  # pairs left out for a judge error
    unmatched: int  # cases that only one run has, or whose input or reference differs
    paired_share: float  # of the larger run's cases
    conflict: bool
    labels: PairedTest | None  # the same test on people's labels
    failure_recall: dict[str, Estimate]
    labelled_fails: dict[str, float]
    flips: list[Flip]


class Unlike(WorkbenchError):
    """The runs were not judged alike, so a difference would say nothing about the app."""


class Side:
    """One of the two runs, in the project that holds it."""

    def __init__(self, home: Project, run: Run, rubric: str | None) -> None:
        self.home, self.run, self.rubric = home, run, rubric

    @cached_property
    def results(self) -> list[Result]:
        return judgments.results(self.home.db, self.run.id, self.rubric)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.home, self.run, self.rubric)

    def people(self) -> dict[int, str | None]:
        """What people said, by row. Labels that only carry over would always show no change."""
        said = ((drawn.case.row, drawn.person) for drawn in self.evidence.drawn)
        return {row: person.counted_by(self.run.kind).verdict for row, person in said if person}

    def agreement(self) -> Agreement:
        labelled = ((drawn.case, drawn.given) for drawn in self.evidence.drawn if drawn.given)
        return Pairs(labelled).figures(self.run.main_rubric)


def unlike(old: Run, new: Run, rubric: str | None = None) -> str | None:
    """Why the two cannot be compared as app versions, if they cannot."""
    shared = [name for name in rubrics_in(new, rubric) if name in old.rubrics]
    if not shared:
        return f"their rubrics differ ({', '.join(old.rubrics)} and {', '.join(new.rubrics)})"
    for name in shared:
        if old.rubrics[name].version != new.rubrics[name].version:
            return f"they were judged under different versions of {name}"
    if comparable_key(old.judge, old.judge_key) != comparable_key(new.judge, new.judge_key):
        if old.judge == new.judge:
            return "their judges' settings differ"
        return f"their judges differ ({old.judge} and {new.judge})"
    if old.status == new.status == RECORDED and _thresholds_differ(old, new):
        return f"their scores pass by other marks ({old.sent[0]} and {new.sent[0]})"
    if old.models and new.models and set(old.models).isdisjoint(new.models):
        return f"different models answered as the judge ({old.models[0]} and {new.models[0]})"
    return None


def _thresholds_differ(old: Run, new: Run) -> bool:
    thresholds = {setting for setting in old.sent + new.sent if setting.startswith(THRESHOLD)}
    return len(thresholds) > 1


def compare(
    project: Project,
    old: Target,
    new: Target,
    *,
    rubric: str | None = None,
    margin: float | None = None,
    reading: Reading | None = None,
) -> Comparison:
    """Test whether the new run is worse. Either may be a file of recorded verdicts."""
    margin = overridden(project.config.gate, margin=margin).margin
    with (
        opened(project, old, reading) as (old_home, before),
        opened(project, new, reading) as (new_home, after),
    ):
        rubric = project.name_of_rubric(after, rubric)
        sides = Side(old_home, before, rubric), Side(new_home, after, rubric)
        comparison = comparison_of(*sides, margin)
        record_flips(project, *sides, comparison.flips)
    return comparison


def record_named(project: Project, side: Side, rows: Collection[int]) -> None:
    """Naming a case that flipped or failed tells its verdict, and whether a label differs."""
    if rows and side.home is project:
        verdicts = [case.text_key for case in side.results if case.row in rows]
        labelled = (case for case in side.evidence.cases if case.row in rows)
        Viewer(project, side.run, keeps_seals=False).record(verdicts, labelled)


def record_flips(project: Project, old: Side, new: Side, flips: list[Flip]) -> None:
    record_named(project, old, {flip.old_row for flip in flips})
    record_named(project, new, {flip.new_row for flip in flips})


class SeenComparison(NamedTuple):
    comparison: Comparison
    sealed: int  # flips that it counts, but does not list


def compare_for(old: Viewer, new: Viewer, rubric: str | None) -> SeenComparison:
    """The comparison of two runs, with only the flips that a rater may see."""
    project = new.project
    sides = Side(project, old.run, rubric), Side(project, new.run, rubric)
    whole = comparison_of(*sides, project.config.gate.margin)
    shown = [
        flip
        for flip in whole.flips
        if flip.old_row not in old.sealed and flip.new_row not in new.sealed
    ]
    return SeenComparison(replace(whole, flips=shown), len(whole.flips) - len(shown))


def check_comparable(old: Run, new: Run, rubric: str | None) -> None:
    for run in (old, new):
        if run.status == "unjudged":
            raise WorkbenchError(
                f"{run.name} has no verdicts. Judge it with `workbench run` first."
            )
        if run.status == "incomplete":
            raise Incomplete(
                f"Run {run.name} is incomplete. Finish it with `workbench run {quote(run.name)}`."
            )
        if run.is_pairs:
            raise WorkbenchError(
                f"{run.name} holds pairs, which are a comparison already: see its win rate."
            )
        if not run.kind.failing:
            raise CannotDecide(
                f"No class of {run.name} fails, so it cannot be worse. Name some under 'failing'."
            )
    why = unlike(old, new, rubric)
    if why:
        raise Unlike(f"{old.name} and {new.name} cannot be compared: {why}. {_remedy(old, new)}")


def comparison_of(
    old: Side, new: Side, margin: float, pairing: Pairing | None = None
) -> Comparison:
    check_comparable(old.run, new.run, new.rubric)
    pairing = pairing or pair(old.results, new.results)
    pairs = [(was, now) for was, now in pairing.pairs if not (was.example or now.example)]
    by_judge = [(pairing.cluster(was), _outcome(was), _outcome(now)) for was, now in pairs]
    test = tested(by_judge, margin)
    if not test.cases:
        raise CannotDecide(
            f"{old.run.name} and {new.run.name} share no case with a pass or fail in both. "
            "Cases pair by id, or else by input and reference."
        )
    said_before, said_now = old.people(), new.people()
    by_people = (
        (pairing.cluster(was), said_before[was.row], said_now.get(now.row))
        for was, now in pairs
        if was.row in said_before
    )
    people = tested(by_people, margin)
    agreements = {"old": old.agreement(), "new": new.agreement()}
    old_passes = sum(was == "pass" and now in PASS_FAIL for _, was, now in by_judge)
    return Comparison(
        **vars(test),
        old=old.run.name,
        new=new.run.name,
        margin=margin,
        old_pass_rate=old_passes / test.cases,
        new_pass_rate=(old_passes - test.broken + test.fixed) / test.cases,
        errors=len(pairs) - test.cases,
        unmatched=_unmatched(pairing),
        paired_share=len(pairing.pairs) / max(len(old.results), len(new.results)),
        conflict=in_conflict(test, people),
        labels=people if people.cases else None,
        failure_recall={side: found.failure_recall for side, found in agreements.items()},
        labelled_fails={side: found.fails for side, found in agreements.items()},
        flips=sorted(_flips(pairs), key=lambda flip: flip.change),
    )


def _outcome(case: Result) -> str | None:
    """An app's error is a fail. Anything but pass and fail is left out."""
    return "fail" if is_app_error(case.error) else case.outcome


def _flips(pairs: list[tuple[Result, Result]]) -> Iterator[Flip]:
    changes: dict[tuple[str | None, str | None], str]
    changes = {("pass", "fail"): "broken", ("fail", "pass"): "fixed"}
    for was, now in pairs:
        if was.outcome != now.outcome and (_outcome(was), _outcome(now)) in changes:
            yield Flip(now.case_id, changes[_outcome(was), _outcome(now)], was.row, now.row)


def _unmatched(pairing: Pairing) -> int:
    """An id whose question has changed is one case, not two."""
    return len({case.case_id for case in pairing.gone + pairing.added if not case.example})


def tested(pairs: Iterable[tuple[Hashable, str | None, str | None]], margin: float) -> PairedTest:
    """Each pair is its cluster, its old outcome and its new one."""
    cases = broken = fixed = 0
    changes: Counter[Hashable] = Counter()
    for cluster, was, now in pairs:
        if was in PASS_FAIL and now in PASS_FAIL:
            change = (now == "pass") - (was == "pass")
            changes[cluster] += change
            cases += 1
            broken += change < 0
            fixed += change > 0
    return paired_test(cases, broken, fixed, margin, list(changes.values()))


def _remedy(old: Run, new: Run) -> str:
    if not new.judge_config:  # its verdicts were recorded elsewhere, so its judge cannot be asked
        return "Judge the outputs of both again, with one judge: `workbench run RUN --judge J`."
    again = f"workbench run {quote(old.name)} --judge {quote(str(new.judge))}"
    if len(new.rubrics) == 1:
        again += f" --rubric {quote(new.main_rubric.name)}"
    return f"Judge the old outputs again: `{again}`. A baseline file then needs exporting anew."


def in_conflict(judge: PairedTest, people: PairedTest) -> bool:
    """They point opposite ways, one of them clearly; or people see a drop and the judge none."""
    is_clear = min(judge.p, people.p) / 2 < ALPHA
    opposed = judge.difference.value * people.difference.value < 0
    return (opposed and is_clear) or (people.decision == "worse" and judge.difference.value >= 0)
