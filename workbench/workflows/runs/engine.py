"""Judging many cases at once. No reply is lost, and none is paid for twice."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, TypeVar

from workbench.judging.answers import Answer
from workbench.judging.apps import App
from workbench.judging.judges import Judge
from workbench.judging.plan import Plan
from workbench.judging.prices import Budget, Price, guess
from workbench.judging.prompt import Request
from workbench.judging.replies import Reader, Reading
from workbench.model.case import Case
from workbench.model.config import Service
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import APP_ERROR, Error, Judgment, Reply
from workbench.model.rubric import Rubric
from workbench.model.template import fields_in
from workbench.store import cases, judgments, replies, runs
from workbench.store.database import transaction
from workbench.store.replies import Call
from workbench.workflows.project import Project
from workbench.workflows.reading import Progress
from workbench.workflows.runs.summary import price_of

T = TypeVar("T")

FREE_BATCH = 500  # what costs nothing to make again is committed in batches of this size
PROGRESS_SECONDS = 0.1


def run_async(work: Coroutine[Any, Any, T]) -> T:
    """Also from a notebook, whose own event loop is already running."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)


class Engine:
    def __init__(
        self,
        project: Project,
        judge: Judge,
        run_id: int = 0,
        purpose: str = "run",
        app: App | None = None,
        max_cost: float | None = None,
    ) -> None:
        self.db, self.judge, self.app, self.run_id, self.purpose = (
            project.db,
            judge,
            app,
            run_id,
            purpose,
        )
        self.calls = 0
        self.models: set[str | None] = set()
        self.sent: set[str | None] = set()
        self.budget = None if max_cost is None else Budget(max_cost)
        self._judge_price = _known_price(judge.config) if self.budget else None
        self._app_price = _known_price(app.config) if self.budget and app else None
        # A run shows every prompt and reply. Elsewhere only what was paid for is worth keeping.
        self._keeps_replies = purpose == "run" or judge.name.partition(":")[0] != "fake"
        self._plans: dict[int, Plan] = {}
        self._replies: list[Call] = []
        self._judgments: list[tuple[Any, ...]] = []
        self._outputs: list[Case] = []
        self._unflushed: dict[str, tuple[Reading, str]] = {}
        self._in_flight: dict[str, asyncio.Event] = {}
        self._models_noted = 0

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
        finally:
            self.flush()

    async def _each(
        self,
        items: Any,
        handle: Callable[[T], Awaitable[None]],
        progress: Progress | None,
        total: int | None,
    ) -> None:
        services = [service for service in (self.judge, self.app) if service]
        self._slots = {
            id(service): asyncio.Semaphore(service.config.concurrency) for service in services
        }
        self._settled = asyncio.Event()
        done, stop = 0, None

        async def work() -> None:
            nonlocal done, stop
            for item in items:
                try:
                    await handle(item)
                except WorkbenchError as error:
                    # Calls in flight are paid for, so they may finish; no new one starts.
                    stop = stop or error
                if stop:
                    return
                done += 1
                if not done % FREE_BATCH:
                    self.flush()
                    await asyncio.sleep(0)

        count = max([service.config.concurrency for service in services if service.paid], default=1)
        workers = [asyncio.create_task(work()) for _ in range(count)]
        try:
            waiting = set(workers)
            while waiting:
                ended, waiting = await asyncio.wait(
                    waiting, timeout=PROGRESS_SECONDS, return_when="FIRST_EXCEPTION"
                )
                for worker in ended:
                    worker.result()
                if progress:
                    progress(done, total)
                if stop and not self.budget:
                    break
            if stop:
                raise stop
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
            for service in services:
                await service.close()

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
        readings, references, complete = [], [], True
        for request, reader in plan.requests(case, attempt):
            if answer := await self._answer(request, reader):
                readings.append(answer[0])
                references.append(answer[1])
            else:
                complete = False
        if not complete:
            return None
        judgment = plan.conclude(case, readings)
        judgment.replies = references
        return judgment

    async def _answer(self, request: Request, reader: Reader) -> tuple[Reading, str] | None:
        """A request's reading and the reference to its reply: stored, or else asked for now."""
        key = self.judge.request_key(request) if self._keeps_replies else ""
        while key in self._in_flight:  # an equal case is being asked just now
            await self._in_flight[key].wait()
        if key in self._unflushed:
            return self._unflushed[key]
        # A reply that could not be read then may be readable now, as after mending a pattern.
        if key and (stored := replies.reusable(self.db, key)):
            reading = reader.read(stored[0], request.data)
            if not reading.error:
                self._note(stored[0])
                return reading, replies.reference(key, stored[1])
        if not self.judge.paid:
            reply = await self.judge.ask(request)
        else:
            self._in_flight[key] = asyncio.Event()
            try:
                size = len(request.instructions) + len(request.data)
                reply = await self._paid(
                    self.judge, self._judge_price, size, lambda: self.judge.ask(request)
                )
            finally:
                self._in_flight.pop(key).set()
        if reply is None:
            return None
        self.calls += 1
        self._note(reply)
        answer = reader.read(reply, request.data), replies.reference(key, self.run_id)
        if key:
            reply.error = answer[0].error
            instructions = request.instructions
            self._replies.append(Call(reply, key, instructions, request.data, request.case))
            if not reply.error:
                self._unflushed[key] = answer
        if self.judge.paid:
            await self._commit()
        return answer

    async def with_output(
        self, app: App, case: Case, rubric: Rubric
    ) -> tuple[Case, Judgment | None]:
        """The case with the app's output, or else with the app's error as its judgment."""
        answers: list[Answer | None] = []

        async def call() -> Reply:
            answer, reply = await app.answer(case)
            answers.append(answer)
            return reply

        reply = await self._paid(app, self._app_price, len(case.input or ""), call)
        assert reply
        (answer,) = answers
        has_no_context = answer and answer.context is None and case.context is None
        if has_no_context and not reply.error and self._needs_a_context(rubric):
            reply.error = Error.EMPTY
            reply.text = f'{rubric.name} needs a context. Return {{"output": …, "context": […]}}.'
        if app.paid:
            self._replies.append(Call(reply))
        if reply.error or not answer:
            return case, Judgment(reason=reply.text, error=f"{APP_ERROR}{reply.error}")
        answered = case.changed(output=answer.output)
        if answer.context is not None:
            answered = answered.changed(context=answer.context)
            answered.details["replaced_context"] = case.context or ""
        self._outputs.append(answered)
        if app.paid:
            await self._commit()
        return answered, None

    async def _paid(
        self,
        service: Judge | App,
        price: Price | None,
        size: int,
        call: Callable[[], Awaitable[Reply | None]],
    ) -> Reply | None:
        async with self._slots[id(service)]:
            if not (self.budget and price):
                return await call()
            guessed, reply = guess(price, size), None
            while not self.budget.fits(guessed):
                if not self.budget.reserved:
                    raise self.budget.reached()
                self._settled.clear()
                await self._settled.wait()
            self.budget.reserved += guessed
            try:
                reply = await call()
                return reply
            finally:
                self.budget.settle(guessed, price, reply)
                self._settled.set()

    def _note(self, reply: Reply) -> None:
        self.models.add(reply.model)
        self.sent.add(reply.sent)

    def save(self, case: Case, judgment: Judgment, is_example: bool) -> None:
        self._judgments.append(
            (case.row, self.run_id, case.rubric, *judgments.to_row(judgment, is_example))
        )

    async def _commit(self) -> None:
        """Replies that arrive in the same instant share a commit, and no worker moves on before it."""
        await asyncio.sleep(0)
        if self._replies or self._outputs:
            self.flush()

    def flush(self) -> None:
        if not (self._replies or self._judgments or self._outputs):
            return
        with transaction(self.db):
            replies.save(self.db, self.run_id or None, self.purpose, self._replies)
            for case in self._outputs:
                cases.save_output(self.db, case)
            judgments.save(self.db, self._judgments)
            if self.purpose == "run" and len(self.models) + len(self.sent) > self._models_noted:
                self._note_models()
        for buffer in (
            self._replies,
            self._judgments,
            self._outputs,
            self._unflushed,
        ):
            buffer.clear()

    def _note_models(self) -> None:
        run = runs.by_id(self.db, self.run_id)
        models, sent = (
            sorted(filter(None, {*old, *new}))
            for old, new in ((run.models, self.models), (run.sent, self.sent))
        )
        runs.update(self.db, self.run_id, models=models, sent=sent)
        self._models_noted = len(self.models) + len(self.sent)


def _known_price(service: Service) -> Price | None:
    price = price_of(service)
    if not price and service.use.startswith("openai:"):
        raise WorkbenchError(
            f"--max-cost needs the price of {service.use}, which is unknown. "
            "Give it in dollars for a million tokens: as price in workbench.toml, or for a judge as --price IN,OUT."
        )
    return price
