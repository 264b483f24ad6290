"""A model behind an OpenAI-compatible endpoint, reached through the openai SDK."""

import os
import re
from collections.abc import Callable
from functools import cached_property
from time import monotonic
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import httpx2
from pydantic_core import to_json

from workbench.judging.completions import Problem, read_completion
from workbench.judging.secrets import checked_url, read_key
from workbench.judging.transport import Persistence, Unreachable, read_body
from workbench.judging.user_code import CallFailed
from workbench.model.config import Service
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import Reply
from workbench.model.paths import dig

if TYPE_CHECKING:
    from openai import AsyncOpenAI

OPENAI_URL = "https://api.openai.com/v1"
PATH = "/chat/completions"
RENAMED = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
MODE_WORDS = re.compile(
    r"response_format|json mode|schema|structured|grammar|\btools?(\b|_)|function.call", re.I
)
MODE_FIELDS = {"response_format", "tools", "tool_choice"}
REPLY_MODE = "reply_mode"  # stands among the names of the parameters that were given up

Body = dict[str, Any]


def usual_url() -> str:
    return (os.environ.get("OPENAI_BASE_URL") or OPENAI_URL).rstrip("/")


class Endpoint:
    def __init__(self, service: Service, parameters: dict[str, Any], mode: str = "json") -> None:
        self.service, self.mode = service, mode
        self.model = service.use.partition(":")[2]
        if not self.model:
            raise WorkbenchError("openai: needs a model's name, as in openai:MODEL.")
        self.url = checked_url(service.base_url or usual_url()).rstrip("/")
        self.parameters = {
            k: v for k, v in (parameters | service.parameters).items() if v is not None
        }
        if reserved := self.parameters.keys() & {"model", "messages", "stream"}:
            raise WorkbenchError(f"parameters cannot set {min(reserved)}. Take it out.")
        # OpenAI's own variables go to OpenAI, or to where OPENAI_BASE_URL sends them, and nowhere else.
        self.is_usual = self.url in (OPENAI_URL, usual_url())
        remedy = f"Check {service.key_env or 'OPENAI_API_KEY'}."
        if not (self.is_usual or service.key_env):
            remedy = "Name the variable that holds this server's key with --key-env."
        self.persistence = Persistence(service, self.url, remedy)
        self.given_up: list[str] = []

    @property
    def is_loopback(self) -> bool:
        return urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1")

    @property
    def sent(self) -> str:
        return " ".join(
            [self.mode, *(f"{k}={v}" for k, v in self.parameters.items() if k != "tools")]
        )

    def key(self) -> str:
        if self.service.key_env:
            return read_key(self.service.key_env)
        if self.url == OPENAI_URL or (self.is_usual and os.environ.get("OPENAI_API_KEY")):
            return read_key("OPENAI_API_KEY")
        return "none"

    @cached_property
    def client(self) -> "AsyncOpenAI":
        import openai

        key = self.key()
        headers: dict[str, Any] = {}
        if not self.is_usual:
            ambient = [
                line.partition(":")[0]
                for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
            ]
            names = [
                "OpenAI-Organization",
                "OpenAI-Project",
                *filter(None, map(str.strip, ambient)),
            ]
            headers = {name: openai.Omit() for name in names if name.lower() != "authorization"}
            headers["Authorization"] = f"Bearer {key}"
        # A redirect would carry the case, and any custom header, to a host that nobody named.
        transport = openai.DefaultAioHttpClient(
            follow_redirects=False, event_hooks={"response": [_raise_for_status]}
        )
        return openai.AsyncOpenAI(
            api_key=key,
            base_url=self.url,
            default_headers=headers,
            http_client=transport,
            max_retries=0,
            timeout=None,
        )

    def body(self, messages: list[Any], schema: dict[str, Any] | None = None) -> Body:
        body: Body = {"model": self.model, "messages": messages, **self.parameters}
        if schema and self.mode == "schema":
            spec = {"name": "judgment", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": spec}
        elif schema and self.mode == "tool":
            body["tools"] = [
                {"type": "function", "function": {"name": "judgment", "parameters": schema}}
            ]
            body["tool_choice"] = {"type": "function", "function": {"name": "judgment"}}
        return body

    async def complete(
        self, make_body: Callable[[], Body], prompt: str
    ) -> tuple[Reply, dict[str, Any]]:
        """The reply, or its named error, and the assistant's message."""
        body: Body = {}
        client = self.client

        async def attempt() -> tuple[Reply, dict[str, Any]]:
            nonlocal body
            body, sent, started = make_body(), self.sent, monotonic()
            reply, message = read_completion(await _post(client, body), prompt)
            reply.sent, reply.seconds = sent, monotonic() - started
            return reply, message

        try:
            return await self.persistence.call(attempt, lambda problem: self.adapt(problem, body))
        except CallFailed as failed:
            return Reply(str(failed), failed.error), {}

    def adapt(self, problem: Problem, body: Body) -> bool:
        """Give up, for the rest of the run, whatever a rejection names. True if that changes the body."""
        if problem.status < 400 or problem.status > 501:
            return False
        parameter = dig(problem.detail, "param")
        named = parameter if isinstance(parameter, str) and parameter else problem.message
        set_by_mode = {
            name
            for name in MODE_FIELDS & body.keys()
            if body[name] is not self.parameters.get(name)
        }
        # An app without its tools would be another app.
        mentioned = {
            match.start(): name
            for name in body.keys() - set_by_mode - {"model", "messages", "metadata", "tools"}
            if (match := re.search(_mention(name), named, re.IGNORECASE))
        }
        if mentioned and problem.status < 500:
            self.give_up(mentioned[min(mentioned)])
        elif set_by_mode and MODE_WORDS.search(f"{named} {problem.message}"):
            self.give_up(REPLY_MODE)
        else:
            return False
        return True

    def give_up(self, name: str) -> None:
        if name in self.given_up:
            return
        self.given_up.append(name)
        if name == REPLY_MODE:
            self.mode = "json"  # the prompt states the format too, so nothing else is needed
        elif (
            (value := self.parameters.pop(name, None))
            and name in RENAMED
            and RENAMED[name] not in self.given_up
        ):
            self.parameters[RENAMED[name]] = value

    async def close(self) -> None:
        if "client" in self.__dict__:
            await self.__dict__.pop("client").close()


def _mention(name: str) -> str:
    """Short names such as n and stop are ordinary words too, so they count only where set off."""
    name = re.escape(name)
    return rf"\b{name}\b" if len(name) > 4 or name == "seed" else rf"""(^|['"`]|: ){name}\b"""


async def _raise_for_status(response: httpx2.Response) -> None:
    """Comes before the SDK, which would read an error's body whatever its size."""
    if not response.is_success and response.url.path.endswith(PATH):
        raise Problem(
            response.status_code,
            (await read_body(response)).decode(errors="replace"),
            dict(response.headers),
        )


async def _post(client: "AsyncOpenAI", body: Body) -> bytes:
    import openai

    try:
        response = await client.post(
            PATH, content=to_json(body), cast_to=httpx2.Response, stream=True
        )
    except (openai.APIConnectionError, httpx2.HTTPError) as error:
        if isinstance(error.__cause__, Problem | CallFailed):
            raise error.__cause__ from None
        raise connection_problem(error.__cause__ or error) from None
    return await read_body(response)


def connection_problem(error: BaseException) -> Problem:
    from aiohttp import ClientConnectorError

    cause = error.__cause__ or error
    refused = isinstance(error, httpx2.ConnectError) or isinstance(cause, ClientConnectorError)
    return (Unreachable if refused else Problem)(
        0, f"The connection failed: {type(cause).__name__}"
    )
