"""Trying another rubric version, or another judge, on the labelled cases only."""

from dataclasses import dataclass
from typing import Any

from workbench.judging.judges import Judge
from workbench.judging.prices import cost
from workbench.model.case import Case
from workbench.model.config import JudgeConfig
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import Judgment
from workbench.model.run import Run
from workbench.store import cases, replies, runs, tuning
from workbench.store.database import transaction
from workbench.store.tuning import TrialFigures
from workbench.workflows.labels.agreement import Agreement, Pairs
from workbench.workflows.labels.disputes import difference, disputes_of
from workbench.workflows.labels.opinion import (
    SAMPLE,
    Opinion,
    Panel,
    after_review,
    in_force,
    opinion,
)
from workbench.workflows.project import Project
from workbench.workflows.reading import Progress
from workbench.workflows.runs.engine import Engine
from workbench.workflows.runs.prepare import check_judgeable
from workbench.workflows.runs.run import judge_from
from workbench.workflows.runs.summary import price_of


@dataclass
class Side:
    version: str
    judge: str
    agreement: Agreement
    cost_per_1000: float | None  # dollars for a thousand cases; None if unknown


@dataclass
class Trial:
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


def judge_of(project: Project, run: Run, judge: str | JudgeConfig | None, **options: Any) -> Judge:
    """The one that was named, or else the run's own."""
    if not (config := judge or project.judge_config_of(run)):
        raise WorkbenchError(
            f"Run {run.name} was not judged in this project. Name a judge with --judge."
        )
    return judge_from(project, config, **options)


def tune(
    project: Project,
    run: str | Run | None = None,
    *,
    rubric: str | None = None,
    judge: str | JudgeConfig | None = None,
    progress: Progress | None = None,
    **judge_options: Any,
) -> Trial:
    """Judge the labelled cases again, under the rubric as it now stands. It makes no run."""
    run = project.run(run)
    name = rubric or run.main_rubric.name
    file = project.rubric_now(run, name) if name in run.rubrics else project.rubric(name)
    if not file:
        raise WorkbenchError(
            f"The verdicts of {run.name} came without a rubric. Name one with --rubric."
        )
    candidate = file.rubric
    use = run.rubrics.get(candidate.name, run.main_rubric)
    if (use.kind == "pair") != (candidate.kind == "pair"):
        raise WorkbenchError(
            f"{candidate.name} gives another kind of verdict than the labels of {run.name}."
        )
    engine = Engine(project, judge_of(project, run, judge, **judge_options), run.id, "trial")
    check_judgeable(project, run.id, candidate, engine.judge, under=use.name)

    panel = Panel(project, run)
    disputed = {
        dispute.row for dispute in disputes_of(project, run, "") if dispute.rubric == use.name
    }
    labelled = {
        case.row: (opinion(given), bool(in_force(history, SAMPLE)))
        for _, case, history in panel.cases([use.name])
        if (given := after_review(history)) and case.answer_hash not in candidate.example_hashes
    }
    if not labelled:
        raise WorkbenchError(
            f"Run {run.name} has no labels under {use.name} to try it on. Label some cases first."
        )
    with transaction(project.db):
        project.remember(file)
        runs.note_first_run(project.db, candidate.version, engine.judge.key)

    pairs, references = (Pairs(), Pairs()), (list[str](), list[str]())
    changes: dict[bool, list[tuple[int, str]]] = {True: [], False: []}
    disputes_right = 0

    async def handle(item: tuple[Case, Judgment | None]) -> None:
        nonlocal disputes_right
        case, (person, in_sample) = item[0], labelled[item[0].row]
        both = item[1] or Judgment(), await engine.judgment(case, candidate) or Judgment()
        for judgment, tally, used in zip(both, pairs, references, strict=True):
            used += judgment.replies
            if in_sample:
                tally.add(person, judgment.verdict, judgment.overall)
        was_right, is_right = (_agrees(person, judgment) for judgment in both)
        disputes_right += is_right and case.row in disputed
        if was_right != is_right:
            changes[is_right].append((case.row, case.id))

    engine.each(cases.some(project.db, labelled), handle, progress, len(labelled))
    configs = project.judge_config_of(run), engine.judge.config
    costs = [
        _cost_per_1000(project, c, used, len(labelled))
        for c, used in zip(configs, references, strict=True)
    ]
    before = Side(use.version, run.judge or "none", pairs[0].figures(use), costs[0])
    after = Side(candidate.version, engine.judge.name, pairs[1].figures(use), costs[1])
    with transaction(project.db):
        for owner, side in ((use.name, before), (candidate.name, after)):
            kappa = side.agreement.kappa
            value = kappa.value if kappa.defined else None
            figures = TrialFigures(
                side.version, side.judge, side.agreement.compared, value, kappa.low, kappa.high
            )
            tuning.save_trial(project.db, owner, figures)
    fixed, broken = (
        [case_id for _, case_id in sorted(changes[now_right])] for now_right in (True, False)
    )
    counted = len(disputed & labelled.keys())
    return Trial(
        run.name,
        candidate.name,
        len(labelled),
        before,
        after,
        fixed,
        broken,
        counted,
        disputes_right,
        engine.calls,
    )


def _agrees(person: Opinion, judgment: Judgment) -> bool:
    has_verdict = judgment.verdict is not None or judgment.overall is not None
    return has_verdict and not difference(person, judgment.verdict, judgment.overall)


def _cost_per_1000(
    project: Project, config: JudgeConfig | None, references: list[str], size: int
) -> float | None:
    """From the tokens of these very replies, whoever paid for them."""
    if config and config.use.partition(":")[0] == "fake":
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
