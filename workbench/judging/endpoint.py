"""A model behind an OpenAI-compatible endpoint, reached through the openai SDK."""

import os
from asyncio import CancelledError
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from functools import cached_property
from time import monotonic
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
from pydantic_core import to_json

from workbench.judging.budget import Budget
from workbench.judging.completions import Problem, read_completion
from workbench.judging.cuts import mark_as_cut, may_be_cut, may_have_overflowed
from workbench.judging.dialect import RENAMED, Body, Dialect
from workbench.judging.keys import checked_url, read_key
from workbench.judging.metering import FEWEST_TOKENS, Allowance, Meter
from workbench.judging.network import client_options, connection_problem
from workbench.judging.prices import OPENAI_URL, usual_url
from workbench.judging.transport import BROKEN, Exchange, Persistence, read_body
from workbench.judging.user_code import CallFailed
from workbench.model.config import Service
from workbench.model.conversation import content_text
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import Error, Reply

if TYPE_CHECKING:
    from openai import AsyncOpenAI

PATH = "/chat/completions"
AZURE_PATH = "/openai/deployments/"
HARMLESS = [{"role": "system", "content": "Reply with OK."}, {"role": "user", "content": "Hello."}]
ONE_TOKEN = " and"

Completion = tuple[Reply, dict[str, Any]]  # with the assistant's message


class Endpoint:
    def __init__(self, service: Service, parameters: dict[str, Any], mode: str = "json") -> None:
        self.service, self.model = service, service.use.partition(":")[2]
        if not self.model:
            raise WorkbenchError("openai: needs a model's name, as in openai:MODEL.")
        self.url = checked_url(service.base_url or usual_url()).rstrip("/")
        self.dialect = Dialect(self.model, parameters | service.parameters, mode)
        # OpenAI's own variables go to OpenAI, or to where OPENAI_BASE_URL sends them, and nowhere else.
        self.is_usual = self.url in (OPENAI_URL, usual_url())
        self.persistence = Persistence(
            service, self.url, self._canary, self._key_remedy, self._path_remedy
        )
        self.meter = Meter(service, Budget(cap=0))  # until it is given a budget, it buys nothing
        self.wasted: list[Reply] = []  # calls that gave no result, and may be billed all the same
        self._room = 0  # how many tokens the server's window is known to hold
        self._cut_at: set[int] = set()  # the counts of prompt tokens that a cut gives

    @property
    def _key_remedy(self) -> str:
        if self.is_usual or self.service.key_env:
            return f"Check {self.service.key_env or 'OPENAI_API_KEY'}."
        return "Name the variable that holds this server's key with --key-env."

    @property
    def _path_remedy(self) -> str:
        if AZURE_PATH in self.url:
            return "Check the deployment's name, and that the URL ends in ?api-version=…"
        return "Check the model's name, and the URL: a base URL usually ends in /v1."

    def key(self) -> str:
        if self.service.key_env:
            return read_key(self.service.key_env)
        if self.url == OPENAI_URL or (self.is_usual and os.environ.get("OPENAI_API_KEY")):
            return read_key("OPENAI_API_KEY")
        return "none"

    def _headers(self, key: str) -> dict[str, Any]:
        import openai

        headers: dict[str, Any] = {}
        if not self.is_usual:
            ambient = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
            custom = [line.partition(":")[0].strip() for line in ambient]
            names = ["OpenAI-Organization", "OpenAI-Project", *filter(None, custom)]
            headers = {name: openai.Omit() for name in names if name.lower() != "authorization"}
            headers["Authorization"] = f"Bearer {key}"
        is_a_login_token = key.startswith("eyJ")
        if AZURE_PATH in self.url and not is_a_login_token:
            headers["api-key"] = key
        return headers

    @cached_property
    def client(self) -> "AsyncOpenAI":
        import openai

        key, parts = self.key(), urlsplit(self.url)
        path = parts.path.rstrip("/").removesuffix(PATH)  # Azure's portal shows the whole address
        transport = openai.DefaultAioHttpClient(
            event_hooks={"response": [_raise_for_status]}, **client_options(self.url)
        )
        return openai.AsyncOpenAI(
            api_key=key,
            base_url=f"{parts.scheme}://{parts.netloc}{path}",
            default_query=dict(parse_qsl(parts.query)),
            default_headers=self._headers(key),
            http_client=transport,
            max_retries=0,
            timeout=None,
        )

    async def complete(self, make_body: Callable[[], Body], prompt: str) -> Completion:
        """The reply, or its named error, and the assistant's message."""
        purchase = Purchase(self, make_body, prompt)
        try:
            reply, message = await self.persistence.call(purchase.exchange)
            while purchase.allowance.raise_for(reply):
                self.wasted.append(replace(reply, text=""))
                reply, message = await self.persistence.call(purchase.exchange)
            if reply.error in (None, Error.CUT_OFF) and await self._is_cut(
                make_body, prompt, reply
            ):
                mark_as_cut(prompt, reply)
        except CallFailed as failed:
            return Reply(str(failed), failed.error), {}
        return reply, message

    async def _is_cut(self, make_body: Callable[[], Body], prompt: str, reply: Reply) -> bool:
        """Whether the server silently dropped a part of the prompt, before or during its reply."""
        counted = reply.prompt_tokens or 0
        if not (may_be_cut(prompt, reply) or may_have_overflowed(reply, self._room)):
            return False
        if counted in self._cut_at:
            return True
        more = max(reply.completion_tokens or 0, FEWEST_TOKENS)
        again = await self._count_with(more, make_body())
        if again == counted:
            self._cut_at.add(counted)
        self._room = max(self._room, again or 0)
        # The first word may join the end of the prompt, and add no token.
        return again is not None and again < counted + more - 1

    async def _count_with(self, more: int, body: Body) -> int | None:
        """The server's count for the prompt with so many tokens added."""
        *earlier, last = body["messages"]
        longer = last | {"content": content_text(last.get("content")) + ONE_TOKEN * more}
        request = self._briefly(lambda: body | {"messages": [*earlier, longer]})
        reply, _ = await self.persistence.call(request)
        return reply.prompt_tokens

    def _canary(self) -> Exchange[Any]:
        return self._briefly(lambda: self.dialect.body(HARMLESS))

    def _briefly(self, make_body: Callable[[], Body]) -> Exchange[Completion]:
        """A request whose reply does not matter, and so is kept as short as can be."""
        return Purchase(self, make_body, "", is_brief=True).exchange

    async def close(self) -> None:
        if "client" in self.__dict__:
            await self.__dict__.pop("client").close()


