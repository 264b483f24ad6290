"""A run: get outputs where an app is named, check them, judge them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from shlex import quote
from typing import Unpack

from workbench.files.memory import Cases, Origin, origin_of
from workbench.judging.apps import ModelApp, make_app
from workbench.judging.batch import Collector
from workbench.judging.checks import run_checks
from workbench.judging.functions import current_function, look_in, spec_of
from workbench.judging.judges import Judge, ModelJudge, make_judge
from workbench.judging.pacing import FailsEverything
from workbench.judging.prices import CHARACTERS_A_TOKEN, GUESSED_REPLY_TOKENS, cost
from workbench.judging.secrets import read_key
from workbench.model.case import Case
from workbench.model.clock import now
from workbench.model.config import AppConfig, JudgeConfig
from workbench.model.errors import Incomplete, WorkbenchError
from workbench.model.printable import Printable
from workbench.model.rubric import Rubric
from workbench.model.run import Run
from workbench.store import cases, outputs, replies, runs
from workbench.store.database import discarded, transaction
from workbench.workflows.options import (
    AppChoice,
    JudgeChoice,
    JudgeOptions,
    RunOptions,
    is_given,
    spelled_out,
)
from workbench.workflows.project import Project
from workbench.workflows.reading import Progress, Reading
from workbench.workflows.runs.engine import Engine
from workbench.workflows.runs.prepare import Order
from workbench.workflows.runs.summary import Summary, counts_of, price_of, summarise, usage_of


class RunIncomplete(Incomplete):
    """Carries the figures so far."""

    def __init__(self, why: str, summary: Summary) -> None:
        left = f"{summary.pending:,} of {summary.cases:,} cases are left"
        super().__init__(f"{why} {left}; the same command resumes run {summary.run}.")
        self.summary = summary


def judge_from(project: Project, judge: JudgeChoice, **options: Unpack[JudgeOptions]) -> Judge:
    look_in(project.folder)
    return make_judge(project.judge_config(spec_of(judge) if callable(judge) else judge, **options))


def own_judge(project: Project, run: Run | None) -> str | JudgeConfig:
    """The judge where none is named: the run's own, as workbench.toml now has it, or else the fake."""
    if run and run.judge_name and run.judge_name in project.config.judges:
        return run.judge_name
    return (project.judge_config_of(run) if run else None) or "fake"


def stopped_app(run: Run | None) -> AppConfig | None:
    """The app that a stopped run is resumed with."""
    if run and run.status == "incomplete" and run.app_config:
        return AppConfig.model_validate_json(run.app_config)
    return None


def failed_app(project: Project, run: Run | None) -> AppConfig | None:
    """The app of a finished run in which it gave no output for some cases."""
    if run and run.status == "done" and run.app_config and counts_of(project, run).app_errors:
        return AppConfig.model_validate_json(run.app_config)
    return None


def order(
    project: Project,
    source: Cases | Run,
    *,
    rubric: str | Path | None = None,
    judge: JudgeChoice | None = None,
    app: AppChoice | None = None,
    name: str | None = None,
    against: str | None = None,
    reading: Reading | None = None,
    fresh: bool = False,
    same_question: bool = False,
    **judge_options: Unpack[JudgeOptions],
) -> Order:
    """What a `run` asks for, with its judge, app and rubric found."""
    origin = _cases_or_run(project, source)
    earlier = origin if isinstance(origin, Run) else None
    if against and not earlier:
        raise WorkbenchError("--against pairs two runs. Import or run the file first.")
    if against and is_given(app):
        raise WorkbenchError("--against pairs outputs that exist, so it takes no --app.")
    judge = judge if is_given(judge) else own_judge(project, earlier)
    wish = Order(
        project, origin, judge_from(project, judge, **judge_options), name=name or None, fresh=fresh
    )
    if wish.judge.unseen:
        wish.fresh = True
        wish.notes.append(
            f"No stored reply is used: the judge uses {wish.judge.unseen}, which may have changed. "
            'Pass version="1" to say that it is the same for as long as that is.'
        )
    wish.judge_name = judge if isinstance(judge, str) and judge in project.config.judges else None
    app = spec_of(app) if callable(app) else app
    if not (app or against) and (app := stopped_app(earlier)):
        wish.only_resumes = True
    if app:
        wish.app = make_app(project.app_config(app) if isinstance(app, str) else app)
    wish.rubric = project.rubric(rubric) if rubric else None
    wish.against = project.run(against) if against else None
    wish.reading = reading or Reading()
    wish.same_question = same_question
    return wish


