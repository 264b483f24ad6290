"""Running a user's command, and ending it with all that it started."""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple

from workbench.model.signals import ENDING, before_the_end, postponing


class Finished(NamedTuple):
    code: int
    output: bytes
    complaints: bytes


class TooMuchOutput(Exception):
    pass


async def run_command(command: str, text: str, most_bytes: int) -> Finished:
    """The command line is the user's own. Case text only ever goes to its stdin."""
    with ExitStack() as watched:
        with postponing(ENDING):  # until we know whom to end
            process = await _start(command)
            watched.enter_context(before_the_end(partial(_kill, process)))
        assert process.stdin and process.stdout and process.stderr
        try:
            process.stdin.write(text.encode())
            process.stdin.close()
            streams = (_read(stream, most_bytes) for stream in (process.stdout, process.stderr))
            output, complaints = await asyncio.gather(*streams)
            return Finished(await process.wait(), output, complaints)
        except BaseException:
            _end(process)
            raise


async def _start(command: str) -> Process:
    # On Windows, Python would take its pipes for the system's old code page.
    environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
    starting = asyncio.ensure_future(
        asyncio.create_subprocess_shell(
            command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment, start_new_session=True
        )
    )
    try:
        # Cancelled halfway, asyncio would end only the shell, and not what that has started.
        return await asyncio.shield(starting)
    except asyncio.CancelledError:
        _end(await starting)
        raise


def _kill(process: Process) -> None:
    if process.returncode is None:
        end_children(process.pid)  # some have left its group, as `timeout` does
    with suppress(OSError):  # it may have ended by itself
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def end_children(pid: int, since: float = 0) -> None:
    """End the programs that a process has started since then, and those that they started."""
    import psutil

    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                if child.create_time() > since - 1:  # the system rounds these times
                    child.kill()


def _end(process: Process) -> None:
    _kill(process)
    # asyncio has no public way to drop the pipes.
    process._transport.close()  # type: ignore[attr-defined]


async def _read(stream: asyncio.StreamReader, most_bytes: int) -> bytes:
    try:
        await stream.readexactly(most_bytes + 1)
    except asyncio.IncompleteReadError as end:
        return end.partial
    raise TooMuchOutput
