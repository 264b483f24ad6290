"""The fake server in a thread, with a record of its requests and a script for its answers."""

import asyncio
import inspect
import threading
from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import NamedTuple

import pytest
from aiohttp import web

from fakes.batches import Batches
from fakes.faults import strike
from fakes.server import Server

PATIENCE = 60  # seconds after which a test stops waiting for an event, and fails


class Call(NamedTuple):
    number: int  # from 1
    body: dict
    headers: Mapping[str, str]
    request: web.Request


def completion(content, finish_reason="stop", **fields):
    """`content` may be a whole message."""
    message = content if isinstance(content, dict) else {"role": "assistant", "content": content}
    return {"choices": [{"message": message, "finish_reason": finish_reason}]} | fields


def says(content, finish_reason="stop", **fields):
    return web.json_response(completion(content, finish_reason, **fields))


def fails(status, message="No.", headers=None, **fields):
    return web.json_response(
        {"error": {"message": message} | fields}, status=status, headers=headers
    )


class ScriptedBatches(Batches):
    """`script(line)` may give a line's result, and `ending` says how the next batches end."""

    def __init__(self):
        super().__init__()
        self.script, self.lines, self.endings = lambda line: None, [], []

    def result(self, line):
        self.lines.append(line)
        return self.script(line) or super().result(line)

    def finish(self, batch):
        super().finish(batch)
        batch |= self.endings.pop(0) if self.endings else {}


class ScriptedServer(Server):
    """`script(call)` gives a response, the name of a fault, or None for the fake judge's own answer.

    It also answers at `app_url`, where it plays a user's app. `judge` holds the options that make it a run's judge.
    """

    def __init__(self):
        super().__init__(batches=ScriptedBatches())
        self.script, self.calls, self.port = lambda call: None, [], 0
        self.in_flight = self.most_in_flight = 0
        self._changed, self._stack = threading.Condition(), AsyncExitStack()
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        self.wait_for(self.start())

    async def start(self):
        self.url = await self._stack.enter_async_context(self.listening(self.port))
        self.port = int(self.url.rpartition(":")[2].removesuffix("/v1"))
        self.app_url, self.judge = (
            f"{self.url}/app",
            ("--judge", "openai:fake", "--base-url", self.url),
        )

    async def stop(self):
        await self._stack.aclose()

    def wait_for(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(PATIENCE)

    def wait_for_calls(self, number):
        with self._changed:
            assert self._changed.wait_for(lambda: len(self.calls) >= number, PATIENCE)

    def close(self):
        self.wait_for(self.stop())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()

    def routes(self):
        more = "/v1/app", "/openai/deployments/judge/chat/completions"
        return [*super().routes(), *(web.post(path, self.chat) for path in more)]

    async def answer(self, request, body):
        with self._changed:
            self.calls.append(call := Call(len(self.calls) + 1, body, request.headers, request))
            self._changed.notify_all()
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            scripted = self.script(call)
            scripted = await scripted if inspect.isawaitable(scripted) else scripted
            if isinstance(scripted, str):
                return await strike(scripted, request)
            return await super().answer(request, body) if scripted is None else scripted
        finally:
            self.in_flight -= 1


@pytest.fixture
def server():
    """As in `cli("run", cases, *server.judge)`; the base URL is `server.url`."""
    yield (started := ScriptedServer())
    started.close()


other_server = pytest.fixture(server.__wrapped__, name="other_server")