def _cases_or_run(project: Project, source: Cases | Run) -> Origin | Run:
    if isinstance(source, Run):
        return project.run(source)
    origin = origin_of(source)
    is_a_name = isinstance(origin, Path) and not origin.is_file()
    return project.run(str(source)) if is_a_name else origin


def require_keys(wish: Order, offline: bool = False) -> None:
    """A missing key should leave no run behind, and one that was pasted in place of its name must not be stored."""
    if wish.judge.config.key_env:
        read_key(wish.judge.config.key_env)
    if isinstance(wish.judge, ModelJudge) and not offline:
        wish.judge.endpoint.key()
    if isinstance(wish.app, ModelApp):
        wish.app.endpoint.key()


class Job:
    """A prepared run, and the passes over its open cases."""

    def __init__(
        self, wish: Order, progress: Progress | None, max_cost: float | None = None
    ) -> None:
        self.wish, self.project, self.progress, self.max_cost = (
            wish,
            wish.project,
            progress,
            max_cost,
        )
        self.run: Run
        self.rubrics: dict[str, Rubric]
        self.run, self.rubrics = wish.prepare(progress)
        if not wish.app and isinstance(wish.source, Run) and wish.source.id == self.run.id:
            self._take_up_failed_app()
        for check in (
            check for rubric in self.rubrics.values() for check in rubric.checks if check.function
        ):
            current_function(check.function)
        self.attempt = f"fresh {self.run.id}" if self.run.fresh else ""
        self.calls = 0
        self._failed_now: set[int] = set()

    def _take_up_failed_app(self) -> None:
        """Let the run's own app be asked again for its errors, if it is still the same version."""
        config = failed_app(self.project, self.run)
        if not config:
            return
        try:
            app = make_app(config)
            if isinstance(app, ModelApp):
                app.endpoint.key()
            if app.version != self.run.app_version:
                raise WorkbenchError("It has changed since. To start anew, name it with --app.")
        except WorkbenchError as error:
            self.wish.notes.append(f"The app was not asked again for its errors. {error}")
            return
        self.wish.app = app
        with transaction(self.project.db):
            runs.update(self.project.db, self.run.id, status="incomplete")

    @contextmanager
    def alone(self, collects_batches: bool = False) -> Iterator[None]:
        """Refuse to pay for what a batch, or another process, is already being paid for."""
        db, run = self.project.db, self.run
        if not any(service and service.paid for service in (self.wish.judge, self.wish.app)):
            yield
            return
        has_own = not collects_batches and replies.open_batches(db, run.id)
        if name := run.name if has_own else replies.batched_elsewhere(db, run.id):
            raise WorkbenchError(
                f"A batch for these cases is under way. Collect it first: `workbench run {quote(name)} --batch`. "
                "To pay for them again instead, add --fresh."
            )
        with self.project.working_on(run):
            yield

    def judge_open_cases(self, judge: Judge) -> None:
        app = self.wish.app
        engine = Engine(self.project, judge, self.run.id, app=app, max_cost=self.max_cost)

        async def handle(case: Case) -> None:
            rubric, judgment = self.rubrics[case.rubric], None
            if case.row in self._failed_now or (case.output is None and not app):
                return
            if case.output is None and app:
                case, judgment = await engine.with_output(app, case, rubric)
            if not judgment:
                checks = run_checks(rubric.checks, case) if rubric.checks else None
                if (judgment := await engine.judgment(case, rubric, self.attempt)) and checks:
                    judgment.details["checks"] = checks
            if judgment:
                engine.save(case, judgment, case.answer_hash in rubric.example_hashes)
                if judgment.error:
                    self._failed_now.add(case.row)  # a later pass of the same command leaves it be

        counts = counts_of(self.project, self.run)
        total = counts.pending + counts.judge_errors + (counts.app_errors if app else 0)
        stop: Incomplete | None = None
        try:
            if total:
                engine.each(self._open_cases(), handle, self.progress, total)
        except Incomplete as raised:
            stop = raised
        self.calls += engine.calls
        if engine.budget:
            self.max_cost = engine.budget.limit - engine.budget.spent
        if isinstance(stop, FailsEverything) and not self.summary().pending:
            self.wish.notes.append(f"Warning: not every error was asked again. {stop}")
        elif stop:
            raise RunIncomplete(str(stop), self.summary())

    def _open_cases(self) -> Iterator[Case]:
        """Errors come last: cases that always fail must not keep a resumed run from the others."""
        # The connection is taken here, since the engine may read on in another thread.
        db, failed = self.project.db, replies.failed_rows(self.project.db, self.run.id)
        fresh = (case for case in cases.pending(db, self.run.id) if case.row not in failed)
        return chain(
            fresh,
            (case for case in cases.pending(db, self.run.id) if case.row in failed)
            if failed
            else (),
        )

    def summary(self) -> Summary:
        wish, run = self.wish, self.project.run(self.run)
        summary = summarise(self.project, run)
        summary.calls, summary.notes = self.calls, list(wish.notes)
        summary.files = wish.files
        summary.app_usage = (
            usage_of(self.project, run.id, "app", wish.app.config) if wish.app else None
        )
        if run.app_model and run.app_model in (wish.judge.model, *run.models):
            summary.notes.append(
                f"Warning: judge and app are the same model, {run.app_model}. They share blind spots."
            )
        return summary

    def finish(self, why_not: str = "Some replies are still missing.") -> Summary:
        if counts_of(self.project, self.run).pending:
            raise RunIncomplete(why_not, self.summary())
        with transaction(self.project.db):
            runs.update(self.project.db, self.run.id, status="done", touched=now())
            if self.wish.app:
                outputs.note(self.project.db, self.run, since=self.run.made)
        summary = self.summary()
        if summary.all_errors > summary.cases / 2:
            summary.exit_code = Incomplete.exit_code
        return summary


