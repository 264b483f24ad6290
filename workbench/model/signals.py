"""Being ended or suspended from outside, without leaving programs running or others locked out."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


def _numbers(*names: str) -> tuple[int, ...]:
    """Windows lacks some of them."""
    return tuple(getattr(signal, name) for name in names if hasattr(signal, name))


ENDING = _numbers("SIGTERM", "SIGHUP", "SIGBREAK")
SUSPENDING = _numbers("SIGTSTP")  # Ctrl-Z

_holds: list[tuple[int, ...]] = []
_postponed: set[int] = set()
_clean_ups: list[Callable[[], object]] = []


@contextmanager
def handled() -> Iterator[None]:
    """Make `postponing` and `before_the_end` work. A handler of the user's own stays in place."""
    is_main = threading.current_thread() is threading.main_thread()
    free = [n for n in ENDING + SUSPENDING if is_main and signal.getsignal(n) == signal.SIG_DFL]
    for number in free:
        signal.signal(number, _handle)
    try:
        yield
    finally:
        for number in free:
            signal.signal(number, signal.SIG_DFL)


def _handle(number: int, _: object) -> None:
    """Clean up, and then let the signal do what it always does."""
    if _is_held(number):
        _postponed.add(number)
        return
    if number in ENDING:
        for clean_up in list(_clean_ups):
            with suppress(OSError):
                clean_up()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    signal.signal(number, _handle)  # a suspended process goes on here


def _is_held(number: int) -> bool:
    return any(number in numbers for numbers in list(_holds))


@contextmanager
def postponing(numbers: tuple[int, ...]) -> Iterator[None]:
    """These signals take effect only after the block."""
    _holds.append(numbers)
    try:
        yield
    finally:
        _holds.remove(numbers)
        for number in _postponed.intersection(numbers):
            _postponed.discard(number)
            os.kill(os.getpid(), number)


@contextmanager
def before_the_end(clean_up: Callable[[], object]) -> Iterator[None]:
    """If a signal ends the process inside this block, `clean_up` is called first."""
    _clean_ups.append(clean_up)
    try:
        yield
    finally:
        _clean_ups.remove(clean_up)
