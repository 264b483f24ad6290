"""Judging many cases at once. No reply is lost, and none is paid for twice."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from time import monotonic
from typing import Any, TypeVar

from workbench.judging.answers import Answer
from workbench.judging.apps import App
from workbench.judging.budget import Budget, Quote
from workbench.judging.checks import check_before_redacting
from workbench.judging.judges import Judge
from workbench.judging.metering import Meter
from workbench.judging.plan import Plan
from workbench.judging.prices import CHARACTERS_A_TOKEN, GUESSED_REPLY_TOKENS, assumed_price, cost
from workbench.judging.prompt import Request
from workbench.judging.replies import Reader, Reading
from workbench.judging.secrets import redact, redact_all, remember_secrets
from workbench.judging.sharing import without_crashes, without_secrets
from workbench.model.case import Case
from workbench.model.config import is_fake
from workbench.model.digest import digest
from workbench.model.errors import Incomplete, WorkbenchError
from workbench.model.judgment import APP_ERROR, Error, Judgment, Reply
from workbench.model.rubric import Rubric
from workbench.model.template import fields_in
from workbench.model.waiting import OTHER_WRITER, Locked, waiting_for
from workbench.store import cases, replies
from workbench.store.replies import Call
from workbench.workflows.project import Project
from workbench.workflows.reading import Progress
from workbench.workflows.runs.loops import run_async
from workbench.workflows.runs.outbox import FREE_BATCH, Outbox

T = TypeVar("T")

PROGRESS_SECONDS = 0.1
SLOW_SECONDS = 10  # after so long without a reply, the progress line says whose it waits for
WASTED = "wasted"  # in place of the key of a call that gave no result
ERROR_CHARACTERS = 200


class Engine:
    def __init__(
        self,
        project: Project,
        judge: Judge,
        run_id: int = 0,
        purpose: str = "run",
        app: App | None = None,
        budget: Budget | None = None,
    ) -> None:
        """Without a budget, it pays for nothing."""
        self.db, self.judge, self.app = project.db, judge, app
        self._project, self.run_id, self.purpose = project, run_id, purpose
        self.budget = budget or Budget(cap=0)
        self.calls = 0
        self._has_a_verdict = False
        self._an_error: Judgment | None = None
        self.outbox = Outbox(self.db, run_id, purpose)
        self._services = [service for service in (judge, app) if service]
        for service in self._services:
            assert budget or not service.paid
            if service.endpoint and service.paid:
                usual_reply = replies.tokens_to_allow(self.db, service.key)
                service.endpoint.meter = Meter(service.config, self.budget, usual_reply)
        remember_secrets(project.folder)  # the user's code may have loaded some by now
        self._is_fake = is_fake(judge.name)
        # A run shows every prompt and reply. Elsewhere only what was paid for is worth keeping.
        self._keeps_replies = purpose == "run" or not self._is_fake
        self._plans: dict[int, Plan] = {}
        self._in_flight: dict[str, asyncio.Event] = {}
        self._last_asked, self._last_heard = "judge", monotonic()

    def alone(self, rubric_version: str = "") -> AbstractContextManager[None]:
        """Refuse work that another command is paying for just now."""
        if not self.judge.paid:
            return nullcontext()
        work = digest(self.purpose, str(self.run_id), self.judge.key, rubric_version)
        return self._project.paying_for(work)

    def each(
        self,
        items: Iterable[T],
        handle: Callable[[T], Awaitable[None]],
        progress: Progress | None = None,
        total: int | None = None,
    ) -> None:
        """Handle all items, as many at once as the judge and the app allow."""
        try:
            run_async(self._each(iter(items), handle, progress, total))
        except Locked:
            raise
        except WorkbenchError:
            self.outbox.flush()
            raise
        except BaseException:  # whoever has just stopped the work is not kept waiting
            self.outbox.is_flushed_at_once()
            raise
        finally:
            waiting_for("")
        self.outbox.flush()

    async def _each(
        self,
        items: Any,
        handle: Callable[[T], Awaitable[None]],
        progress: Progress | None,
        total: int | None,
    ) -> None:
        services = self._services
        self._slots = {
            id(service): asyncio.Semaphore(service.config.calls_at_once) for service in services
        }
        done, stop = 0, None

        async def work() -> None:
            nonlocal done, stop
            for item in items:
                try:
                    await handle(item)
                except WorkbenchError as error:
                    # Calls in flight are paid for, so they may finish; no new one starts.
                    stop = stop or error
                    self.budget.close(stop)
                if stop:
                    return
                done += 1
                if not done % FREE_BATCH:
                    await self._commit()

        paid = [service for service in services if service.paid]
        count = max((service.config.calls_at_once for service in paid), default=1)
        workers = [asyncio.create_task(work()) for _ in range(count)]
        try:
            waiting = set(workers)
            while waiting and not (stop and not self.budget.reserved):
                ended, waiting = await asyncio.wait(
                    waiting, timeout=PROGRESS_SECONDS, return_when="FIRST_EXCEPTION"
                )
                for worker in ended:
                    worker.result()
                waiting_for(self._waits_for)
                if progress:
                    progress(done, total)
            if stop:
                raise stop
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
            self._take_wasted_replies()
            for service in services:
                await service.close()

    @property
    def _waits_for(self) -> str:
        if self.outbox.is_locked_out:
            return OTHER_WRITER
        for service in self._services:
            if service.waits_for:
                return service.waits_for
        is_slow = self.budget.is_busy and monotonic() - self._last_heard > SLOW_SECONDS
        return f"the {self._last_asked} to reply" if is_slow else ""

    @cached_property
    def columns(self) -> frozenset[str]:
        """Those that a prompt of the user's own can name."""
        return cases.column_names(self.db, self.run_id)

    def _plan(self, rubric: Rubric) -> Plan:
        if id(rubric) not in self._plans:
            columns = self.columns if rubric.prompt else frozenset()
            self._plans[id(rubric)] = Plan(rubric, self.judge.answers_plainly(rubric), columns)
        return self._plans[id(rubric)]

    def _needs_a_context(self, rubric: Rubric) -> bool:
        is_shown = "context" in fields_in(rubric.template).values()
        return "context" in rubric.needs or (is_shown and "context" not in self.columns)

    async def judgment(self, case: Case, rubric: Rubric, attempt: str = "") -> Judgment | None:
        """None if a reply is still to come."""
        plan = self._plan(rubric)
        if not self._is_fake:
            case = without_secrets(case)
        readings, references, complete = [], [], True
        for request, reader in plan.requests(case, attempt):
            if not self._is_fake:
                request.instructions = redact(request.instructions)  # as in a worked example
            if answer := await self._answer(request, reader):
                readings.append(answer[0])
                references.append(answer[1])
            else:
                complete = False
        if not complete:
            return None
        judgment = plan.conclude(case, readings)
        judgment.replies = references
        if judgment.error:
            self._an_error = judgment
        else:
            self._has_a_verdict = True
        return judgment

    def require_a_verdict(self) -> None:
        """Figures from nothing but errors would look like a finding."""
        if self._an_error and not self._has_a_verdict:
            said = " ".join(self._an_error.reason.split())[:ERROR_CHARACTERS]
            raise Incomplete(
                f"Nothing was measured: every case ended in an error, such as "
                f"{self._an_error.error} ({said}). Mend the cause, and run it again."
            )

    async def reading(self, request: Request, reader: Reader) -> Reading | None:
        """The reply to a request that is about no case. None if it is still to come."""
        answer = await self._answer(request, reader)
        return answer[0] if answer else None

    async def _answer(self, request: Request, reader: Reader) -> tuple[Reading, str] | None:
        """A request's reading and the reference to its reply: stored, or else asked for now."""
        key = self.judge.request_key(request) if self._keeps_replies else ""
        while key in self._in_flight:  # an equal case is being asked just now
            await self._in_flight[key].wait()
        if key in self.outbox.readings:
            return self.outbox.readings[key]
        # A reply that could not be read then may be readable now, as after mending a pattern.
        if key and (stored := replies.reusable(self.db, key)):
            reading = reader.read(stored[0], request.data)
            if not reading.error or self._was_tried_enough(key):
                self.outbox.note_origin(stored[0])
                return reading, replies.reference(key, stored[1])
        if not self.judge.paid:
            reply = await self.judge.ask(request)
        else:
            self._in_flight[key] = asyncio.Event()
            try:
                size = len(request.instructions) + len(request.data)
                reply = await self._paid(self.judge, size, lambda: self.judge.ask(request))
            finally:
                self._in_flight.pop(key).set()
        if reply is None:
            return None
        self.calls += 1
        self.outbox.note_origin(reply)
        answer = reader.read(reply, request.data), replies.reference(key, self.run_id)
        if key:
            reply.error = answer[0].error
            instructions = request.instructions
            self.outbox.calls.append(Call(reply, key, instructions, request.data, request.case))
            if not reply.error:
                self.outbox.readings[key] = answer
        if self.judge.paid:
            await self._commit()
        return answer

    def _was_tried_enough(self, key: str) -> bool:
        """Under a cap, asking again for the same errors could keep a command from ever ending.

        A run needs no such rule, since it asks for its errors last.
        """
        is_in_order = self.budget.is_capped and self.purpose != "run"
        return is_in_order and replies.count(self.db, key) > 1

    async def with_output(
        self, app: App, case: Case, rubric: Rubric
    ) -> tuple[Case, Judgment | None]:
        """The case with the app's output, or else with the app's error as its judgment."""
        answers: list[Answer | None] = []

        async def call() -> Reply:
            answer, reply = await app.answer(case)
            answers.append(answer)
            return reply

        reply = await self._paid(app, app.characters_for(case), call)
        assert reply
        (answer,) = answers
        has_no_context = answer and answer.context is None and case.context is None
        if has_no_context and not reply.error and self._needs_a_context(rubric):
            reply.error = Error.EMPTY
            reply.text = f'{rubric.name} needs a context. Return {{"output": …, "context": […]}}.'
        reply.text = redact(reply.text)
        if app.paid:
            self.outbox.calls.append(Call(reply))
        if reply.error or not answer:
            return case, Judgment(reason=reply.text, error=f"{APP_ERROR}{reply.error}")
        answered = case.changed(output=answer.output)
        if answer.context is not None:
            answered = answered.changed(context=answer.context)
            answered.details["replaced_context"] = case.context or ""
        if app.paid:
            answered = _checked_and_redacted(answered, rubric)
        self.outbox.outputs.append(answered)
        if app.paid:
            await self._commit()
        return answered, None

    async def _paid(
        self, service: Judge | App, characters: int, call: Callable[[], Awaitable[Reply | None]]
    ) -> Reply | None:
        async with self._slots[id(service)]:
            self._last_asked = "judge" if service is self.judge else "app"
            if service.endpoint or not service.paid:  # a model reserves for each attempt itself
                reply = await call()
            else:
                # The user's own code tells no tokens, so it counts at an estimate.
                tokens = characters / CHARACTERS_A_TOKEN, GUESSED_REPLY_TOKENS
                likely = cost(assumed_price(service.config), *tokens)
                async with self.budget.reserving(lambda: Quote(likely, likely)):
                    reply = await call()
        self._last_heard = monotonic()
        return reply

    async def _commit(self) -> None:
        self._take_wasted_replies()
        await self.outbox.commit()

    def _take_wasted_replies(self) -> None:
        """They are stored, so that the run's cost is the whole of it."""
        for service in self._services:
            while service.endpoint and service.endpoint.wasted:
                key = WASTED if service is self.judge else ""
                self.outbox.calls.append(Call(service.endpoint.wasted.pop(), key))


def _checked_and_redacted(answered: Case, rubric: Rubric) -> Case:
    """Checks see what the app really said. What is stored and judged has no secret in it."""
    said = {"output": answered.original("output")}
    if "replaced_context" in answered.details:
        said["context"] = answered.context
    clean = redact_all(said)
    if clean == said:
        return answered
    redacted = answered.changed(**clean)
    redacted.details["redacted"] = without_crashes(check_before_redacting(rubric.checks, answered))
    return redacted
