"""Getting one request through: deadlines, retries, and knowing when to stop the whole run."""

import asyncio
from asyncio import sleep
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from time import monotonic
from typing import Generic, TypeVar

import aiohttp
import httpx2

from workbench.judging.budget import OverBudget
from workbench.judging.completions import Problem, Unreachable
from workbench.judging.network import CHECK_THE_PROXY, PROXY_WANTS_A_LOGIN, NoProxy
from workbench.judging.pacing import FailsEverything, Pace, backoff, told_to_wait
from workbench.judging.user_code import REPLY_BYTES, CallFailed, timed_out, too_large
from workbench.model.config import Service
from workbench.model.errors import Incomplete, WorkbenchError
from workbench.model.judgment import Error

T = TypeVar("T")

TRIES = 5  # for a request that keeps failing while others get through
TRIES_AFTER_TIMEOUT = 2  # fewer, since a stalled request may still be paid for
GIVE_UPS_IN_A_ROW = 5
FIRST_CONTACT_SECONDS = 4  # a server that has never answered is more likely a typo than an outage
LONGEST_WAIT = 300  # for a server that says to wait, unless ten times the patience is longer
NOTICEABLE_SECONDS = 2
BROKEN = (httpx2.HTTPError, aiohttp.ClientError, aiohttp.http.HttpProcessingError)


async def read_body(response: httpx2.Response) -> bytes:
    body = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > REPLY_BYTES:
                raise too_large()
    except BROKEN as error:
        raise Problem(0, f"The connection broke: {type(error).__name__}") from None
    finally:
        await response.aclose()
    return bytes(body)


@dataclass
class Exchange(Generic[T]):
    """One request, as often as it is tried."""

    attempt: Callable[[], Awaitable[T]]
    # It may change the request so that the server takes it, and says whether it did.
    adapt: Callable[[Problem], bool] = lambda _: False
    paying: Callable[[], AbstractAsyncContextManager[None]] = nullcontext


@dataclass
class Tries:
    """How one request has fared."""

    successes: int  # of all requests, when this one last failed
    started: float = field(default_factory=monotonic)
    sent_at: float = 0.0
    failures: int = 0
    own_failures: int = 0  # those while the server answered others
    timeouts: int = 0


