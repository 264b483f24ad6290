"""The fake judge behind an OpenAI-compatible endpoint, on loopback only."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic_core import to_json

from fakes.batches import Batches
from fakes.chat import Json, Rejected, complete, read_object
from fakes.faults import Faults, strike

LARGEST_REQUEST = 256 * 2**20  # a batch file may have 200 MB


@dataclass
class Server:
    latency: float = 0  # seconds before each answer
    faults: Faults = field(default_factory=Faults)
    key: str | None = None  # the only key that it takes; without one, any
    rejects: tuple[str, ...] = ()  # parameters that get a 400
    batches: Batches = field(default_factory=Batches)

    @asynccontextmanager
    async def listening(self, port: int = 0) -> AsyncIterator[str]:
        """Gives the base URL. Port 0 is any free one."""
        app = web.Application(middlewares=[self._guard], client_max_size=LARGEST_REQUEST)
        app.add_routes(self.routes())
        runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1
        )
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", port, backlog=2048).start()
            yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        finally:
            await runner.cleanup()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/chat/completions", self.chat),
            web.get("/v1/models", self.models),
            *self.batches.routes(),
        ]

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if self.key and request.headers.get("Authorization") != f"Bearer {self.key}":
                raise Rejected(401, "Incorrect API key provided.", "invalid_api_key")
            return await handler(request)
        except Rejected as rejected:
            return web.json_response(
                rejected.body, status=rejected.status, headers=rejected.headers
            )

    async def models(self, _: web.Request) -> web.Response:
        models = [
            {"id": name, "object": "model", "created": 0, "owned_by": "fake"}
            for name in ("fake", "fake:fair")
        ]
        return web.json_response({"object": "list", "data": models})

    async def chat(self, request: web.Request) -> web.StreamResponse:
        return await self.answer(request, read_object(await request.read()))

    async def answer(self, request: web.Request, body: Json) -> web.StreamResponse:
        if self.latency:
            await asyncio.sleep(self.latency)
        if fault := self.faults.draw():
            return await strike(fault, request)
        if name := next((name for name in self.rejects if name in body), None):
            raise Rejected(400, f"Unsupported parameter: '{name}'.", "unsupported_parameter")
        return web.Response(body=to_json(complete(body)), content_type="application/json")
