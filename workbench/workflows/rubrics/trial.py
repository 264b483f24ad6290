"""Trying another rubric version, or another judge, on the labelled cases only."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Unpack

from workbench.files.rubrics import parse_rubric
from workbench.judging.judges import Judge
from workbench.judging.prices import cost, price_of
from workbench.model.case import Case
from workbench.model.config import JudgeConfig, is_fake
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import Judgment, VerdictKind
from workbench.model.printable import Printable
from workbench.model.rubric import Rubric
from workbench.model.run import RubricUse, Run
from workbench.store import cases, replies, runs, tuning
from workbench.store.database import transaction
from workbench.store.tuning import TrialFigures
from workbench.workflows.labels.agreement import Agreement, Pairs
from workbench.workflows.labels.disputes import differs, disputes_in, keep_disputes
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.labels.opinion import Opinion, after_review, opinion
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.options import JudgeChoice, JudgeOptions, is_given, spelled_out
from workbench.workflows.project import Project
from workbench.workflows.reading import Progress
from workbench.workflows.runs.engine import Engine
from workbench.workflows.runs.judgeable import check_judgeable
from workbench.workflows.runs.run import judge_from
from workbench.workflows.runs.spending import (
    Confirm,
    Spending,
    forecast_each,
    or_forecast,
)


@dataclass
class Side:
    version: str
    judge: str
    agreement: Agreement
    cost_per_1000: float | None  # dollars for a thousand cases; None if unknown


@dataclass
class Trial(Printable):
    run: str
    rubric: str
    cases: int
    before: Side
    after: Side
    fixed: list[str]  # the cases on which the judge now agrees with the label
    broken: list[str]
    disputes: int  # all that there have been
    disputes_right: int
    calls: int
    fixed_but_sealed: int = 0  # counted, but not named above
    broken_but_sealed: int = 0


def judge_of(
    project: Project, run: Run, judge: JudgeChoice | None, **options: Unpack[JudgeOptions]
) -> Judge:
    """The one that was named, or else the run's own."""
    config = judge if is_given(judge) else project.judge_config_of(run)
    if config is None:
        raise WorkbenchError(
            f"Run {run.name} was not judged in this project. Name a judge with --judge."
        )
    return judge_from(project, config, **options)


@or_forecast
@spelled_out
def tune(
    project: Project,
    run: str | Run | None = None,
    *,
    rubric: str | None = None,
    judge: JudgeChoice | None = None,
    max_cost: float | None = None,
    dry_run: bool = False,
    confirm: Confirm | None = None,
    progress: Progress | None = None,
    viewer: Viewer | None = None,
    **judge_options: Unpack[JudgeOptions],
) -> Trial:
    """Judge the labelled cases again, under the rubric as it now stands. It makes no run.

    It is set against the last other version that was tried with this judge, or else against the
    run. Cases that are sealed for the `viewer` are counted, but not named.
    """
    run = project.run(run)
    name = rubric or run.main_rubric.name
    file = project.rubric_now(run, name) if name in run.rubrics else project.rubric(name)
    if not file:
        raise WorkbenchError(
            f"The verdicts of {run.name} came without a rubric. Name one with --rubric."
        )
    candidate = file.rubric
    use = run.rubrics.get(candidate.name, run.main_rubric)
    if set(use.kind.classes) != set(candidate.verdict_kind.classes):
        raise WorkbenchError(
            f"{candidate.name} gives another kind of verdict than the labels of {run.name}."
        )
    spending = Spending(project, max_cost, dry_run, confirm)
    asked = judge_of(project, run, judge, **judge_options)
    engine = Engine(project, asked, run.id, "trial", budget=spending.budget)
    check_judgeable(project, run.id, candidate, asked, under=use.name)

    evidence = Evidence(project, run, use.name)
    labelled = {
        case.row: case
        for case in evidence.cases
        if after_review(case.labels) and case.answer_hash not in candidate.example_hashes
    }
    if not labelled:
        raise WorkbenchError(
            f"Run {run.name} has no labels under {use.name} to try it on. Label some cases first."
        )
    previous = _tried_before(project, run, candidate, asked)
    before = Verdicts(evidence, use.version, run.judge or "none", project.judge_config_of(run))
    if previous:
        before = Verdicts(
            _scored_by(previous, evidence), previous.version, asked.name, asked.config
        )
    after = Verdicts(_scored_by(candidate, evidence), candidate.version, asked.name, asked.config)

    async def handle(engine: Engine, item: tuple[Case, Judgment | None]) -> None:
        case, old = item
        if previous:
            old = await engine.judgment(case, previous)
        before.by_row[case.row] = old or Judgment()
        after.by_row[case.row] = await engine.judgment(case, candidate) or Judgment()

    spending.admit(
        lambda: forecast_each(project, engine, cases.some(project.db, labelled), handle), asked
    )
    with transaction(project.db):
        project.remember(file)
    with engine.alone(candidate.version):
        to_judge = cases.some(project.db, labelled)
        engine.each(to_judge, partial(handle, engine), progress, len(labelled))
    engine.require_a_verdict()
    trial = Trial(
        run=run.name,
        rubric=candidate.name,
        cases=len(labelled),
        before=before.side(use),
        after=after.side(use),
        fixed=[],
        broken=[],
        disputes=0,
        disputes_right=0,
        calls=engine.calls,
    )
    with transaction(project.db):
        if not previous:
            _save(project, use.name, run.judge_key or "", trial.before, was_tried=False)
        _save(project, candidate.name, asked.key, trial.after, was_tried=True)

    viewer = viewer or Viewer(project, run, keeps_seals=False)
    disputes = disputes_in(evidence, "")
    disputed = {dispute.row for dispute in disputes}
    named = []
    for row, case in sorted(labelled.items()):
        was_right, is_right = row in before.right, row in after.right
        trial.disputes += row in disputed
        trial.disputes_right += row in disputed and is_right
        if was_right == is_right:
            continue
        if row in viewer.sealed:
            trial.fixed_but_sealed += is_right
            trial.broken_but_sealed += was_right
        else:
            (trial.fixed if is_right else trial.broken).append(case.id)
            named.append(case.text_key)
    # The flips tell where labels and verdicts differ, also in a run that has no verdicts yet.
    judged = [
        replace(case, verdict=after.by_row[row].verdict, overall=after.by_row[row].overall)
        for row, case in labelled.items()
        if row not in viewer.sealed
    ]
    viewer.record(verdicts=named, compared=judged)
    keep_disputes(evidence, disputes)
    return trial