@spelled_out
def run(
    project: Project,
    source: Cases | Run,
    *,
    max_cost: float | None = None,
    progress: Progress | None = None,
    **options: Unpack[RunOptions],
) -> Summary:
    """Judge a file, rows, a data frame or a run. The same call resumes an unfinished run."""
    wish = order(project, source, **options)
    require_keys(wish)
    job = Job(wish, progress, max_cost)
    with job.alone():
        job.judge_open_cases(wish.judge)
    return job.finish()


@dataclass
class Forecast(Printable):
    cases: int
    calls: int
    app_calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None  # of the judge, in dollars; None if its price is unknown
    judge: str


def forecast(
    collector: Collector, case_count: int, app_calls: int = 0, batched: bool = False
) -> Forecast:
    calls = len(collector.keys)
    tokens = collector.characters // CHARACTERS_A_TOKEN, calls * GUESSED_REPLY_TOKENS
    price = price_of(collector.config) if collector.judge.paid else (0.0, 0.0)
    dollars = cost(price, *tokens, batched) if price else None
    return Forecast(case_count, calls, app_calls, *tokens, dollars, collector.name)


@spelled_out
def dry_run(
    project: Project, source: Cases | Run, *, batched: bool = False, **options: Unpack[RunOptions]
) -> Forecast:
    """What `run` would ask and cost. It calls nothing and stores nothing."""
    home = project if project.exists else project.scratch()
    wish = order(home, source, **options)
    collector, app_calls = Collector(wish.judge), 0
    with discarded(home.db):
        job = Job(wish, None)
        engine = Engine(home, collector, job.run.id)

        async def handle(case: Case) -> None:
            nonlocal app_calls
            if case.output is None and wish.app:
                app_calls += 1
                case = case.changed(output=case.id.ljust(GUESSED_REPLY_TOKENS * CHARACTERS_A_TOKEN))
            if case.output is not None:
                await engine.judgment(case, job.rubrics[case.rubric], job.attempt)

        engine.each(cases.pending(home.db, job.run.id), handle)
        size = counts_of(home, job.run).cases
    return forecast(collector, size, app_calls, batched)
