"""How hard to press a server: slow down when told to, and speed up again while it answers."""

import asyncio
import random
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import monotonic, time

from workbench.model.errors import Incomplete

LONGEST_BACKOFF = 4.0


class FailsEverything(Incomplete):
    """Even a harmless request fails, so asking on is pointless."""


def told_to_wait(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks for. Retry-After is a number or a date."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time())
    return None


def backoff(failures: int) -> float:
    return min(LONGEST_BACKOFF, 0.1 * 2.0 ** min(failures, 10)) * random.uniform(0.5, 1)


class Pace:
    """A limit on the requests in flight. Enter it around each attempt."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.limit = float(most)
        self.successes = 0
        self.last_success = monotonic()
        self._active = 0
        self._refusals_in_a_row = 0
        self._last_cut = self._paused_until = 0.0
        self._slot_freed = asyncio.Event()

    @property
    def silence(self) -> float:
        """The seconds since a request last got through."""
        return monotonic() - self.last_success

    async def __aenter__(self) -> None:
        while (pause := self._paused_until - monotonic()) > 0 or self._active >= int(self.limit):
            await (asyncio.sleep(pause) if pause > 0 else self._slot_freed.wait())
        self._active += 1

    async def __aexit__(self, *_: object) -> None:
        self._active -= 1
        self._slot_freed.set()
        # A used one is tied to its event loop, which a judge may outlive.
        self._slot_freed = asyncio.Event()

    def succeeded(self) -> None:
        self.successes += 1
        self.last_success = monotonic()
        self._refusals_in_a_row = 0
        self.limit = min(self.most, self.limit + 0.5)

    def slow_down(self, sent_at: float, wait: float) -> None:
        # Requests that were already under way at the last cut say nothing new.
        if sent_at > self._last_cut:
            self.limit, self._last_cut = max(1.0, self.limit / 2), monotonic()
        # One refusal delays one request. Two in a row mean that the limit is reached for all.
        self._refusals_in_a_row += 1
        if self._refusals_in_a_row > 1:
            self._paused_until = max(self._paused_until, monotonic() + wait)
