"""Two runs, case by case: what broke, what was fixed, and whether that is more than noise."""

from collections import Counter
from dataclasses import dataclass
from shlex import quote

from workbench.model.errors import CannotDecide, Incomplete, WorkbenchError
from workbench.model.judgment import PASS_FAIL
from workbench.model.run import Run
from workbench.stats.estimate import Estimate
from workbench.stats.paired import ALPHA, PairedTest, paired_test
from workbench.store import judgments
from workbench.workflows.labels.agreement import Agreement, Pairs
from workbench.workflows.labels.opinion import Panel, opinion
from workbench.workflows.measure.corrected_rate import Correction
from workbench.workflows.project import Project, overridden, rubrics_in
from workbench.workflows.reading import Reading
from workbench.workflows.runs.summary import counts_of
from workbench.workflows.transfer.targets import Target, opened


@dataclass(frozen=True, slots=True)
class Flip:
    case: str
    change: str  # broken or fixed
    old_row: int
    new_row: int


@dataclass(frozen=True)
class Comparison(PairedTest):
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
    labelled_fails: dict[str, int]
    flips: list[Flip]


class Unlike(WorkbenchError):
    """The runs were not judged alike, so a difference would say nothing about the app."""


def unlike(old: Run, new: Run, rubric: str | None = None) -> str | None:
    """Why the two cannot be compared as app versions, if they cannot."""
    shared = [name for name in rubrics_in(new, rubric) if name in old.rubrics]
    if not shared:
        return f"their rubrics differ ({', '.join(old.rubrics)} and {', '.join(new.rubrics)})"
    for name in shared:
        if old.rubrics[name].version != new.rubrics[name].version:
            return f"they were judged under different versions of {name}"
    if old.judge_key != new.judge_key:
        return (
            f"their judges differ ({old.judge} and {new.judge})"
            if old.judge != new.judge
            else "their judges' settings differ"
        )
    if old.models and new.models and set(old.models).isdisjoint(new.models):
        return f"different models answered as the judge ({old.models[0]} and {new.models[0]})"
    return None


def compare(
    project: Project,
    old: Target,
    new: Target,
    *,
    rubric: str | None = None,
    margin: float | None = None,
    reading: Reading | None = None,
) -> Comparison:
    """Either run may be a file of recorded verdicts."""
    margin = overridden(project.config.gate, margin=margin).margin
    with opened(project, old, new, reading=reading) as (home, (before, after)):
        return comparison_of(home, before, after, home.name_of_rubric(after, rubric), margin)


def comparison_of(
    project: Project, old: Run, new: Run, rubric: str | None, margin: float
) -> Comparison:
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
    if why := unlike(old, new, rubric):
        raise Unlike(f"{old.name} and {new.name} cannot be compared: {why}. {_remedy(old, new)}")

    old_labels, old_figures = _labels(project, old, rubric)
    new_labels, new_figures = _labels(project, new, rubric)
    by_judge, by_people, flips, matched = (
        Counter[tuple[object, object]](),
        Counter[tuple[object, object]](),
        [],
        0,
    )
    changed = 0
    for pair in judgments.paired(project.db, old.id, new.id, rubric):
        if not pair.same_case:
            changed += 1
            continue
        matched += 1
        by_people[old_labels.get(pair.old_row), new_labels.get(pair.new_row)] += 1
        by_judge[pair.old, pair.new] += 1
        if pair.old != pair.new and pair.old in PASS_FAIL and pair.new in PASS_FAIL:
            flips.append(
                Flip(
                    pair.case_id,
                    "fixed" if pair.new == "pass" else "broken",
                    pair.old_row,
                    pair.new_row,
                )
            )
    test, people = _test(by_judge, margin), _test(by_people, margin)
    if not test.cases:
        raise CannotDecide(
            f"{old.name} and {new.name} share no case with a pass or fail in both. Cases are paired by id and input."
        )
    sizes = [counts_of(project, run, rubric).cases for run in (old, new)]
    old_passes = by_judge["pass", "pass"] + test.broken
    return Comparison(
        **vars(test),
        old=old.name,
        new=new.name,
        margin=margin,
        old_pass_rate=old_passes / test.cases,
        new_pass_rate=(old_passes - test.broken + test.fixed) / test.cases,
        errors=matched - test.cases,
        unmatched=sum(sizes) - 2 * matched - changed,
        paired_share=matched / max(sizes),
        conflict=in_conflict(test, people),
        labels=people if people.cases else None,
        failure_recall={"old": old_figures.failure_recall, "new": new_figures.failure_recall},
        labelled_fails={"old": sum(old_figures.matrix[1]), "new": sum(new_figures.matrix[1])},
        flips=sorted(flips, key=lambda flip: flip.change),
    )


def _remedy(old: Run, new: Run) -> str:
    if not new.judge_config:  # its verdicts were recorded elsewhere, so its judge cannot be asked
        return "Judge the outputs of both again, with one judge: `workbench run RUN --judge J`."
    again = f"workbench run {quote(old.name)} --judge {quote(str(new.judge))}"
    again += f" --rubric {quote(new.main_rubric.name)}" if len(new.rubrics) == 1 else ""
    return f"Judge the old outputs again: `{again}`."


def _test(counts: Counter[tuple[object, object]], margin: float) -> PairedTest:
    cases = sum(counts[old, new] for old in PASS_FAIL for new in PASS_FAIL)
    return paired_test(cases, counts["pass", "fail"], counts["fail", "pass"], margin)


def in_conflict(judge: PairedTest, people: PairedTest) -> bool:
    """They point opposite ways, and at least one of them clearly; or people see a drop and the judge none."""
    is_clear = min(judge.p, people.p) / 2 < ALPHA
    opposed = judge.difference.value * people.difference.value < 0
    return (opposed and is_clear) or (people.decision == "worse" and judge.difference.value >= 0)


def _labels(
    project: Project, run: Run, rubric: str | None
) -> tuple[dict[int, str | None], Agreement]:
    """People's verdict by row, and how the judge agrees with them."""
    panel, pairs, verdicts = Panel(project, run), Pairs(), {}
    panel.hold_against_verdicts()
    # Labels that carry over from the other run sit on unchanged answers, and alone would always show no change.
    for _, case, fair in Correction.of(panel, rubrics_in(run, rubric)).fair_labels():
        pairs.add(person := opinion(fair), case.verdict, None)
        verdicts[case.row] = person.verdict
    return verdicts, pairs.figures(run.main_rubric)
