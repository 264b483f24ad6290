"""Requests and results as Batch API files, and the calls that move them."""

from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager
from io import StringIO
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Final

from pydantic_core import from_json, to_json

from workbench.judging.completions import Problem, read_completion
from workbench.judging.judges import Judge, ModelJudge, with_tool_arguments
from workbench.judging.prompt import Request
from workbench.model.errors import Incomplete, WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.judgment import Error, Reply
from workbench.model.paths import dig
from workbench.model.rubric import Rubric

if TYPE_CHECKING:
    from openai import AsyncOpenAI

MOST_REQUESTS = 50_000
MOST_BYTES = 200_000_000
ENDED = ("completed", "expired", "cancelled", "failed")
PATH: Final = "/v1/chat/completions"

Results = dict[str, tuple[int, str]]  # for each request key: status and body


class StandIn(Judge):
    """Takes a judge's place and its request keys, but calls nobody."""

    paid = False

    def __init__(self, judge: Judge) -> None:
        self.judge, self.own = judge, judge.own
        self.config, self.name, self.key, self.model = (
            judge.config,
            judge.name,
            judge.key,
            judge.model,
        )

    def beside_prompt(self, request: Request) -> str | None:
        return self.judge.beside_prompt(request)

    def answers_plainly(self, rubric: Rubric) -> bool:
        return self.judge.answers_plainly(rubric)


class Collector(StandIn):
    """Notes the requests that have no stored reply, and writes them to files of a batch's size."""

    def __init__(self, judge: Judge, first_file: Path | None = None) -> None:
        super().__init__(judge)
        self.first_file = first_file
        self.files: list[Path] = []
        self.keys: set[str] = set()
        self.characters = 0
        self._file: IO[bytes] | None = None
        self._lines = 0

    async def ask(self, request: Request) -> None:
        if (key := self.request_key(request)) not in self.keys:
            self.keys.add(key)
            self.characters += len(request.instructions) + len(request.data)
            if self.first_file and isinstance(self.judge, ModelJudge):
                line = {
                    "custom_id": key,
                    "method": "POST",
                    "url": PATH,
                    "body": self.judge.body(request),
                }
                self._write(self.first_file, to_json(line) + b"\n")

    def _write(self, first: Path, line: bytes) -> None:
        if (
            not self._file
            or self._lines >= MOST_REQUESTS
            or self._file.tell() + len(line) > MOST_BYTES
        ):
            if self._file:
                self._file.close()
            self.files.append(
                first.with_stem(f"{first.stem}-{len(self.files) + 1}") if self.files else first
            )
            self._file, self._lines = self.files[-1].open("wb"), 0
        self._file.write(line)
        self._lines += 1

    async def close(self) -> None:
        if self._file:
            self._file.close()


class Collected(StandIn):
    """Answers from a batch's results. What failed for a passing cause stays open, to be asked again.

    `given_up` is what the endpoint had given up when the batch was sent. None stands for offline files, whose
    requests no rejection can change.
    """

    def __init__(
        self, judge: ModelJudge, results: Results, last_round: bool, given_up: list[str] | None
    ) -> None:
        super().__init__(judge)
        self.endpoint, self.as_sent = judge.endpoint, ModelJudge(judge.config)
        self.results, self.last_round, self.adapts = results, last_round, given_up is not None
        for name in given_up or ():
            self.endpoint.give_up(name)
            self.as_sent.endpoint.give_up(name)
        self.used = 0
        self.stop: WorkbenchError | None = (
            None  # kept for the end, since the other results are paid for
        )

    async def ask(self, request: Request) -> Reply | None:
        if (result := self.results.get(self.request_key(request))) is None:
            return None
        self.used += 1
        try:
            if result[0] != 200:
                raise Problem(*result)
            reply = with_tool_arguments(
                *read_completion(result[1], request.instructions + request.data)
            )
        except Problem as problem:
            return self._failure(problem, request)
        reply.sent, reply.batched = self.as_sent.endpoint.sent, True
        return reply

    def _failure(self, problem: Problem, request: Request) -> Reply | None:
        try:
            self.endpoint.persistence.stop_if_hopeless(problem)
        except WorkbenchError as stop:
            self.stop = stop
            return None
        if isinstance(problem.cause, Error):
            return Reply(problem.message, problem.cause)
        adapted = self.adapts and self.endpoint.adapt(problem, self.as_sent.body(request))
        is_final = self.last_round or (problem.cause == "rejected" and not adapted)
        return Reply(problem.message, Error.PROVIDER) if is_final else None