@dataclass
class Verdicts:
    """What one rubric version with one judge said of the labelled cases."""

    evidence: Evidence  # with labels by scores passing or failing as that version has it
    version: str
    judge: str
    config: JudgeConfig | None
    by_row: dict[int, Judgment] = field(default_factory=dict)

    @cached_property
    def right(self) -> set[int]:
        """The rows on which the judge agrees with people."""
        return {
            case.row
            for case in self.evidence.cases
            if case.row in self.by_row
            and _agrees(
                opinion(after_review(case.labels)), self.by_row[case.row], self.evidence.run.kind
            )
        }

    def side(self, use: RubricUse) -> Side:
        evidence, pairs = self.evidence, Pairs()
        for case, _ in evidence.measured:
            if case.row in self.by_row:
                judgment, person = self.by_row[case.row], opinion(after_review(case.labels))
                pairs.add(person, judgment.verdict, judgment.overall, case.cluster)
        used = [reference for judgment in self.by_row.values() for reference in judgment.replies]
        price = _cost_per_1000(evidence.project, self.config, used, len(self.by_row))
        return Side(self.version, self.judge, pairs.figures(use), price)


def _scored_by(rubric: Rubric, evidence: Evidence) -> Evidence:
    if rubric.kind != "scores" and not rubric.asked_alone:
        return evidence
    (name,) = evidence.rubrics
    rescored = Evidence(evidence.project, evidence.run, name)
    rescored.scoring.rubrics[name] = rubric
    return rescored


def _tried_before(project: Project, run: Run, rubric: Rubric, judge: Judge) -> Rubric | None:
    version = tuning.tried_before(project.db, rubric.name, rubric.version, judge.key, run.created)
    for stored in runs.rubric_versions(project.db, rubric.name):
        if stored.version == version:
            return parse_rubric(stored.source, rubric.name)
    return None


def _save(project: Project, rubric: str, judge_key: str, side: Side, was_tried: bool) -> None:
    kappa, labels = side.agreement.kappa, side.agreement.compared
    value = kappa.value if kappa.defined else None
    figures = TrialFigures(side.version, side.judge, labels, value, kappa.low, kappa.high)
    tuning.save_trial(project.db, rubric, judge_key, figures, was_tried)


def _agrees(person: Opinion, judgment: Judgment, kind: VerdictKind) -> bool:
    has_verdict = judgment.verdict is not None or judgment.overall is not None
    return has_verdict and not differs(person, judgment, kind)


def _cost_per_1000(
    project: Project, config: JudgeConfig | None, references: list[str], size: int
) -> float | None:
    """From the tokens of these very replies, whoever paid for them."""
    if config and is_fake(config.use):
        return 0.0
    if not (price := config and price_of(config)):
        return None
    found = [
        exchange.reply
        for reference in references
        if (exchange := replies.exchange(project.db, reference))
    ]
    costs = [
        cost(price, r.prompt_tokens, r.completion_tokens or 0)
        for r in found
        if r.prompt_tokens is not None
    ]
    return 1000 * sum(costs) / len(costs) * len(found) / size if costs else None
