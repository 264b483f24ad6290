"""The system under test, in each of its forms: a case in, an output out."""

import json
import re
from contextlib import suppress
from time import monotonic
from typing import Any

from pydantic_core import from_json

from workbench.judging.answers import Answer, answer_in, has_context, output_in
from workbench.judging.secrets import checked_url, read_key, refuse_keys_in
from workbench.judging.user_code import CallFailed, UserCode
from workbench.model.case import Case
from workbench.model.config import AppConfig
from workbench.model.conversation import tool_calls
from workbench.model.digest import digest
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.judgment import Error, Reply
from workbench.model.paths import MISSING
from workbench.model.reasoning import after_reasoning
from workbench.model.shapes import system_prompt

FORMS = "fake, fake:v2, openai:MODEL, cmd:COMMAND, py:MODULE:FUNCTION, a URL, or a name from workbench.toml"
APP_KEY_REMEDY = "Name the variable that holds its key with --app-key-env."
WEB_PAGE = re.compile(r"\s*<(?:!doctype html|html)\b", re.IGNORECASE)


class App:
    paid = True
    may_retrieve = False  # whether it can return a context beside its output

    def __init__(self, config: AppConfig, version: str, model: str | None = None) -> None:
        self.config, self.name = config, config.use
        self.version, self.model = config.version or version, config.model or model
        self.key = digest(config.use, version, self.version, self.model, config.base_url)

    async def answer(self, case: Case) -> tuple[Answer | None, Reply]:
        """The answer, and the record of the call with any error."""
        started = monotonic()
        try:
            answer = answer_in(await self._call(case))
        except CallFailed as failed:
            return None, Reply(str(failed), failed.error)
        return answer, Reply("", seconds=monotonic() - started)

    async def _call(self, case: Case) -> Any:
        raise NotImplementedError

    async def close(self) -> None:
        pass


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

        return answer(case.turns("input"), self.number)


class OwnApp(App):
    may_retrieve = True

    def __init__(self, config: AppConfig) -> None:
        self.code = UserCode(config.use, config.timeout)
        super().__init__(config, self.code.version)

    async def _call(self, case: Case) -> Any:
        text = as_text(given := case.original("input"))
        return await self.code.call(given if isinstance(given, str) else json.loads(text), text)

    async def close(self) -> None:
        self.code.close()


class ModelApp(App):
    def __init__(self, config: AppConfig) -> None:
        from workbench.judging.endpoint import Endpoint

        self.endpoint = Endpoint(config, {})
        if not (self.endpoint.is_usual or config.key_env):
            self.endpoint.persistence.key_remedy = APP_KEY_REMEDY
        version = digest(config.use, config.system, as_text(config.parameters), length=8)
        super().__init__(config, version, self.endpoint.model)

    async def answer(self, case: Case) -> tuple[Answer | None, Reply]:
        system = "\n\n".join(filter(None, (self.config.system, case.context)))
        messages = system_prompt(system) + case.turns("input")
        prompt = system + (case.input or "")
        reply, message = await self.endpoint.complete(lambda: self.endpoint.body(messages), prompt)
        visible = after_reasoning(reply.text)
        reply.text = visible or ""
        if visible is None:
            reply.error = Error.CUT_OFF
        elif reply.error in (Error.REFUSED, Error.CUT_OFF) and reply.text:
            reply.error = None  # it is what the app's user would have seen, so it is judged
        if not tool_calls(message):
            return Answer(reply.text), reply
        said = {"role": "assistant", "content": reply.text, "tool_calls": message["tool_calls"]}
        return answer_in(said), reply

    async def close(self) -> None:
        await self.endpoint.close()


class WebApp(App):
    may_retrieve = True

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
            if has_context(document):
                return document
            if (output := output_in(document)) is not MISSING:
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

        fields = {"id": case.id, "input": case.original("input"), "messages": case.turns("input")}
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
