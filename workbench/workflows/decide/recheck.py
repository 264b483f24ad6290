"""Has the provider changed the model without saying so? The test cases, judged twice more."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Unpack

from workbench.files.settings import read_lock, write_lock
from workbench.model.case import Case
from workbench.model.clock import now
from workbench.model.errors import CannotDecide, WorkbenchError
from workbench.model.frozen import Frozen, Lock
from workbench.model.printable import Printable
from workbench.model.run import Run
from workbench.stats.estimate import Estimate
from workbench.stats.paired import ALPHA, drift_p
from workbench.stats.rates import rate
from workbench.store import cases, judgments, tuning
from workbench.store.database import transaction
from workbench.workflows.measure.standing import drift_of, fingerprint, frozen_verdicts
from workbench.workflows.options import JudgeChoice, JudgeOptions, is_given, spelled_out
from workbench.workflows.project import Project
from workbench.workflows.reading import Progress
from workbench.workflows.runs.engine import Engine
from workbench.workflows.runs.run import judge_from
from workbench.workflows.transfer.targets import Target, opened

LEAST_SHARE = 0.8  # of the test cases, to be found and to get two verdicts


@dataclass
class Drift:
    rubric: str
    cases: int
    errors: int
    changed: Estimate  # the share on which a new verdict differs from the frozen one
    noise: Estimate  # the share on which the two new verdicts differ
    p: float
    new_models: list[str]
    drifted: bool


@dataclass
class Recheck(Printable):
    drifted: bool
    calls: int
    rubrics: list[Drift]


@spelled_out
def recheck(
    project: Project,
    run: Target = None,
    *,
    rubric: str | None = None,
    judge: JudgeChoice | None = None,
    progress: Progress | None = None,
    **judge_options: Unpack[JudgeOptions],
) -> Recheck:
    """The cases are looked for in `run`, which may be an export; without it, in all runs.

    `judge` is for a frozen function that cannot be imported. It must be the one that was frozen.
    """
    entries = {
        name: f
        for name, f in read_lock(project.lock_path).rubrics.items()
        if rubric in (None, name)
    }
    if not entries:
        raise CannotDecide(
            f"{project.lock_path} holds no such calibration. Freeze one with `workbench freeze`."
        )
    if run is None:
        found = {
            name: _frozen_cases(project, project.runs(), frozen) for name, frozen in entries.items()
        }
    else:
        with opened(project, run) as (home, source):
            found = {
                name: _frozen_cases(home, [source], frozen) for name, frozen in entries.items()
            }
    drifts, calls = [], 0
    for name, frozen in entries.items():
        if not frozen.judge_config:
            raise WorkbenchError(
                f"The verdicts for {name} were recorded elsewhere, "
                "so there is no judge to ask again."
            )
        engine = Engine(
            project,
            judge_from(project, judge if is_given(judge) else frozen.judge_config, **judge_options),
            purpose="recheck",
        )
        extra = (case.details.get("metadata", {}) for case, _ in found[name])
        engine.columns = frozenset(column for columns in extra for column in columns)
        drifts.append(_drift(project, engine, name, frozen, found[name], progress))
        calls += engine.calls
        with transaction(project.db):
            tuning.save_recheck(project.db, frozen.version, frozen.judge_key, drifts[-1].drifted)
        _note_in_lock(project, name, drifts[-1].drifted)
    return Recheck(any(drift.drifted for drift in drifts), calls, drifts)


def _note_in_lock(project: Project, name: str, drifted: bool) -> None:
    """Drift stands in the lock, so that it reaches CI, until a re-check finds none."""
    entries = read_lock(project.lock_path).rubrics
    if drifted or entries[name].drift:
        found = datetime.now(UTC) if drifted else None
        changed = entries[name].model_copy(update={"drift": found})
        write_lock(project.lock_path, Lock(rubrics=entries | {name: changed}))


def _frozen_cases(project: Project, sources: list[Run], frozen: Frozen) -> list[tuple[Case, str]]:
    wanted, found = frozen_verdicts(frozen), []
    for source in sources:
        for case in judgments.results(project.db, source.id, None) if wanted else ():
            verdict = wanted.pop(fingerprint((case.case_id, case.answer_hash)), None)
            if verdict:
                found.append((cases.get(project.db, case.row)[0], verdict))
    return found


def _drift(
    project: Project,
    engine: Engine,
    name: str,
    frozen: Frozen,
    found: list[tuple[Case, str]],
    progress: Progress | None,
) -> Drift:
    needed = LEAST_SHARE * len(frozen_verdicts(frozen))
    # The cases that are missing may be the very ones that showed the drift.
    has_drifted = drift_of(project, frozen.version, frozen.judge_key, frozen)
    if len(found) < (len(frozen_verdicts(frozen)) if has_drifted else needed):
        raise CannotDecide(
            f"Only {len(found)} of the {len(frozen_verdicts(frozen))} "
            f"test cases of {name} are here. "
            "Name the run that was frozen, or its export: `workbench recheck baseline.jsonl`."
        )
    rubric = project.rubric_named(name, frozen.version).rubric
    if rubric.version != frozen.version or engine.judge.key != frozen.judge_key:
        raise CannotDecide(
            f"The rubric or judge for {name} changed after the freeze. Calibrate and freeze again."
        )
    moment, tally = now(), Counter[str]()

    async def handle(item: tuple[Case, str]) -> None:
        case, old = item
        judged = [
            await engine.judgment(case, rubric, f"recheck {moment} {turn}") for turn in (1, 2)
        ]
        first, second = (judgment and judgment.verdict for judgment in judged)
        if first and second:
            tally.update(
                cases=1,
                changed=first != old,
                noise=first != second,
                old_differs=first == second != old,
            )

    engine.each(found, handle, progress, len(found))
    if (judged := tally["cases"]) < needed:
        raise CannotDecide(
            f"Only {judged} of {len(found)} cases got two verdicts. Mend the judge's errors first."
        )
    p = drift_p(tally["old_differs"], tally["noise"])
    new_models = sorted(filter(None, engine.models - set(frozen.models)))
    shares = rate(tally["changed"], judged), rate(tally["noise"], judged)
    return Drift(
        name, judged, len(found) - judged, *shares, p, new_models, p < ALPHA or bool(new_models)
    )
