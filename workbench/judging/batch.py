"""The calls that move batches to a server and their results back."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from io import StringIO
from json import JSONDecodeError
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.judging.batch_files import PATH, Results, Terms, read_results
from workbench.judging.completions import Problem
from workbench.judging.judges import ModelJudge
from workbench.judging.network import connection_problem
from workbench.judging.transport import BROKEN, NOTICEABLE_SECONDS
from workbench.model.errors import Incomplete, WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.paths import dig
from workbench.model.waiting import waiting_for

if TYPE_CHECKING:
    from openai import AsyncOpenAI

ENDED = ("completed", "expired", "cancelled", "failed")


class BatchLost(Incomplete):
    """The server no longer has a batch or its results."""


class QueueIsFull(Incomplete):
    """The account may not have so many tokens waiting."""


class BatchService:
    def __init__(self, judge: ModelJudge) -> None:
        self.endpoint = judge.endpoint
        self._has_answered = False

    @asynccontextmanager
    async def _client(
        self, retries: int = 5, about: str | None = None
    ) -> AsyncIterator["AsyncOpenAI"]:
        import openai

        if not self._has_answered:  # then a fault is more likely in the settings, and will last
            retries = min(retries, 2)
        saying = asyncio.create_task(_say_that_we_wait())
        try:
            # It bounds each silence and not the whole call, so a large file still gets through.
            timeout = self.endpoint.service.timeout
            yield self.endpoint.client.with_options(max_retries=retries, timeout=timeout)
            self._has_answered = True
        except openai.APIStatusError as error:
            problem = Problem(error.status_code, error.response.text)
            if "token_limit_exceeded" in problem.body:
                raise QueueIsFull(f"The batch was refused ({problem.message}).") from None
            is_from_a_gateway = isinstance(problem.detail, str) and "<" in problem.detail
            if problem.status == 404 and about and is_from_a_gateway:
                raise Incomplete(f"Batch {about} cannot be reached just now (HTTP 404).") from None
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
        except (openai.APIError, *BROKEN) as error:
            if isinstance(error.__cause__, JSONDecodeError):  # the SDK blames the connection
                raise self._no_batch_api() from None
            why = connection_problem(error, self.endpoint.url).message
            raise Incomplete(f"Cannot reach the Batch API at {self.endpoint.url}. {why}.") from None
        except (ValueError, AttributeError, TypeError):  # the SDK hands on whatever a 200 holds
            raise self._no_batch_api() from None
        finally:
            saying.cancel()

    def _no_batch_api(self) -> Incomplete:
        return Incomplete(f"{self.endpoint.url} does not answer as a Batch API does.")

    async def upload(self, path: Path) -> str:
        async with self._client() as client:
            return _name(
                await client.files.create(file=(path.name, path.read_bytes()), purpose="batch")
            )

    async def create(self, file_id: str, terms: Terms) -> str:
        metadata = terms.as_metadata()
        noted: Any = {"metadata": metadata} if metadata else {}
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


async def _say_that_we_wait() -> None:
    while True:
        await asyncio.sleep(NOTICEABLE_SECONDS)
        waiting_for("the Batch API to answer")


def _name(made: Any) -> str:
    if not isinstance(made.id, str):
        raise ValueError("an object without an id")
    return made.id


def failure_of(batch: Any) -> Problem | None:
    """Why a whole batch failed, if it says."""
    if not batch.errors:
        return None
    return Problem(0, as_text(dig(batch.model_dump(warnings=False), "errors.data.0")))
