"""Requests and results as the files of the Batch API."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, Final

from pydantic_core import from_json, to_json

from workbench.judging.completions import Problem, read_completion
from workbench.judging.judges import ModelJudge, judges_reply
from workbench.judging.metering import is_too_high, was_cut_at
from workbench.judging.prompt import Request
from workbench.judging.stand_ins import Collector, StandIn
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.judgment import Error, Reply

MOST_REQUESTS = 50_000
MOST_BYTES = 200_000_000
PATH: Final = "/v1/chat/completions"

Results = dict[str, tuple[int, str]]  # for each request key: status and body


@dataclass
class Terms:
    """How a batch was sent. A later command may collect it, so they travel with the batch."""

    given_up: list[str] = field(default_factory=list)
    reply_tokens: int | None = None  # our limit on each reply, under a cap
    most_requests: int | None = None  # set once the account's queue has refused more
    tries: int | None = None  # how often its requests had failed before

    def as_metadata(self) -> dict[str, str]:
        terms = vars(self) | {"given_up": " ".join(self.given_up)}
        return {name: str(value) for name, value in terms.items() if value}

    @classmethod
    def of(cls, metadata: dict[str, Any]) -> "Terms":
        numbers = [str(metadata.get(name)) for name in ("reply_tokens", "most_requests", "tries")]
        given_up = str(metadata.get("given_up", "")).split()
        return cls(given_up, *(int(text) if text.isdecimal() else None for text in numbers))


class RequestFiles(Collector):
    """Writes the requests that have no stored reply to files of a batch's size.

    `takes` is given each one's key and size in bytes, and may leave it for later.
    """

    judge: ModelJudge

    def __init__(
        self,
        judge: ModelJudge,
        first_file: Path,
        reply_tokens: int | None = None,
        takes: Callable[[str, int], bool] = lambda key, size: True,
    ) -> None:
        super().__init__(judge)
        self.files: dict[Path, list[str]] = {}  # with the keys of their requests
        self._first, self._takes = first_file, takes
        self._limit = {judge.endpoint.dialect.limit_name: reply_tokens} if reply_tokens else {}
        self._file: IO[bytes] | None = None
        self._keys_in_file: list[str] = []

    def collect(self, key: str, request: Request) -> None:
        body = self.judge.body(request) | self._limit
        line = to_json({"custom_id": key, "method": "POST", "url": PATH, "body": body}) + b"\n"
        if self._takes(key, len(line)):
            self._file_with_room(len(line)).write(line)
            self._keys_in_file.append(key)

    def _file_with_room(self, size: int) -> IO[bytes]:
        if self._file:
            if len(self._keys_in_file) < MOST_REQUESTS and self._file.tell() + size <= MOST_BYTES:
                return self._file
            self._file.close()
        number = len(self.files) + 1
        path = self._first.with_stem(f"{self._first.stem}-{number}") if self.files else self._first
        self.files[path] = self._keys_in_file = []
        self._file = path.open("wb")
        return self._file

    async def close(self) -> None:
        if self._file:
            self._file.close()


class Collected(StandIn):
    """Answers from a batch's results. What failed for a passing cause stays open.

    Without `terms` they are from offline files, whose requests no rejection can change.
    `last_tries` has the keys of the requests that will not be sent again.
    """

    judge: ModelJudge

    def __init__(
        self,
        judge: ModelJudge,
        results: Results,
        terms: Terms | None = None,
        last_tries: Collection[str] = (),
    ) -> None:
        super().__init__(judge)
        self._results, self._terms, self._last_tries = results, terms, last_tries
        self._as_sent = ModelJudge(judge.config)
        for name in terms.given_up if terms else ():
            judge.endpoint.dialect.give_up(name)
            self._as_sent.endpoint.dialect.give_up(name)
        self._limit = terms.reply_tokens if terms else None
        self.adapted: set[str] = set()  # the requests that are to be sent in another form
        self.beyond_the_model: set[str] = set()  # those of them whose limit was too high
        self.was_cut_short = False  # whether our limit did that to any reply
        self.used = 0
        self.stop: WorkbenchError | None = None  # kept for the end: the others are paid for

    async def ask(self, request: Request) -> Reply | None:
        key = self.request_key(request)
        if key not in self._results:
            return None
        self.used += 1
        try:
            reply = reply_in(self._results[key], request.instructions + request.data)
        except Problem as problem:
            problem.prompt = request.instructions + request.data
            return self._failure(problem, request, key)
        reply.sent = self._as_sent.endpoint.dialect.sent
        if self._limit and was_cut_at(self._limit, reply):
            self.adapted.add(key)
            self.was_cut_short = True
            self.judge.endpoint.wasted.append(replace(reply, text=""))
            return None
        return reply

    def _failure(self, problem: Problem, request: Request, key: str) -> Reply | None:
        is_this_cases = problem.may_be_about_the_case and self._has_a_success()
        try:
            if not is_this_cases:
                self.judge.endpoint.persistence.stop_if_hopeless(problem)
        except WorkbenchError as stop:
            self.stop = stop
            return None
        if self._adapt(problem, request, key):
            self.adapted.add(key)
            return None
        if isinstance(problem.cause, Error):
            return Reply(problem.message, problem.cause)
        is_final = key in self._last_tries or is_this_cases or problem.cause == "rejected"
        return Reply(problem.message, Error.PROVIDER) if is_final else None

    def _has_a_success(self) -> bool:
        return any(status == 200 for status, _ in self._results.values())

    def _adapt(self, problem: Problem, request: Request, key: str) -> bool:
        if self._limit and is_too_high(self._limit, problem):
            self.beyond_the_model.add(key)
            return True
        limit_name = self._as_sent.endpoint.dialect.limit_name if self._limit else None
        dialect, body = self.judge.endpoint.dialect, self._as_sent.body(request)
        if not (self._terms and dialect.adapt(problem, body, limit_name)):
            return False
        return dialect.given_up != self._terms.given_up


def reply_in(result: tuple[int, str], prompt: str = "") -> Reply:
    """Raises Problem if the result holds none."""
    status, body = result
    if status != 200:
        raise Problem(status, body)
    reply = judges_reply(*read_completion(body, prompt))
    reply.batched = True
    return reply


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
                f"{source}, line {number}: this is no batch result. "
                "Each line needs custom_id and response."
            ) from None
        if not isinstance(status, int):
            status = 200
        if result.get("error") or body is None:
            yield key, (0 if status == 200 else status, as_text(result.get("error")))
        else:
            yield key, (status, as_text(body))
