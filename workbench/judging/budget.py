"""The money of one command. Every paid call is reserved here first, and settled afterwards."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from workbench.model.errors import Incomplete, WorkbenchError
from workbench.model.money import dollars

Confirm = Callable[[str], bool]  # is given a question, and tells whether the user said yes


class OverBudget(Incomplete):
    """The next call might cost more than was allowed."""


class Quote(NamedTuple):
    """What a call will cost, in dollars."""

    most: float
    likely: float


@dataclass
class Charge:
    """What one call costs. Until its reply tells better, that is the most that it can."""

    dollars: float


class Budget:
    """A cap is never passed. Without one, the limit is where the user is asked, and may move."""

    def __init__(
        self, cap: float | None = None, ask_above: float = inf, confirm: Confirm | None = None
    ) -> None:
        self.is_capped = cap is not None
        self.limit = ask_above if cap is None else cap
        self.spent = 0.0
        self._confirm = confirm
        self._open: dict[int, float] = {}  # what is reserved for each call in flight
        self._waiting: list[asyncio.Future[None]] = []
        self._stop: WorkbenchError | None = None

    @property
    def left(self) -> float:
        return self.limit - self.spent - self.reserved

    @property
    def reserved(self) -> float:
        return sum(self._open.values())

    def allow(self, estimate: float, remark: str = "") -> None:
        """Ask before work that is estimated to pass the limit. A cap is the user's answer."""
        if not self.is_capped and estimate > self.left:
            self._ask(f"This will cost about {dollars(estimate)}{remark}.", estimate)

    def _ask(self, fact: str, further: float) -> None:
        """Raise the limit, with room for a poor estimate, or else stop."""
        wanted = 2 * (self.spent + further)
        question = f"{fact} Go on, and spend up to {dollars(wanted)}?"
        if self._confirm and self._confirm(question):
            self.limit = wanted
            return
        self._stop = OverBudget(
            f"{fact} Over {dollars(self.limit)}, the workbench goes on only if you agree: "
            "say how much it may spend with --max-cost."
        )
        raise self._stop

    def close(self, why: WorkbenchError) -> None:
        """The work is stopping, so no further call may start."""
        self._stop = self._stop or why

    def refusal(self, most: float) -> OverBudget:
        return OverBudget(
            f"Stopped at {dollars(self.spent)}: the next call could cost {dollars(most)}, "
            f"and so pass --max-cost {self.limit:g}."
        )

    @asynccontextmanager
    async def reserving(self, quote: Callable[[], Quote]) -> AsyncIterator[Charge]:
        """Set aside the most that a call can cost. Calls in flight may have to end first."""
        most, likely = quote()
        while most and most > self.left and self._open:
            await self.next_settlement()
            most, likely = quote()  # that reply may have shown that calls cost more
        if self._stop:
            raise self._stop
        if self.is_capped and most and most > self.left:
            raise self.refusal(most)
        # Nothing is in flight now, so no call runs out of time while the user thinks.
        if not self.is_capped and likely and likely > self.left:
            self._ask(f"This has cost {dollars(self.spent)} so far, and is not done.", likely)
        charge = Charge(most if self.is_capped else likely)
        self._open[id(charge)] = most
        try:
            yield charge
        finally:
            del self._open[id(charge)]
            self.spent += charge.dollars
            self._wake()

    @property
    def is_busy(self) -> bool:
        return bool(self._open)

    async def next_settlement(self) -> None:
        self._waiting.append(waiter := asyncio.get_running_loop().create_future())
        await waiter

    def _wake(self) -> None:
        for waiter in self._waiting:
            if not waiter.done():
                waiter.set_result(None)
        self._waiting.clear()