def read_results(lines: Iterable[str], source: str) -> Iterator[tuple[str, tuple[int, str]]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            result = from_json(line)
            key = str(result["custom_id"])
            response = (result.get("response") if "error" in result else result["response"]) or {}
            status, body = response.get("status_code"), response.get("body")
        except (ValueError, TypeError, LookupError, AttributeError):
            if number > 1 and not line.endswith(("\n", "}")):
                return  # the engine was stopped while writing: this one request stays open
            raise WorkbenchError(
                f"{source}, line {number}: this is no batch result. Each line needs custom_id and response."
            ) from None
        if result.get("error") or body is None:
            yield (
                key,
                (
                    status if isinstance(status, int) and status != 200 else 0,
                    as_text(result.get("error")),
                ),
            )
        else:
            yield key, (status if isinstance(status, int) else 200, as_text(body))


class BatchLost(Incomplete):
    """The server no longer has a batch or its results."""


class BatchService:
    def __init__(self, judge: ModelJudge) -> None:
        self.endpoint = judge.endpoint

    @asynccontextmanager
    async def _client(
        self, retries: int = 5, about: str | None = None
    ) -> AsyncIterator["AsyncOpenAI"]:
        import openai

        try:
            yield self.endpoint.client.with_options(max_retries=retries, timeout=600)
        except openai.APIStatusError as error:
            problem = Problem(error.status_code, error.response.text)
            if problem.status == 404 and about:
                raise BatchLost(
                    f"{self.endpoint.url} no longer has batch {about}; it will be sent again."
                ) from None
            if problem.cause == "model":
                raise WorkbenchError(
                    f"{self.endpoint.url} has no Batch API. Run without --batch."
                ) from None
            self.endpoint.persistence.stop_if_hopeless(problem)
            raise Incomplete(f"The Batch API failed ({problem.message}).") from None
        except openai.APIError:
            raise Incomplete(f"Cannot reach the Batch API at {self.endpoint.url}.") from None
        except (ValueError, AttributeError, TypeError):  # the SDK hands on whatever a 200 holds
            raise Incomplete(f"{self.endpoint.url} does not answer as a Batch API does.") from None

    async def upload(self, path: Path) -> str:
        async with self._client() as client:
            return _name(
                await client.files.create(file=(path.name, path.read_bytes()), purpose="batch")
            )

    async def create(self, file_id: str) -> str:
        # A later command may collect the batch, and has to know what was really sent.
        noted: Any = (
            {"metadata": {"given_up": " ".join(self.endpoint.given_up)}}
            if self.endpoint.given_up
            else {}
        )
        # No retry: a second try after a lost response would be a second batch to pay for.
        async with self._client(retries=0) as client:
            batches = client.batches
            return _name(
                await batches.create(
                    input_file_id=file_id, endpoint=PATH, completion_window="24h", **noted
                )
            )

    async def find(self, file_id: str) -> str | None:
        """The batch made from this file, if one was made before we could note its id."""
        async with self._client() as client:
            recent = await client.batches.list(limit=100)
            return next((batch.id for batch in recent.data if batch.input_file_id == file_id), None)

    async def state(self, batch_id: str) -> Any:
        async with self._client(about=batch_id) as client:
            _name(batch := await client.batches.retrieve(batch_id))
            return batch

    async def results(self, batch: Any) -> Results:
        results: Results = {}
        async with self._client(about=batch.id) as client:
            for file_id in filter(None, (batch.error_file_id, batch.output_file_id)):
                content = await client.files.content(file_id)
                results.update(read_results(StringIO(content.text), f"Batch {batch.id}"))
        return results


def _name(made: Any) -> str:
    if not isinstance(made.id, str):
        raise ValueError("an object without an id")
    return made.id


def given_up_in(batch: Any) -> list[str]:
    return str((batch.metadata or {}).get("given_up", "")).split()


def failure_message(batch: Any) -> str:
    return Problem(0, as_text(dig(batch.model_dump(warnings=False), "errors.data.0"))).message