class Persistence:
    """The retry policy of one server, shared by all requests to it.

    Whether a failure is the case's or the server's, a harmless request tells: the `canary`.
    """

    def __init__(
        self,
        service: Service,
        url: str,
        canary: Callable[[], Exchange[object]],
        key_remedy: str,
        path_remedy: str,
    ) -> None:
        self.service, self.url, self.canary = service, url, canary
        self.key_remedy, self.path_remedy = key_remedy, path_remedy
        self.pace = Pace(service.calls_at_once)
        self._give_ups = 0
        self._trouble = ""  # why nothing gets through, if it is known
        self._canary_status: asyncio.Future[int | None] | None = None

    @property
    def waits_for(self) -> str:
        return self._trouble if self.pace.silence > NOTICEABLE_SECONDS else ""

    async def call(self, exchange: Exchange[T]) -> T:
        tries = Tries(self.pace.successes)
        while True:
            try:
                result = await self._try(exchange, tries)
            except TimeoutError:
                tries.timeouts += 1
                if tries.timeouts >= TRIES_AFTER_TIMEOUT:
                    raise await self._give_up(timed_out(self.service.timeout), 0) from None
            except OverBudget:
                if tries.timeouts:  # as an error, it does not come first again in the next command
                    raise timed_out(self.service.timeout) from None
                raise
            except Problem as problem:
                if not exchange.adapt(problem):
                    await self._bear(problem, tries)
            else:
                self.pace.succeeded()
                self._give_ups, self._trouble = 0, ""
                return result

    async def _try(self, exchange: Exchange[T], tries: Tries) -> T:
        async with self.pace, exchange.paying(), asyncio.timeout(self.service.timeout):
            tries.sent_at = monotonic()
            return await exchange.attempt()

    async def _bear(self, problem: Problem, tries: Tries) -> None:
        """Wait until it is time for the next attempt. Raises if there is to be none."""
        failure = CallFailed(Error.PROVIDER, problem.message)
        if problem.may_be_about_the_case:
            is_proven = self.pace.successes or await self._works_despite(problem.status)
            if is_proven:
                raise await self._give_up(failure, problem.status)
        self.stop_if_hopeless(problem)
        if isinstance(problem.cause, Error):
            raise CallFailed(problem.cause, problem.message)
        if problem.cause == "rejected":
            raise await self._give_up(failure, problem.status)
        tries.failures += 1
        tries.own_failures += self.pace.successes > tries.successes
        tries.successes = self.pace.successes
        if problem.cause == "outage" and not isinstance(problem, Unreachable):
            await self._tell_case_from_outage(problem, tries, failure)
        await sleep(self._pause(problem, tries))

    async def _tell_case_from_outage(
        self, problem: Problem, tries: Tries, failure: CallFailed
    ) -> None:
        """Raise the case's error, or stop the run, if the time for either has come."""
        if tries.own_failures >= TRIES:
            raise failure
        is_out_of_patience = self._silence(tries) >= self.service.patience and tries.failures > 1
        if not (is_out_of_patience or tries.failures == TRIES):
            return
        if await self._works_despite(problem.status):
            tries.own_failures = TRIES  # an outage may just have ended, so it gets one more try
        elif is_out_of_patience and tries.own_failures:
            raise failure
        elif is_out_of_patience:
            raise FailsEverything(f"{self.url} fails every request ({failure}). Check the server.")

    def _silence(self, tries: Tries) -> float:
        return min(monotonic() - tries.started, self.pace.silence)

    def _pause(self, problem: Problem, tries: Tries) -> float:
        """How long to wait before the next attempt. Raises if that would pass a limit."""
        patience, silence = self.service.patience, self._silence(tries)
        if isinstance(problem, Unreachable):
            return self._pause_to_connect(problem, tries)
        told = told_to_wait(problem.headers)
        # A server that keeps saying "at once" is not hammered.
        wait = backoff(tries.failures) if told is None else max(told, backoff(tries.failures - 4))
        if told is None and problem.cause == "outage":
            wait = min(wait, max(0.0, patience - silence))
        elif silence + wait > max(LONGEST_WAIT, 10 * patience):
            raise Incomplete(f"{self.url} keeps us waiting ({problem.message}). Try again later.")
        what = "rate limit" if problem.cause == "rate" else "outage"
        asked = f"; it asks for {told:.0f} s" if told else ""
        status = f"HTTP {problem.status}" if problem.status else "no response"
        self._trouble = f"the server's {what} to end ({status}{asked})"
        if problem.cause == "rate":
            self.pace.slow_down(tries.sent_at, wait)
        return wait

    def _pause_to_connect(self, problem: Unreachable, tries: Tries) -> float:
        has_answered = bool(self.pace.successes)
        patience = self.service.patience
        left = patience if has_answered else min(patience, FIRST_CONTACT_SECONDS)
        left -= self._silence(tries)
        if isinstance(problem, NoProxy) and (left <= 0 or not has_answered):
            raise Incomplete(f"Cannot reach {self.url}. {problem.message}. {CHECK_THE_PROXY}")
        if left <= 0:
            raise Incomplete(
                f"Cannot reach {self.url}. Check the URL, and that the server is running."
            )
        self._trouble = "a connection to the server"
        return min(left, backoff(tries.failures if has_answered else 2))

    def stop_if_hopeless(self, problem: Problem) -> None:
        said = f"({problem.message})"
        if problem.status == 407:
            raise WorkbenchError(PROXY_WANTS_A_LOGIN)
        if problem.cause == "key":
            raise WorkbenchError(f"{self.url} refused the key {said}. {self.key_remedy}")
        if 300 <= problem.status < 400:
            raise WorkbenchError(
                f"{self.url} redirects {said}. No key is sent on: name the URL that it leads to."
            )
        if problem.cause == "model":
            raise WorkbenchError(
                f"{self.url} does not know what was asked for {said}. {self.path_remedy}"
            )
        if problem.cause == "money":
            raise Incomplete(f"The account at {self.url} is out of credit {said}. Top it up.")

    async def _give_up(self, failure: CallFailed, status: int) -> Exception:
        """The case's own error, unless it turns out that any request would fail alike."""
        self._give_ups += 1
        if self._give_ups < GIVE_UPS_IN_A_ROW:
            return failure
        if await self._works_despite(status):
            self._give_ups = 0
            return failure
        return FailsEverything(
            f"{self.url} fails every request ({failure}). Check the server and the account."
        )

    async def _works_despite(self, status: int) -> bool:
        """Whether a harmless request escapes this status. Those who ask at once share it."""
        if not self._canary_status or self._canary_status.done():
            self._canary_status = asyncio.ensure_future(self._status_of_canary())
        found = await self._canary_status
        if found is None:
            return True
        return found != status and not (_is_an_outage(found) and _is_an_outage(status))

    async def _status_of_canary(self) -> int | None:
        """None if it got through, and 0 if no response came."""
        canary = self.canary()
        while True:
            try:
                await self._try(canary, Tries(0))
            except (TimeoutError, CallFailed):
                return 0
            except Problem as problem:
                if not canary.adapt(problem):
                    return problem.status
            else:
                return None


def _is_an_outage(status: int) -> bool:
    return Problem(status, "").cause == "outage"
