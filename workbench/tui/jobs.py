"""Work in threads, so that no key waits for it."""

from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import TypeVar

from textual.app import App

from workbench.model.errors import WorkbenchError
from workbench.views import words
from workbench.workflows.project import Project
from workbench.workflows.reading import Progress

T = TypeVar("T")


class Cancelled(Exception):
    pass


class Jobs:
    def __init__(
        self,
        app: App[None],
        project: Project,
        say: Callable[[str], None],
        complain: Callable[[WorkbenchError], None],
        show_progress: Callable[[], None],
    ) -> None:
        self._app = app
        self._project = project
        self._say = say
        self._complain = complain
        self._show_progress = show_progress
        self.is_busy = self._is_cancelled = False
        self.progress = ""

    def quietly(
        self,
        work: Callable[[], T],
        done: Callable[[T], None],
        ended: Callable[[], None] = lambda: None,
    ) -> None:
        """`ended` is called whatever the outcome, and before `done`."""

        def finish(then: Callable[[], None]) -> None:
            ended()
            try:
                with self._project.explaining():
                    then()
            except WorkbenchError as error:
                self._complain(error)

        def in_thread() -> None:
            then: Callable[[], None]
            try:
                with self._project.explaining():
                    then = partial(done, work())
            except WorkbenchError as error:
                then = partial(self._complain, error)
            except Cancelled:
                then = partial(
                    self._say, "Cancelled. What was judged is stored, and the same step resumes it."
                )
            self._app.call_later(finish, then)

        self._app.run_worker(in_thread, thread=True)

    def start(self, verb: str, work: Callable[[Progress], T], done: Callable[[T], None]) -> None:
        """Long work, with a progress bar. One at a time, and Escape cancels it."""
        if self.is_busy:
            raise WorkbenchError(
                "Other work is still going on. Wait for it, or cancel it with Esc."
            )
        self.is_busy, self._is_cancelled, next_report = True, False, 0.0
        self._report(words.progress(verb, 0, None))

        def progress(so_far: int, total: int | None) -> None:
            nonlocal next_report
            if self._is_cancelled:
                raise Cancelled
            if monotonic() > next_report:
                next_report = monotonic() + 0.1
                self._app.call_later(self._report, words.progress(verb, so_far, total))

        self.quietly(partial(work, progress), done, self._ended)

    def _report(self, text: str) -> None:
        self.progress = text
        self._show_progress()

    def _ended(self) -> None:
        self.is_busy = False
        self._report("")

    def cancel(self) -> None:
        self._is_cancelled = True
