"""The judges, all behind one interface: a request in, raw reply text out."""

import json
from time import monotonic
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from fakes import judge as fake_judge
from fakes import settings as fake_settings
from workbench.judging.keys import refuse_keys_in
from workbench.judging.prices import is_loopback
from workbench.judging.prompt import Request
from workbench.judging.secrets import fit_to_store
from workbench.judging.user_code import CallFailed, UserCode
from workbench.model.config import JudgeConfig, is_fake
from workbench.model.conversation import tool_calls
from workbench.model.digest import digest
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.judgment import Reply
from workbench.model.rubric import Rubric

if TYPE_CHECKING:
    from workbench.judging.endpoint import Endpoint

FORMS = (
    "fake, fake:fair, openai:MODEL, py:MODULE:FUNCTION, cmd:COMMAND, or a name from workbench.toml"
)


class Judge:
    paid = True  # whether a reply costs money or time, so that each is stored as it arrives
    endpoint: "Endpoint | None" = None  # of a model
    own = False  # whether it is the user's code, which reads the case instead of the prompt
    model: str | None = None
    unseen: str | None = None  # what it uses that may have changed, so that no reply is reused

    def __init__(self, config: JudgeConfig, name: str, *identity: str | None) -> None:
        self.config, self.name = config, name
        self.key = digest(name, config.version, *identity, length=12)

    def answers_plainly(self, rubric: Rubric) -> bool:
        """Whether it may answer in the plain fields, whatever format the rubric asks for."""
        return self.own

    @property
    def waits_for(self) -> str:
        """Why nothing gets through just now, if that is known."""
        return self.endpoint.persistence.waits_for if self.endpoint else ""

    def beside_prompt(self, request: Request) -> str | None:
        """Whatever else this judge's reply depends on."""
        return None

    def request_key(self, request: Request) -> str:
        return digest(
            self.key,
            request.instructions_key,
            request.data,
            self.beside_prompt(request),
            request.attempt,
        )

    async def ask(self, request: Request) -> Reply | None:
        """None means that the reply will come later, as with a batch."""
        raise NotImplementedError

    async def close(self) -> None:
        pass


class FakeJudge(Judge):
    paid = False

    def __init__(self, config: JudgeConfig) -> None:
        try:
            self.settings = fake_settings.parse(config.use.partition(":")[2])
        except ValueError as error:
            raise WorkbenchError(f"{config.use}: {error}.") from None
        super().__init__(config, fake_settings.spell(self.settings))

    def answers_plainly(self, rubric: Rubric) -> bool:
        return rubric.is_own  # it understands no prompt but the workbench's

    def _plain(self, request: Request) -> Request:
        form = request.form.in_plain_words
        return request if form is request.form else form.request(request.case)

    def beside_prompt(self, request: Request) -> str:
        keywords, plain = repr(request.case.details.get("keywords")), self._plain(request)
        return keywords if plain is request else keywords + plain.instructions + plain.data

    async def ask(self, request: Request) -> Reply:
        keywords, plain = request.case.details.get("keywords", ()), self._plain(request)
        text = fake_judge.reply(
            plain.instructions, plain.data, keywords, self.settings, request.attempt
        )
        return Reply(text, model=self.name)


class ModelJudge(Judge):
    endpoint: "Endpoint"

    def __init__(self, config: JudgeConfig) -> None:
        from workbench.judging.endpoint import Endpoint

        self.endpoint = Endpoint(config, {"temperature": 0}, config.reply_mode)
        self.model = self.endpoint.model
        self._is_served_fake = is_fake(self.model) and is_loopback(self.endpoint.url)
        # The endpoint is pinned, so that a later probe or re-check cannot end up somewhere else.
        config = config.model_copy(update={"base_url": self.endpoint.url})
        settings = json.dumps(config.parameters, sort_keys=True, default=str)
        super().__init__(config, config.use, self.endpoint.url, config.reply_mode, settings)

    def beside_prompt(self, request: Request) -> str | None:
        return (
            json.dumps(request.case.details.get("keywords", [])) if self._is_served_fake else None
        )

    def body(self, request: Request) -> dict[str, Any]:
        body = self.endpoint.dialect.body(request.messages, request.form.schema)
        if keywords := self.beside_prompt(request):
            body["metadata"] = {"keywords": keywords, "attempt": request.attempt}
        return body

    async def ask(self, request: Request) -> Reply:
        prompt = request.instructions + request.data
        return judges_reply(*await self.endpoint.complete(lambda: self.body(request), prompt))

    async def close(self) -> None:
        await self.endpoint.close()


def judges_reply(reply: Reply, message: dict[str, Any]) -> Reply:
    """The reply, fit to store. In tool mode it is in the call, if the server made one."""
    if not reply.error and (calls := tool_calls(message)):
        reply.text = "\n".join(arguments for _, arguments in calls)
    reply.text = fit_to_store(reply.text)
    return reply


class OwnJudge(Judge):
    own = True

    def __init__(self, config: JudgeConfig) -> None:
        self.code = UserCode(config.use, config.timeout)
        super().__init__(config, config.use, self.code.version)
        self.unseen = None if config.version else self.code.unseen
        self._only_now = f" {uuid4()}" if self.unseen else ""

    async def close(self) -> None:
        self.code.close()

    def _case(self, request: Request) -> dict[str, Any]:
        case = request.case.details.get("metadata", {}) | request.case.as_record()
        case |= {"rubric": request.form.rubric.name, "prompt": request.messages}
        return case | ({"criterion": request.form.criterion.name} if request.form.criterion else {})

    def beside_prompt(self, request: Request) -> str:
        return as_text(self._case(request)) + self._only_now

    async def ask(self, request: Request) -> Reply:
        case, started = self._case(request), monotonic()
        try:
            result = await self.code.call(case, as_text(case) + "\n")
        except CallFailed as failed:
            return Reply(str(failed), failed.error)
        if isinstance(result, bool):
            result = {"verdict": result}
        elif isinstance(result, int | float):
            result = {_field_for(result, request.form.rubric): result}
        elif isinstance(result, list) and len(result) == 2:
            result = {"reason": result[1], _field_for(result[0], request.form.rubric): result[0]}
        text = "" if result is None else fit_to_store(as_text(result))
        return Reply(text, model=self.name, seconds=monotonic() - started)


def _field_for(said: Any, rubric: Rubric) -> str:
    if isinstance(said, dict):
        return "scores"
    return "score" if rubric.kind == "scores" else "verdict"


def make_judge(config: JudgeConfig) -> Judge:
    refuse_keys_in(config)
    scheme = config.use.partition(":")[0]
    if scheme == "fake":
        return FakeJudge(config)
    if scheme == "openai":
        return ModelJudge(config)
    if scheme in ("py", "cmd"):
        return OwnJudge(config)
    raise WorkbenchError(f"There is no judge '{config.use}'. Use {FORMS}.")