class Purchase:
    """One request. Each attempt is made in the server's dialect, and paid from the budget."""

    def __init__(
        self, endpoint: Endpoint, make_body: Callable[[], Body], prompt: str, is_brief: bool = False
    ) -> None:
        self._client, self._url, self._dialect = endpoint.client, endpoint.url, endpoint.dialect
        self._make_body, self._prompt, self._is_brief = make_body, prompt, is_brief
        self._wasted = endpoint.wasted
        self.allowance = Allowance(endpoint.meter)
        self.exchange = Exchange(self._attempt, self._adapt, self._paying)

    def _paying(self) -> AbstractAsyncContextManager[None]:
        self._body, self._sent = self._make_body(), self._dialect.sent
        self._own_limit = self._dialect.own_limit
        if self._is_brief:
            self._body = {name: v for name, v in self._body.items() if name not in RENAMED}
            self._own_limit = FEWEST_TOKENS
        self._content = to_json(self._body)
        return self.allowance.paying(len(self._content), self._own_limit)

    async def _attempt(self) -> Completion:
        self._limit = FEWEST_TOKENS if self._is_brief else self.allowance.limit
        self._limit_name = self._dialect.limit_name if self._limit else None
        content, started = self._content, monotonic()
        if self._limit_name:
            content = to_json(self._body | {self._limit_name: self._limit})
        try:
            response = await _post(self._client, content, self._url)
            reply, message = read_completion(response, self._prompt)
        except CancelledError:  # as when its time is up
            self._wasted.append(Reply("", Error.TIMEOUT, seconds=monotonic() - started))
            raise
        except Problem as problem:
            problem.prompt = self._prompt
            if problem.may_be_billed:
                self._wasted.append(Reply("", Error.PROVIDER, seconds=monotonic() - started))
            raise
        reply.sent, reply.seconds = self._sent, monotonic() - started
        self.allowance.settle(reply, self._own_limit)
        if self._is_brief:
            self._wasted.append(replace(reply, text=""))
        return reply, message

    def _adapt(self, problem: Problem) -> bool:
        if self.allowance.lift_for(problem):
            return True
        if self._dialect.adapt(problem, self._body, self._limit_name):
            return True
        if self.allowance.limit and self._limit_name and self._limit_name in problem.message:
            raise WorkbenchError(
                f"--max-cost cannot hold: the server takes no limit on a reply ({problem.message})."
            )
        return False


async def _raise_for_status(response: httpx2.Response) -> None:
    """Comes before the SDK, which would read an error's body whatever its size."""
    if not response.is_success and response.url.path.endswith(PATH):
        body = await read_body(response)
        raise Problem(response.status_code, body.decode(errors="replace"), dict(response.headers))


async def _post(client: "AsyncOpenAI", content: bytes, url: str) -> bytes:
    import openai

    try:
        response = await client.post(PATH, content=content, cast_to=httpx2.Response, stream=True)
    except (openai.APIConnectionError, *BROKEN) as error:
        if isinstance(error.__cause__, Problem | CallFailed):
            raise error.__cause__ from None
        raise connection_problem(error, url) from None
    return await read_body(response)
