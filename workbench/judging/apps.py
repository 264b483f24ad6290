"""The system under test, in each of its forms: a case in, an output out."""

import json
import re
from contextlib import suppress
from time import monotonic
from typing import Any

from pydantic_core import from_json

from workbench.judging.secrets import checked_url, read_key, redact, refuse_keys_in
from workbench.judging.user_code import CallFailed, UserCode, code_version
from workbench.model.case import Case
from workbench.model.config import AppConfig
from workbench.model.conversation import as_text, is_conversation, tool_calls
from workbench.model.digest import digest
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import Error, Reply
from workbench.model.paths import MISSING, dig

FORMS = "fake, fake:v2, openai:MODEL, cmd:COMMAND, py:MODULE:FUNCTION, a URL, or a name from workbench.toml"
APP_KEY_REMEDY = "Name the variable that holds its key with --app-key-env."
OUTPUT_PATHS = ("output", "answer", "response", "choices.0.message")
THINKING = re.compile(r"\A\s*<think(?:ing)?>.*?(?:</think(?:ing)?>\s*|\Z)", re.DOTALL)
WEB_PAGE = re.compile(r"\s*<(?:!doctype html|html)\b", re.IGNORECASE)


class App:
    paid = True

    def __init__(self, config: AppConfig, version: str, model: str | None = None) -> None:
        self.config, self.name = config, config.use
        self.version, self.model = config.version or version, config.model or model
        self.key = digest(config.use, version, self.version, self.model, config.base_url)

    async def answer(self, case: Case) -> tuple[Any, Reply]:
        """The output, as text or messages, and the record of the call with any error."""
        started = monotonic()
        try:
            output = await self._call(case)
        except CallFailed as failed:
            return None, Reply(str(failed), failed.error)
        if output is None:
            return None, Reply("The app returned nothing.", Error.EMPTY)
        return _cleaned(output), Reply("", seconds=monotonic() - started)

    async def _call(self, case: Case) -> Any:
        raise NotImplementedError

    async def close(self) -> None:
        pass


def _cleaned(output: Any) -> Any:
    """Text, or messages where the app gave those: as objects, or as their JSON."""
    text = redact(as_text(output))
    if '"role"' in text:
        with suppress(ValueError):
            parsed = from_json(text)
            if is_conversation(
                messages := [parsed] if isinstance(parsed, dict) else parsed
            ) and all("content" in message or "tool_calls" in message for message in messages):
                return messages
    return text


class FakeApp(App):
    paid = False

    def __init__(self, config: AppConfig) -> None:
        version = config.use.partition(":")[2].removeprefix("v") or "1"
        if version not in ("1", "2"):
            raise WorkbenchError("The fake app has two versions: fake:v1 and fake:v2.")
        self.number = int(version)
        super().__init__(config, f"v{version}", "gift-rules")

    async def _call(self, case: Case) -> Any:
        from fakes.app import answer

        return answer(case.chat(), self.number)


class OwnApp(App):
    def __init__(self, config: AppConfig) -> None:
        self.code = UserCode(config.use, config.timeout)
        super().__init__(config, code_version(config.use))

    async def _call(self, case: Case) -> Any:
        text = as_text(given := case.original("input"))
        return await self.code.call(given if isinstance(given, str) else json.loads(text), text)


class ModelApp(App):
    def __init__(self, config: AppConfig) -> None:
        from workbench.judging.endpoint import Endpoint

        self.endpoint = Endpoint(config, {})
        if not (self.endpoint.is_usual or config.key_env):
            self.endpoint.persistence.key_remedy = APP_KEY_REMEDY
        version = digest(config.use, config.system, as_text(config.parameters), length=8)
        super().__init__(config, version, self.endpoint.model)

    async def answer(self, case: Case) -> tuple[Any, Reply]:
        system = "\n\n".join(filter(None, (self.config.system, case.context)))
        messages = ([{"role": "system", "content": system}] if system else []) + case.chat()
        prompt = system + (case.input or "")
        reply, message = await self.endpoint.complete(lambda: self.endpoint.body(messages), prompt)
        reply.text = THINKING.sub("", reply.text)  # the app's user would not see it
        if reply.error in (Error.REFUSED, Error.CUT_OFF) and reply.text:
            reply.error = None  # it is what the app's user would have seen, so it is judged
        if not tool_calls(message):
            return reply.text, reply
        return _cleaned(
            {"role": "assistant", "content": reply.text, "tool_calls": message["tool_calls"]}
        ), reply

    async def close(self) -> None:
        await self.endpoint.close()


class WebApp(App):
    def __init__(self, config: AppConfig) -> None:
        import httpx2

        from workbench.judging.transport import Persistence

        headers = {"Authorization": f"Bearer {read_key(config.key_env)}"} if config.key_env else {}
        self.client = httpx2.AsyncClient(headers=headers, timeout=None, limits=httpx2.Limits())
        remedy = f"Check {config.key_env}." if config.key_env else APP_KEY_REMEDY
        self.persistence = Persistence(
            config, checked_url(config.use), remedy, "Check the URL; it has to take a POST."
        )
        super().__init__(config, "unversioned")

    async def _call(self, case: Case) -> Any:
        body = await self.persistence.call(lambda: self._post(case), lambda _: False)
        with suppress(ValueError):
            document = from_json(body)
            found = (
                output for path in OUTPUT_PATHS if (output := dig(document, path)) is not MISSING
            )
            if (output := next(found, MISSING)) is not MISSING:
                return output
            if isinstance(document, dict) and document.get("error"):
                raise CallFailed(Error.CRASH, body[:2000])
            return document if isinstance(document, str) else body
        if WEB_PAGE.match(body):
            raise CallFailed(
                Error.PROVIDER, f"The URL gave a web page instead of an answer: {body[:2000]}"
            )
        return body

    async def _post(self, case: Case) -> str:
        import httpx2

        from workbench.judging.completions import Problem
        from workbench.judging.endpoint import connection_problem
        from workbench.judging.transport import read_body

        fields = {"id": case.id, "input": case.original("input"), "messages": case.chat()}
        fields |= {"context": case.context} if case.context else {}
        try:
            response = await self.client.send(
                self.client.build_request("POST", self.name, json=fields), stream=True
            )
        except httpx2.HTTPError as error:
            raise connection_problem(error) from None
        body = (await read_body(response)).decode(response.encoding or "utf-8", errors="replace")
        if not response.is_success:
            problem = Problem(response.status_code, body, dict(response.headers))
            # A 500 is the app's own crash on this case. Asking again would hide it.
            raise (
                CallFailed(Error.CRASH, problem.message) if response.status_code == 500 else problem
            )
        return body

    async def close(self) -> None:
        await self.client.aclose()


def make_app(config: AppConfig) -> App:
    refuse_keys_in(config)
    kinds = {
        "fake": FakeApp,
        "openai": ModelApp,
        "py": OwnApp,
        "cmd": OwnApp,
        "http": WebApp,
        "https": WebApp,
    }
    if (kind := kinds.get(config.use.partition(":")[0])) is None:
        raise WorkbenchError(f"There is no app '{config.use}'. Use {FORMS}.")
    app: App = kind(config)
    return app
