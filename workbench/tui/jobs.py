"""Work in threads, so that no key waits for it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, TypeVar

from workbench.model.errors import WorkbenchError
from workbench.views import words
from workbench.workflows.staging import Progress

if TYPE_CHECKING:
    from workbench.tui.app import Workbench

T = TypeVar("T")


class Cancelled(Exception):
    pass


class Jobs:
    def __init__(self, bench: Workbench) -> None:
        self.bench = bench
        self.is_busy = self._is_cancelled = False
        self.progress = ""

    def quietly(
        self, work: Callable[[], T], done: Callable[[T], None], ended: Callable[[], None] = lambda: None
    ) -> None:
        """`ended` is called whatever the outcome, and before `done`."""
        bench = self.bench

        def finish(then: Callable[[], None]) -> None:
            ended()
            with bench.explaining():
                then()

        def in_thread() -> None:
            then: Callable[[], None]
            try:
                with bench.project.explaining():
                    then = partial(done, work())
            except WorkbenchError as error:
                then = partial(bench.complain, error)
            except Cancelled:
                then = partial(bench.say, "Cancelled. What was judged is stored, and the same step resumes it.")
            bench.call_later(finish, then)

        bench.run_worker(in_thread, thread=True)

    def start(self, verb: str, work: Callable[[Progress], T], done: Callable[[T], None]) -> None:
        """Long work, with a progress bar. One at a time, and Escape cancels it."""
        if self.is_busy:
            raise WorkbenchError("Other work is still going on. Wait for it, or cancel it with Esc.")
        self.is_busy, self._is_cancelled, next_report = True, False, 0.0
        self._report(words.progress(verb, 0, None))

        def progress(so_far: int, total: int | None) -> None:
            nonlocal next_report
            if self._is_cancelled:
                raise Cancelled
            if monotonic() > next_report:
                next_report = monotonic() + 0.1
                self.bench.call_later(self._report, words.progress(verb, so_far, total))

        self.quietly(partial(work, progress), done, self._ended)

    def _report(self, text: str) -> None:
        self.progress = text
        self.bench.page.update_bars()

    def _ended(self) -> None:
        self.is_busy = False
        self._report("")

    def cancel(self) -> None:
        self._is_cancelled = True
