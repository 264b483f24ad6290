"""Getting one request through: deadlines, retries, and knowing when to stop the whole run."""

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import TypeVar

import httpx2

from workbench.judging.completions import Problem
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
LONGEST_WAIT = 600
UNKNOWN_MODEL = "Check the model's name, and the URL: a base URL usually ends in /v1."


async def read_body(response: httpx2.Response) -> bytes:
    body = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > REPLY_BYTES:
                raise too_large()
    except httpx2.HTTPError as error:
        raise Problem(0, f"The connection broke: {error!r}") from None
    finally:
        await response.aclose()
    return bytes(body)


class Unreachable(Problem):
    """No connection could be made."""


class Persistence:
    """The retry policy of one server, shared by all requests to it."""

    def __init__(
        self, service: Service, url: str, key_remedy: str, not_found: str = UNKNOWN_MODEL
    ) -> None:
        self.service, self.url, self.key_remedy, self.not_found = (
            service,
            url,
            key_remedy,
            not_found,
        )
        self.pace = Pace(service.concurrency)
        self._give_ups = 0

    async def call(
        self, attempt: Callable[[], Awaitable[T]], adapt: Callable[[Problem], bool]
    ) -> T:
        """`adapt` may change the request so that the server takes it, and says whether it did."""
        failures = timeouts = own_failures = 0
        started, successes = monotonic(), self.pace.successes
        while True:
            try:
                async with self.pace, asyncio.timeout(self.service.timeout):
                    sent_at = monotonic()
                    result = await attempt()
            except TimeoutError:
                if (timeouts := timeouts + 1) >= TRIES_AFTER_TIMEOUT:
                    raise self._give_up(timed_out(self.service.timeout)) from None
            except Problem as problem:
                if (
                    problem.status in (403, 404)
                    and problem.cause in ("key", "model")
                    and self.pace.successes
                ):
                    # Key and model have worked, so it is this case that a firewall or the app turns away.
                    raise self._give_up(CallFailed(Error.PROVIDER, problem.message)) from None
                self.stop_if_hopeless(problem)
                if problem.cause in ("rejected", "outage") and adapt(problem):
                    continue
                failures += 1
                # While nothing gets through, it is the server's fault and not this request's.
                own_failures += self.pace.successes > successes
                successes = self.pace.successes
                silence = monotonic() - max(started, self.pace.last_success)
                await asyncio.sleep(self._pause(problem, sent_at, failures, own_failures, silence))
            else:
                self.pace.succeeded()
                self._give_ups = 0
                return result

    def _pause(
        self, problem: Problem, sent_at: float, failures: int, own_failures: int, silence: float
    ) -> float:
        """How long to wait before the next attempt. Raises if there is to be none."""
        cause, patience = problem.cause, self.service.patience
        told = told_to_wait(problem.headers)
        # A server that keeps saying "at once" is not hammered.
        wait = backoff(failures) if told is None else max(told, backoff(failures - 4))
        if wait > LONGEST_WAIT or (cause == "rate" and silence > 10 * patience + wait):
            raise Incomplete(f"{self.url} keeps us waiting ({problem.message}). Try again later.")
        if cause == "rate":
            self.pace.slow_down(sent_at, wait)
        elif isinstance(cause, Error):
            raise CallFailed(cause, problem.message)
        elif isinstance(problem, Unreachable):
            if silence > (
                patience if self.pace.successes else min(patience, FIRST_CONTACT_SECONDS)
            ):
                raise Incomplete(
                    f"Cannot reach {self.url}. Check the URL, and that the server is running."
                )
            return wait if self.pace.successes else min(wait, 0.5)
        elif cause == "rejected" or own_failures >= TRIES or (silence > patience and failures > 1):
            raise self._give_up(
                CallFailed(Error.PROVIDER, problem.message), silent=cause == "outage"
            )
        return wait

    def stop_if_hopeless(self, problem: Problem) -> None:
        said = f"({problem.message})"
        if problem.cause == "key":
            raise WorkbenchError(f"{self.url} refused the key {said}. {self.key_remedy}")
        if 300 <= problem.status < 400:
            raise WorkbenchError(
                f"{self.url} redirects {said}. No key is sent on: name the URL that it leads to."
            )
        if problem.cause == "model":
            raise WorkbenchError(
                f"{self.url} does not know what was asked for {said}. {self.not_found}"
            )
        if problem.cause == "money":
            raise Incomplete(f"The account at {self.url} is out of credit {said}. Top it up.")

    def _give_up(self, failure: CallFailed, silent: bool = True) -> Exception:
        """A case's own error, unless so many fail in a row that the rest would too."""
        self._give_ups += silent or not self.pace.successes
        if self._give_ups >= GIVE_UPS_IN_A_ROW:
            return FailsEverything(
                f"{self.url} failed {self._give_ups} cases in a row ({failure}). Check the server."
            )
        return failure
