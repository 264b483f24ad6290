"""Has the provider changed the model without saying so? The test cases, judged twice more."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial, reduce
from operator import add
from shlex import quote
from typing import Unpack

from workbench.files.settings import read_lock, write_lock
from workbench.judging.judges import Judge
from workbench.model.case import Case
from workbench.model.config import JudgeConfig
from workbench.model.errors import CannotDecide, WorkbenchError
from workbench.model.frozen import Frozen, Lock, rubric_of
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
from workbench.workflows.runs.spending import (
    Confirm,
    Forecast,
    Spending,
    forecast_each,
    or_forecast,
)
from workbench.workflows.transfer.targets import Target, opened

HOW_IT_IS_ASKED = {"use", "version", "parameters", "reply_mode", "concurrency", "timeout"}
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


@or_forecast
@spelled_out
def recheck(
    project: Project,
    run: Target = None,
    *,
    rubric: str | None = None,
    judge: JudgeChoice | None = None,
    max_cost: float | None = None,
    dry_run: bool = False,
    confirm: Confirm | None = None,
    progress: Progress | None = None,
    **judge_options: Unpack[JudgeOptions],
) -> Recheck:
    """Ask the frozen judge again. The cases are looked for in `run`, or else in all runs.

    The lock is a record and no order: code, a server or a key's variable has to be named here.
    """
    in_the_lock = read_lock(project.lock_path).rubrics
    entries = {
        name: frozen
        for name, frozen in in_the_lock.items()
        if rubric in (None, name, rubric_of(name, frozen))
    }
    if not entries:
        raise CannotDecide(
            f"{project.lock_path} holds no such calibration. Freeze one with `workbench freeze`."
        )
    found = _test_cases(project, run, entries)
    spending = Spending(project, max_cost, dry_run, confirm)
    home = project.scratch() if dry_run and not project.exists else project
    tests = []
    for name, frozen in entries.items():
        asked = _frozen_judge(project, name, frozen, judge, judge_options)
        engine = Engine(home, asked, purpose="recheck", budget=spending.budget)
        tests.append(DriftTest(home, engine, name, frozen, found[name]))
    judges = [test.engine.judge for test in tests]
    spending.admit(lambda: reduce(add, (test.forecast() for test in tests)), *judges)
    project.require_writable()
    drifts = []
    for test in tests:
        drifts.append(test.measure(progress))
        if drifts[-1].drifted:
            _note(project, test, drifted=True)
    # Only now, so that a re-check that was stopped can go on with the replies that it has.
    for test, drift in zip(tests, drifts, strict=True):
        if not drift.drifted:
            _note(project, test, drifted=False)
    calls = sum(test.engine.calls for test in tests)
    return Recheck(any(drift.drifted for drift in drifts), calls, drifts)


def _frozen_judge(
    project: Project, name: str, frozen: Frozen, named: JudgeChoice | None, options: JudgeOptions
) -> Judge:
    """The judge that the options name, if it is the one that was frozen."""
    recorded = frozen.judge_config
    if not recorded:
        raise WorkbenchError(
            f"The verdicts for {name} were recorded elsewhere, so there is no judge to ask again."
        )
    is_code = recorded.use.partition(":")[0] not in ("fake", "openai")
    if is_code and not is_given(named):
        raise WorkbenchError(
            f"The lock does not choose what runs. If you trust the judge that was frozen for "
            f"{name}, name it: --judge {quote(recorded.use)}"
        )
    if not is_given(named) or named == recorded.use:
        # What a model is asked is on record. Where it is asked, and with which key, is not taken.
        named = JudgeConfig(**recorded.model_dump(include=HOW_IT_IS_ASKED))
    judge = judge_from(project, named, **options)
    if judge.key == frozen.judge_key:
        return judge
    if judge.name == recorded.use and judge.config.base_url != recorded.base_url:
        key = f" --key-env {quote(recorded.key_env)}" if recorded.key_env else ""
        raise WorkbenchError(
            f"The lock does not choose where cases and keys go. If you trust the server that was "
            f"frozen for {name}, name it: --base-url {quote(str(recorded.base_url))}{key}"
        )
    raise CannotDecide(
        f"The judge for {name} changed after the freeze, or is not the one in the lock "
        f"({frozen.judge}). Name that one, or calibrate and freeze again."
    )


def _test_cases(
    project: Project, run: Target, entries: dict[str, Frozen]
) -> dict[str, list[tuple[Case, str]]]:
    """For each rubric, the cases that it was frozen on, with the verdicts that they had."""
    if run is None:
        everywhere = project.runs()
        return {name: _frozen_cases(project, everywhere, one) for name, one in entries.items()}
    with opened(project, run) as (home, source):
        return {name: _frozen_cases(home, [source], one) for name, one in entries.items()}


def _note(project: Project, test: "DriftTest", drifted: bool) -> None:
    with transaction(project.db):
        tuning.save_recheck(project.db, test.frozen.version, test.frozen.judge_key, drifted)
    _note_in_lock(project, test.name, drifted)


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


class DriftTest:
    """One rubric's test cases, judged twice more. It raises at once if that could show nothing."""

    def __init__(
        self,
        project: Project,
        engine: Engine,
        name: str,
        frozen: Frozen,
        found: list[tuple[Case, str]],
    ) -> None:
        self.project, self.engine, self.name = project, engine, name
        self.frozen, self._found = frozen, found
        size = len(frozen_verdicts(frozen))
        self._needed = LEAST_SHARE * size
        # The cases that are missing may be the very ones that showed the drift.
        has_drifted = drift_of(project, frozen.version, frozen.judge_key, frozen)
        if len(found) < (size if has_drifted else self._needed):
            raise CannotDecide(
                f"Only {len(found)} of the {size} test cases of {name} are here. "
                "Name the run that was frozen, or its export: `workbench recheck baseline.jsonl`."
            )
        whole = project.rubric_named(rubric_of(name, frozen), frozen.version).rubric
        rubric = whole.only(frozen.criterion) if frozen.criterion else whole
        if not rubric or rubric.version != frozen.version:
            raise CannotDecide(
                f"The rubric for {name} changed after the freeze. Calibrate and freeze again."
            )
        self._rubric = rubric
        extra = (case.details.get("metadata", {}) for case, _ in found)
        engine.columns = frozenset(column for columns in extra for column in columns)
        last = tuning.last_recheck(project.db, frozen.version, frozen.judge_key)
        # Replies serve only a re-check that was stopped: on the same day, and with no finding since.
        self._round = f"{datetime.now(UTC):%F} {last and last.at} {frozen.drift}"
        self._tally = Counter[str]()

    async def _judge_twice(self, engine: Engine, item: tuple[Case, str]) -> None:
        case, old = item
        attempts = [f"recheck {self._round} {turn}" for turn in (1, 2)]
        judged = [await engine.judgment(case, self._rubric, attempt) for attempt in attempts]
        first, second = (judgment and judgment.verdict for judgment in judged)
        if first and second:
            self._tally.update(
                cases=1,
                changed=first != old,
                noise=first != second,
                old_differs=first == second != old,
            )

    def forecast(self) -> Forecast:
        return forecast_each(self.project, self.engine, self._found, self._judge_twice)

    def measure(self, progress: Progress | None) -> Drift:
        engine, size, tally = self.engine, len(self._found), self._tally
        tally.clear()  # the forecast has counted the replies that are stored
        with engine.alone(self.frozen.version):
            engine.each(self._found, partial(self._judge_twice, engine), progress, size)
        judged = tally["cases"]
        if judged < self._needed:
            raise CannotDecide(
                f"Only {judged} of {size} cases got two verdicts. Mend the judge's errors first."
            )
        p = drift_p(tally["old_differs"], tally["noise"])
        new_models = sorted(filter(None, engine.outbox.models - set(self.frozen.models)))
        shares = rate(tally["changed"], judged), rate(tally["noise"], judged)
        has_drifted = p < ALPHA or bool(new_models)
        return Drift(self.name, judged, size - judged, *shares, p, new_models, has_drifted)
