"""A prepared run, and the passes over its open cases."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from shlex import quote

from workbench.judging.apps import App, ModelApp, make_app
from workbench.judging.checks import run_checks
from workbench.judging.functions import current_function, look_in
from workbench.judging.judges import Judge
from workbench.judging.pacing import FailsEverything
from workbench.judging.prices import CHARACTERS_A_TOKEN, GUESSED_REPLY_TOKENS, price_of
from workbench.judging.stand_ins import Collector
from workbench.model.case import Case
from workbench.model.clock import now
from workbench.model.config import AppConfig
from workbench.model.errors import Incomplete, WorkbenchError
from workbench.model.run import Run
from workbench.store import cases, outputs, replies, runs
from workbench.store.database import transaction
from workbench.workflows.project import Project
from workbench.workflows.reading import Progress
from workbench.workflows.runs.engine import Engine
from workbench.workflows.runs.prepare import Order
from workbench.workflows.runs.spending import Forecast, Spending, forecast_of
from workbench.workflows.runs.summary import Summary, counts_of, summarise, usage_of


class RunIncomplete(Incomplete):
    """Carries the figures so far."""

    def __init__(self, why: str, summary: Summary) -> None:
        left = f"{summary.pending:,} of {summary.cases:,} cases are left"
        super().__init__(f"{why} {left}; the same command resumes run {summary.run}.")
        self.summary = summary


def app_from(project: Project, config: AppConfig) -> App:
    if config.use.startswith("py:"):
        look_in(project.folder)
    return make_app(config)


def failed_app(project: Project, run: Run | None) -> AppConfig | None:
    """The app of a finished run in which it gave no output for some cases."""
    if run and run.status == "done" and run.app_config and counts_of(project, run).app_errors:
        return AppConfig.model_validate_json(run.app_config)
    return None


class Job:
    """A prepared run, and the passes over its open cases."""

    def __init__(self, wish: Order, spending: Spending, progress: Progress | None = None) -> None:
        self.wish, self.project = wish, wish.project
        self.spending, self.progress = spending, progress
        self.run, self.rubrics = wish.prepare(progress)
        if not wish.app and isinstance(wish.source, Run) and wish.source.id == self.run.id:
            self._take_up_failed_app()
        for rubric in self.rubrics.values():
            for function in rubric.functions:
                look_in(self.project.folder)
                current_function(function)
        self.attempt = f"fresh {self.run.id}" if self.run.fresh else ""
        self.calls = 0
        self._failed_now: set[int] = set()

    def _take_up_failed_app(self) -> None:
        """Let the run's own app be asked again for its errors, if it is still the same version."""
        config = failed_app(self.project, self.run)
        if not config:
            return
        try:
            app = app_from(self.project, config)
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
                "A batch for these cases is under way. "
                f"Collect it first: `workbench run {quote(name)} --batch`. "
                "To pay for them again instead, add --fresh."
            )
        with self.project.working_on(run):
            yield

    def forecast(self, batched: bool = False, with_judge: bool = True) -> Forecast:
        """What the open cases will take. It calls nobody."""
        app, collector = self.wish.app, Collector(self.wish.judge)
        engine = Engine(self.project, collector, self.run.id)
        app_calls = app_characters = 0

        async def handle(case: Case) -> None:
            nonlocal app_calls, app_characters
            if case.output is None and app:
                app_calls += 1
                app_characters += app.characters_for(case)
                case = case.changed(output=case.id.ljust(GUESSED_REPLY_TOKENS * CHARACTERS_A_TOKEN))
            if case.output is not None and with_judge:
                await engine.judgment(case, self.rubrics[case.rubric], self.attempt)

        def nothing_is_judged_yet(_: int, total: int | None) -> None:
            if self.progress:
                self.progress(0, total)

        engine.each(cases.pending(self.project.db, self.run.id), handle, nothing_is_judged_yet)
        size = counts_of(self.project, self.run).cases
        forecast = forecast_of(self.project, collector, size, batched)
        if app:
            forecast.add_app(app.config, app_calls, app_characters)
        return forecast

    def judge_open_cases(self, judge: Judge) -> None:
        app = self.wish.app
        engine = Engine(self.project, judge, self.run.id, app=app, budget=self.spending.budget)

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
                engine.outbox.add_judgment(
                    case, judgment, case.answer_hash in rubric.example_hashes
                )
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
        if isinstance(stop, FailsEverything) and not self.summary().pending:
            self.wish.notes.append(f"Warning: not every error was asked again. {stop}")
        elif stop:
            raise RunIncomplete(str(stop), self.summary())

    def _open_cases(self) -> Iterator[Case]:
        """Errors come last: cases that always fail must not keep a resumed run from the others."""
        # The connection is taken here, since the engine may read on in another thread.
        db, failed = self.project.db, replies.failed_rows(self.project.db, self.run.id)
        fresh = (case for case in cases.pending(db, self.run.id) if case.row not in failed)
        again = (case for case in cases.pending(db, self.run.id) if case.row in failed)
        return chain(fresh, again) if failed else fresh

    def summary(self) -> Summary:
        wish, run = self.wish, self.project.run(self.run)
        summary = summarise(self.project, run)
        summary.calls, summary.notes = self.calls, list(wish.notes)
        summary.files = wish.files
        summary.app_usage = (
            usage_of(self.project, run.id, "app", wish.app.config) if wish.app else None
        )
        if self.spending.budget.is_capped and wish.app and not price_of(wish.app.config):
            summary.notes.append("What the app itself spends cannot be seen, and is not counted.")
        if run.app_model and run.app_model in (wish.judge.model, *run.models):
            summary.notes.append(
                f"Warning: judge and app are the same model, {run.app_model}. "
                "They share blind spots."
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
