"""The ways in which the fake server can let a client down."""

import asyncio
import random
from collections.abc import Mapping

from aiohttp import web

from fakes.chat import Rejected

KINDS = ("rate-limit", "server-error", "stall", "drop", "error-in-200", "html")
RETRY_MILLISECONDS = 50


class Faults:
    """Each kind strikes its share of the requests, in an order that the seed fixes."""

    def __init__(self, shares: Mapping[str, float] | None = None, seed: int = 0) -> None:
        self.shares, self._random = dict(shares or {}), random.Random(seed)
        if unknown := self.shares.keys() - KINDS:
            raise ValueError(f"there is no fault '{min(unknown)}'; use {', '.join(KINDS)}")
        if (
            not all(share >= 0 for share in self.shares.values())
            or round(sum(self.shares.values()), 9) > 1
        ):
            raise ValueError("shares go from 0 up, and add up to 1 at most")

    def draw(self) -> str | None:
        lot = self._random.random()
        for kind, share in self.shares.items():
            if (lot := lot - share) < 0:
                return kind
        return None


async def strike(kind: str, request: web.Request) -> web.Response:
    if kind == "rate-limit":
        raise Rejected(
            429,
            "Rate limit reached.",
            "rate_limit_exceeded",
            {"retry-after-ms": str(RETRY_MILLISECONDS)},
        )
    if kind == "server-error":
        raise Rejected(503, "The server is overloaded.", "overloaded")
    if kind == "error-in-200":
        return web.json_response(
            {"error": {"message": "The upstream provider failed.", "code": 502}}
        )
    if kind == "html":
        return web.Response(
            text="<html><body><h1>Down for maintenance</h1></body></html>", content_type="text/html"
        )
    if kind == "stall":
        await asyncio.Event().wait()  # until the client hangs up
    if request.transport:
        request.transport.abort()
    return web.Response()
