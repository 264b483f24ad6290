"""Telling the user what the work is waiting for, from wherever the waiting happens."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from workbench.model.errors import WorkbenchError

OTHER_WRITER = "another program that is writing to the database"

# Told again and again during a wait, and given "" at its end. It may raise to stop the work.
Listener = Callable[[str], None]


class Printer:
    """Says each wait once. It listens where no command or screen does, as in a notebook."""

    def __init__(self) -> None:
        self._last = ""

    def __call__(self, what: str) -> None:
        if what and what != self._last:
            print(f"workbench: waiting for {what}.", file=sys.stderr)
        self._last = what


_printer = Printer()
_listener: ContextVar[Listener] = ContextVar("listener", default=_printer)


def waiting_for(what: str) -> None:
    _listener.get()(what)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


class Locked(WorkbenchError):
    def __init__(self) -> None:
        super().__init__("Another program is writing to the database. Close that, and try again.")


def impatient() -> AbstractContextManager[None]:
    """Inside this, a write that cannot begin within a moment raises Locked instead of waiting."""

    def give_up(what: str) -> None:
        if what == OTHER_WRITER:
            raise Locked

    return listening(give_up)
