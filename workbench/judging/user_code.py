"""Calling the user's own functions and commands, each call with a deadline."""

import asyncio
import importlib
import inspect
import os
import shlex
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from workbench.judging.scripts import hash_of, scripts
from workbench.judging.secrets import redact
from workbench.model.conversation import as_text
from workbench.model.digest import digest
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import Error

REPLY_BYTES = 16 * 1024 * 1024
NOT_RUNNABLE = (126, 127)  # the shell's exit codes for a command that it cannot start

Function = Callable[..., Any]

_loaded_versions: dict[str, str] = {}  # for each module, the hash of its code when it was imported


class CallFailed(Exception):
    """One call gave no result. It becomes that case's error."""

    def __init__(self, error: Error, evidence: str) -> None:
        super().__init__(redact(evidence))
        self.error = error


def too_large() -> CallFailed:
    return CallFailed(Error.TOO_LARGE, f"The reply is over the limit of {REPLY_BYTES // 2**20} MB.")


def timed_out(seconds: float) -> CallFailed:
    return CallFailed(
        Error.TIMEOUT, f"No reply within {seconds:g} s. Raise --timeout if it needs longer."
    )


@cache
def load_function(target: str) -> Function:
    """`target` is MODULE:FUNCTION, with the module in the current folder or installed."""
    module, _, name = target.rpartition(":")
    if not module or not name:
        raise WorkbenchError(
            f"'{target}' names no function. Write MODULE:FUNCTION, as in my_app:answer."
        )
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    importlib.invalidate_caches()
    module = _module_of(target)
    try:
        function = getattr(importlib.import_module(module), name)
        _loaded_versions.setdefault(module, hash_of([_file_of(module)]))
    except (Exception, SystemExit) as error:
        raise WorkbenchError(
            redact(f"Cannot load {target}: {type(error).__name__}: {error}")
        ) from None
    if not callable(function):
        raise WorkbenchError(f"{target} is not a function.")
    return function  # type: ignore[no-any-return]


def _module_of(target: str) -> str:
    return target.rpartition(":")[0].removesuffix(".py").replace("/", ".")


def _file_of(module: str) -> str:
    return getattr(sys.modules.get(module), "__file__", None) or ""


def _path_of(module: str) -> Path:
    return Path(os.path.abspath(_file_of(module)))


def spec_of(function: Function) -> str:
    """A run stores its judge and app by name, so that they can be called again."""
    module, name = getattr(function, "__module__", ""), getattr(function, "__name__", "")
    if getattr(sys.modules.get(module), name, None) is not function:
        raise WorkbenchError(
            "A judge or app must be a function with a name of its own, at the top of its module."
        )
    return f"py:{module}:{name}"


def current_function(target: str) -> Function:
    """As it now stands: a notebook, or the screens, outlive an edit."""
    load_function.cache_clear()
    module = _module_of(target)
    if module != "__main__" and _loaded_versions.get(module) not in (
        None,
        hash_of([_file_of(module)]),
    ):
        del _loaded_versions[module]
        stale = {*scripts([_file_of(module)])}
        for name in [
            name for name in list(sys.modules) if name != "__main__" and _path_of(name) in stale
        ]:
            del sys.modules[name]
    return load_function(target)


def code_version(use: str) -> str:
    """A hash of the files behind a py: or cmd: spec, so that an edit counts as a new version."""
    scheme, _, target = use.partition(":")
    if scheme == "py":
        function = load_function(target)
        names = [_file_of(_module_of(target)), _file_of(getattr(function, "__module__", ""))]
        if not any(names):  # as in a notebook
            with suppress(OSError, TypeError):
                return digest(inspect.getsource(function), length=8)
        return hash_of(names)
    try:
        words = shlex.split(target)
    except ValueError as error:
        raise WorkbenchError(f"The command cannot be read: {error}.") from None
    # What the command writes to is not its code: with that in the hash, no run would ever resume.
    words = [
        w
        for before, w in pairwise(["", *words])
        if not (before.endswith(">") or w.endswith(".log"))
    ]
    return hash_of(words + [word.replace(".", "/") + ".py" for word in words])  # as after python -m


class UserCode:
    """A py: or cmd: spec. A function gets the value, a command gets the text on stdin."""

    def __init__(self, use: str, timeout: float) -> None:
        scheme, _, self.target = use.partition(":")
        self.function = current_function(self.target) if scheme == "py" else None
        self.timeout = timeout
        if not self.target.strip():
            raise WorkbenchError("cmd: needs a command, as in 'cmd:python my_app.py'.")

    async def call(self, value: Any, text: str) -> Any:
        try:
            async with asyncio.timeout(self.timeout):
                return await (
                    _call(self.function, value) if self.function else _command(self.target, text)
                )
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
    except (Exception, SystemExit) as error:
        raise _crash(error) from None
    if len(as_text(result)) > REPLY_BYTES:
        raise too_large()
    return result


def _plain(result: Any) -> Any:
    """As JSON would hold it. Functions return dataclasses, pydantic models, numpy's numbers and streams of text."""
    if isinstance(result, Iterator):
        result = list(result)
        result = "".join(result) if all(isinstance(piece, str) for piece in result) else result
    if isinstance(result, str):
        return result
    return to_jsonable_python(
        result, fallback=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
    )


def _crash(error: BaseException) -> CallFailed:
    return CallFailed(Error.CRASH, f"{type(error).__name__}: {error}")


async def _command(command: str, text: str) -> str:
    """The command line is the user's own. Case text only ever goes to its stdin."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_shell(
        command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    )
    assert process.stdin and process.stdout and process.stderr
    try:
        process.stdin.write(text.encode())
        process.stdin.close()
        output, complaints = await asyncio.gather(_read(process.stdout), _read(process.stderr))
        code = await process.wait()
    except BaseException:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
        process._transport.close()  # type: ignore[attr-defined]  # asyncio has no public way to drop the pipes
        raise
    if code in NOT_RUNNABLE:
        raise WorkbenchError(redact(f"The command cannot be started: {complaints.strip()[-300:]}"))
    if code:
        raise CallFailed(Error.CRASH, f"Exit code {code}. {redact(complaints).strip()[-2000:]}")
    return output.removesuffix("\n").removesuffix("\r")


async def _read(stream: asyncio.StreamReader) -> str:
    try:
        await stream.readexactly(REPLY_BYTES + 1)
    except asyncio.IncompleteReadError as end:
        return end.partial.decode(errors="replace")
    raise too_large()
