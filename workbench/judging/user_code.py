"""Calling the user's own functions and commands, each call with a deadline."""

import asyncio
import inspect
import os
import shlex
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from itertools import pairwise
from typing import Any

from pydantic_core import to_jsonable_python

from workbench.judging.commands import TooMuchOutput, end_children, run_command
from workbench.judging.functions import Function, Version, current_function
from workbench.judging.scripts import hash_of
from workbench.judging.secrets import fit_to_store, redact
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.judgment import Error
from workbench.model.signals import before_the_end

REPLY_BYTES = 16 * 1024 * 1024
NOT_RUNNABLE = (126, 127, 9009)  # the shells' exit codes for a command that it cannot start


class CallFailed(Exception):
    """One call gave no result. It becomes that case's error."""

    def __init__(self, error: Error, evidence: str) -> None:
        super().__init__(fit_to_store(evidence))
        self.error = error


def too_large() -> CallFailed:
    return CallFailed(Error.TOO_LARGE, f"The reply is over the limit of {REPLY_BYTES // 2**20} MB.")


def timed_out(seconds: float) -> CallFailed:
    return CallFailed(
        Error.TIMEOUT, f"No reply within {seconds:g} s. Raise --timeout if it needs longer."
    )


def _command_version(target: str) -> str:
    """A hash of the scripts on a command line, so that an edit counts as a new version."""
    words = _words(target)
    return hash_of(words + [word.replace(".", "/") + ".py" for word in words])  # as after python -m


def _words(command: str) -> list[str]:
    """The words that may name a script. A backslash may be an escape, or Windows' separator."""
    words: list[str] = []
    for spelling in dict.fromkeys([command, command.replace("\\", "/")]):
        lexer = shlex.shlex(spelling, posix=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        if sys.platform == "win32":
            lexer.quotes = '"'
        with suppress(ValueError):  # a quote that is never closed
            words += list(lexer)
    if not words:
        raise WorkbenchError("The command cannot be read: a quotation mark is never closed.")
    # What the command writes to is not its code: with that in the hash, no run would ever resume.
    pairs = pairwise(["", *words])
    return [word for before, word in pairs if not (before.endswith(">") or word.endswith(".log"))]


class UserCode:
    """A py: or cmd: spec. A function gets the value, a command gets the text on stdin."""

    def __init__(self, use: str, timeout: float) -> None:
        scheme, _, self.target = use.partition(":")
        self.function = current_function(self.target) if scheme == "py" else None
        self.timeout = timeout
        if not self.target.strip():
            raise WorkbenchError("cmd: needs a command, as in 'cmd:python my_app.py'.")
        self._known = Version(self.target) if scheme == "py" else None
        self.version = self._known.text if self._known else _command_version(self.target)
        self.unseen = self._known.unseen if self._known else None  # what the version cannot cover
        self._made_at = time.time()

    def _end_its_programs(self) -> None:
        end_children(os.getpid(), since=self._made_at)

    def close(self) -> None:
        if self._known:
            self._known.note_own_changes()

    async def call(self, value: Any, text: str) -> Any:
        try:
            async with asyncio.timeout(self.timeout):
                if self.function is None:
                    return await _command(self.target, text)
                with before_the_end(self._end_its_programs):
                    return await _call(self.function, value)
        except TimeoutError:
            raise timed_out(self.timeout) from None


async def _call(function: Function, value: Any) -> Any:
    outcome: Future[Any] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                result = function(value)
                outcome.set_result(result if inspect.isawaitable(result) else _plain(result))
            except BaseException as error:
                outcome.set_exception(_crash(error))

    # A daemon thread, so that a function that hangs cannot keep the process from ending.
    threading.Thread(target=work, daemon=True).start()
    result = await asyncio.wrap_future(outcome)
    try:
        result = _plain(await result) if inspect.isawaitable(result) else result
    except BaseException as error:
        if _is_meant_for_us(error):
            raise
        raise _crash(error) from None
    if len(as_text(result)) > REPLY_BYTES:
        raise too_large()
    return result


def _is_meant_for_us(error: BaseException) -> bool:
    """Whether it stops the work. The function may also have cancelled a task of its own."""
    task = asyncio.current_task()
    if isinstance(error, asyncio.CancelledError):
        return bool(task and task.cancelling())
    return isinstance(error, KeyboardInterrupt | GeneratorExit)


def _plain(result: Any) -> Any:
    """As JSON would hold it. Functions return dataclasses, pydantic models, numpy's numbers and streams of text."""
    if isinstance(result, Iterator):
        result = list(result)
        result = "".join(result) if all(isinstance(piece, str) for piece in result) else result
    if isinstance(result, str):
        return result
    return to_jsonable_python(result, fallback=_any_object)


def _any_object(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    prints_its_address = str(value) == object.__repr__(value)
    if not (prints_its_address and hasattr(value, "__dict__")):
        return str(value)
    return {name: inner for name, inner in vars(value).items() if not name.startswith("_")}


def _crash(error: BaseException) -> CallFailed:
    return CallFailed(Error.CRASH, f"{type(error).__name__}: {error}")


async def _command(command: str, text: str) -> str:
    try:
        finished = await run_command(command, text, REPLY_BYTES)
    except TooMuchOutput:
        raise too_large() from None
    complaints = redact(finished.complaints.decode(errors="replace")).strip()
    if finished.code in NOT_RUNNABLE:
        raise WorkbenchError(f"The command cannot be started: {complaints[-300:]}")
    if finished.code:
        raise CallFailed(Error.CRASH, f"Exit code {finished.code}. {complaints[-2000:]}")
    try:
        output = finished.output.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise CallFailed(Error.UNREADABLE, "What the command printed is not UTF-8.") from None
    # Then an answer is the same one on every system.
    return output.replace(os.linesep, "\n").removesuffix("\n").removesuffix("\r")
