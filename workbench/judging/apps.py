"""The system under test, in each of its forms: a case in, an output out."""

import json
import re
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json

from workbench.judging.answers import Answer, answer_in, has_context, output_in
from workbench.judging.keys import checked_url, refuse_keys_in
from workbench.judging.secrets import redact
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

if TYPE_CHECKING:
    from workbench.judging.endpoint import Endpoint
    from workbench.judging.transport import Persistence

FORMS = "fake, fake:v2, openai:MODEL, cmd:COMMAND, py:MODULE:FUNCTION, a URL, or a name from workbench.toml"
APP_KEY_REMEDY = "Name the variable that holds its key with --app-key-env."
WEB_PAGE = re.compile(r"\s*<(?:!doctype html|html)\b", re.IGNORECASE)


class App:
    paid = True
    endpoint: "Endpoint | None" = None  # of a model
    persistence: "Persistence | None" = None  # of a server
    may_retrieve = False  # whether it can return a context beside its output

    def __init__(self, config: AppConfig, version: str, model: str | None = None) -> None:
        self.config, self.name = config, config.use
        self.version, self.model = config.version or version, config.model or model
        self.key = digest(config.use, version, self.version, self.model, config.base_url)

    def characters_for(self, case: Case) -> int:
        """About how much text the app is sent."""
        return sum(len(text or "") for text in (self.config.system, case.context, case.input))

    @property
    def waits_for(self) -> str:
        """Why nothing gets through just now, if that is known."""
        return self.persistence.waits_for if self.persistence else ""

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
    endpoint: "Endpoint"

    def __init__(self, config: AppConfig) -> None:
        from workbench.judging.endpoint import Endpoint

        self.endpoint = Endpoint(config, {})
        self.persistence = self.endpoint.persistence
        if not (self.endpoint.is_usual or config.key_env):
            self.persistence.key_remedy = APP_KEY_REMEDY
        version = digest(config.use, config.system, as_text(config.parameters), length=8)
        super().__init__(config, version, self.endpoint.model)

    async def answer(self, case: Case) -> tuple[Answer | None, Reply]:
        system = "\n\n".join(filter(None, (self.config.system, case.context)))
        messages = system_prompt(system) + case.turns("input")
        prompt = system + (case.input or "")
        make_body = partial(self.endpoint.dialect.body, messages)
        reply, message = await self.endpoint.complete(make_body, prompt)
        visible = after_reasoning(reply.text)
        reply.text = visible or ""
        if visible is None:
            reply.error = Error.CUT_OFF
        elif reply.error in (Error.REFUSED, Error.CUT_OFF) and reply.text:
            reply.error = None  # it is what the app's user would have seen, so it is judged
        if not tool_calls(message):
            return Answer(reply.text), reply
        said = {"role": "assistant", "content": reply.text, "tool_calls": message["tool_calls"]}
        try:
            return answer_in(said), reply
        except CallFailed as failed:
            reply.text, reply.error = str(failed), failed.error
            return None, reply

    async def close(self) -> None:
        await self.endpoint.close()


class WebApp(App):
    may_retrieve = True

    def __init__(self, config: AppConfig) -> None:
        from workbench.judging.web import WebService

        self._service = WebService(config, checked_url(config.use))
        self.persistence = self._service.persistence
        if not config.key_env:
            self.persistence.key_remedy = APP_KEY_REMEDY
        super().__init__(config, "unversioned")

    async def _call(self, case: Case) -> Any:
        fields = {"id": case.id, "input": case.original("input"), "messages": case.turns("input")}
        if case.context:
            fields["context"] = case.context
        body = await self._service.post(fields)
        with suppress(ValueError):
            document = from_json(body)
            if has_context(document):
                return document
            if (output := output_in(document)) is not MISSING:
                return output
            if isinstance(document, dict) and document.get("error"):
                raise CallFailed(Error.CRASH, redact(body)[:2000])
            return document if isinstance(document, str) else body
        if WEB_PAGE.match(body):
            page = redact(body)[:2000]
            raise CallFailed(
                Error.PROVIDER, f"The URL gave a web page instead of an answer: {page}"
            )
        return body

    async def close(self) -> None:
        await self._service.close()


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
