"""The line on stderr that says how far the work is and what it waits for, and its questions."""

import signal
import sys
from collections.abc import Callable
from shutil import get_terminal_size
from time import monotonic

import click


class ProgressLine:
    """Redrawn on a terminal; in a log, a line every ten seconds. Quick work shows nothing."""

    def __init__(self) -> None:
        self._in_place, self._is_drawn = sys.stderr.isatty(), False
        self._next = monotonic() + (0.3 if self._in_place else 2)
        self._verb, self._done, self._waits_for = "", 0, ""
        self._total: int | None = None

    def saying(self, verb: str) -> "ProgressLine":
        self._verb = verb
        return self

    def __call__(self, done: int, total: int | None) -> None:
        self._done, self._total = done, total
        self._draw()

    def wait(self, what: str) -> None:
        has_changed, self._waits_for = what != self._waits_for, what
        if has_changed and what:
            self._next = min(self._next, monotonic() + 1)
        if what:
            self._draw()
        elif has_changed:
            self.clear()

    def _draw(self) -> None:
        if monotonic() < self._next:
            return
        from workbench.views.words import progress, visible

        self._next = monotonic() + (0.1 if self._in_place else 10)
        text = visible(progress(self._verb, self._done, self._total, self._waits_for))
        if self._in_place:
            fitting = text[: get_terminal_size().columns - 1]  # a wrapped line cannot be redrawn
            click.echo(f"\r{fitting}\x1b[K", err=True, nl=False)
            self._is_drawn = True
        else:
            click.echo(text, err=True)

    def clear(self) -> None:
        if self._is_drawn:
            click.echo("\r\x1b[K", err=True, nl=False)
            self._is_drawn = False


def progress_line() -> ProgressLine:
    """That of the command that is running."""
    line: ProgressLine = click.get_current_context().meta.setdefault("progress", ProgressLine())
    return line


def asker() -> Callable[[str], bool] | None:
    """A function that asks a question on the terminal, if there is one."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return None
    line = progress_line()

    def confirm(question: str) -> bool:
        line.clear()
        # While calls are under way, Ctrl-C is asyncio's, which would leave the question standing.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            return click.confirm(question, err=True)
        except click.Abort:
            return False
        finally:
            signal.signal(signal.SIGINT, before)

    return confirm
