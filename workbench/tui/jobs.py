"""Work in threads, so that no key waits for it."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from time import monotonic
from typing import TypeVar

from textual.app import App

from workbench.model.errors import WorkbenchError
from workbench.model.waiting import listening
from workbench.tui.dialogs import Choice
from workbench.views import words
from workbench.workflows.errors import explanation
from workbench.workflows.project import Project
from workbench.workflows.reading import Progress

T = TypeVar("T")

REPORT_SECONDS = 0.1
CANCELLED = "Cancelled. What was judged is stored, and the same step resumes it."


class Cancelled(Exception):
    pass


class Jobs:
    def __init__(
        self,
        app: App[None],
        project: Project,
        say: Callable[[str], None],
        complain: Callable[[WorkbenchError], None],
        attempt: Callable[[Callable[[], None]], None],
        show_progress: Callable[[], None],
    ) -> None:
        self._app, self._project, self._complain = app, project, complain
        self._say, self._attempt, self._show_progress = say, attempt, show_progress
        self.is_busy = self._is_cancelled = False
        self._cancellations = 0
        self._count: tuple[str, int, int | None] | None = None  # verb, done and total
        self._waits_for = ""

    @property
    def progress(self) -> str:
        if not (self._count or self._waits_for):
            return ""
        verb, done, total = self._count or ("", 0, None)
        return words.progress(verb, done, total, self._waits_for)

    def quietly(
        self,
        work: Callable[[], T],
        done: Callable[[T], None],
        ended: Callable[[], None] = lambda: None,
    ) -> None:
        """`ended` is called whatever the outcome, and before `done`."""
        cancellations, waits_for = self._cancellations, ""

        def wait_for(what: str) -> None:
            nonlocal waits_for
            if what and self._cancellations > cancellations:
                raise Cancelled
            if what != waits_for:
                waits_for = what
                self._app.call_later(self._report_wait, what)

        def finish(then: Callable[[], None]) -> None:
            ended()
            self._attempt(then)

        def in_thread() -> None:
            then: Callable[[], None]
            try:
                with self._project.explaining(), listening(wait_for):
                    then = partial(done, work())
            except Cancelled:
                then = partial(self._say, CANCELLED)
            except Exception as error:
                then = partial(self._complain, explanation(error))
            self._app.call_later(finish, then)

        self._app.run_worker(in_thread, thread=True)

    def start(self, verb: str, work: Callable[[Progress], T], done: Callable[[T], None]) -> None:
        """Long work, with a progress bar. One at a time, and Escape cancels it."""
        if self.is_busy:
            raise WorkbenchError(
                "Other work is still going on. Wait for it, or cancel it with Esc."
            )
        self.is_busy, self._is_cancelled, next_report = True, False, 0.0
        self._report((verb, 0, None))

        def progress(so_far: int, total: int | None) -> None:
            nonlocal next_report
            if self._is_cancelled:
                raise Cancelled
            if monotonic() > next_report:
                next_report = monotonic() + REPORT_SECONDS
                self._app.call_later(self._report, (verb, so_far, total))

        self.quietly(partial(work, progress), done, self._ended)

    def confirm(self, question: str) -> bool:
        """Ask from a job's thread, and wait for the answer. A no cancels the job."""
        answer: Future[int | None] = Future()

        def ask() -> None:
            dialog = Choice("Spend more?", ["Yes", "No"], question, keys="yn", start=1)
            self._app.push_screen(dialog, answer.set_result)

        self._app.call_later(ask)
        while not wait([answer], REPORT_SECONDS).done:
            if self._is_cancelled:
                raise Cancelled
        if answer.result() != 0:
            raise Cancelled
        return True

    def _report(self, count: tuple[str, int, int | None] | None) -> None:
        self._count = count
        self._show_progress()

    def _report_wait(self, what: str) -> None:
        self._waits_for = what
        self._show_progress()

    def _ended(self) -> None:
        self.is_busy = False
        self._report(None)

    def cancel(self) -> None:
        self._is_cancelled = True
        self._cancellations += 1
