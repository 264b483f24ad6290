"""Running asynchronous work from a command, a screen's thread or a notebook."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from typing import Any, TypeVar

from workbench.model import signals

T = TypeVar("T")


def run_async(work: Coroutine[Any, Any, T]) -> T:
    with signals.handled():
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            return _run_beside_a_loop(work)
        return asyncio.run(work)


def _run_beside_a_loop(work: Coroutine[Any, Any, T]) -> T:
    """A notebook's own event loop is already running, so the work gets a thread."""
    started: Future[asyncio.Task[T]] = Future()

    async def main() -> T:
        started.set_result(task := asyncio.ensure_future(work))
        return await task

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(copy_context().run, asyncio.run, main()).result()
        except KeyboardInterrupt:  # or the thread would go on spending
            task = started.result()
            with suppress(RuntimeError):  # its loop may have ended just now
                task.get_loop().call_soon_threadsafe(task.cancel)
            raise
