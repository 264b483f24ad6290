"""What a chat endpoint's answer really is. The SDK validates nothing, so every shape is met here."""

import json
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from workbench.judging.cuts import is_surely_cut, mark_as_cut
from workbench.judging.secrets import fit_to_store
from workbench.model.conversation import content_text
from workbench.model.json_text import as_text, storable
from workbench.model.judgment import Error, Reply
from workbench.model.paths import dig

OUT_OF_MONEY = re.compile(
    r"insufficient[ _](quota|credit|balance|funds)|credit[ _]balance|budget_exceeded"
    r"|(usage|spend|spending|billing_hard)[ _](limit|cap)"
    r"|budget has been exceeded|key limit exceeded"
    r"|(out of|all available|no remaining) credits|credits (are|have been) (depleted|exhausted)"
    r"|billing_not_active|arrearage",
    re.I,
)
PASSING_LIMIT = re.compile(r"per (second|minute)|rate_limit_exceeded", re.I)
BAD_KEY = re.compile(
    r"api[ _]key (not valid|expired)|api_key_invalid|invalid_api_key|valid api key", re.I
)
NO_MODEL = re.compile(
    r"model_not_found|DeploymentNotFound|(unknown|invalid|no such) model|not a valid model"
    r"|model\b[^.]{0,80}(not found|does not exist)",
    re.I,
)
TOO_LONG = re.compile(
    r"context_length|exceed_context_size|context (length|size|window)|prompt is too long", re.I
)
FILTERED = re.compile(r"content_filter|content_policy|moderation", re.I)
GAVE_UP_WAITING = (408, 504, 524)  # a gateway did, while the model may have gone on


@dataclass
class Problem(Exception):
    """An attempt that brought no completion."""

    status: int  # 0 where no response came
    body: str
    headers: dict[str, str] = field(default_factory=dict)
    prompt: str = ""  # that was sent

    @property
    def detail(self) -> Any:
        """The error object, from wherever this server puts it."""
        try:
            document = json.loads(self.body)
        except (ValueError, RecursionError):
            return self.body
        document = document[0] if isinstance(document, list) and document else document
        return document.get("error", document) if isinstance(document, dict) else document

    @property
    def message(self) -> str:
        detail = self.detail
        text = as_text(detail.get("message", detail) if isinstance(detail, dict) else detail)
        said = " ".join(fit_to_store(text).split())[:400]
        return f"HTTP {self.status}: {said}" if self.status else said

    @property
    def words(self) -> str:
        """What the server says of the cause, without what it repeats of the case."""
        said = re.sub(r'(?s)"input(_value)?":.*', "", self.body[:4000])
        return _without_quotes(said, self.prompt)

    @property
    def own_message(self) -> str:
        return _without_quotes(self.message, self.prompt)

    @property
    def cause(self) -> str:
        """money, key, model, rate, outage, rejected; or the Error of a case that cannot be judged."""
        status, words = self.status, self.words
        will_pass = status == 429 and PASSING_LIMIT.search(words)
        if status == 402 or (OUT_OF_MONEY.search(words) and not will_pass):
            return "money"
        # Here the status tells nothing, and the words have to.
        is_vague = status == 400 or (status == 200 and '"error"' in words)
        if status == 429:
            # A request that alone is over the limit for a minute will never get through.
            return Error.PROMPT_TOO_LONG if "Request too large" in words else "rate"
        if 400 <= status < 500 and FILTERED.search(words):
            return Error.REFUSED
        if status in (401, 403) or (is_vague and BAD_KEY.search(words)):
            return "key"
        if status == 413 or TOO_LONG.search(words):
            return Error.PROMPT_TOO_LONG
        if status in (404, 405) or 300 <= status < 400 or (is_vague and NO_MODEL.search(words)):
            return "model"
        return "rejected" if 400 <= status < 500 and status not in (408, 409) else "outage"

    @property
    def may_be_about_the_case(self) -> bool:
        """A firewall or an app turns a case away with the status of a wrong key or path."""
        is_named = BAD_KEY.search(self.words) or NO_MODEL.search(self.words)
        return self.status in (403, 404) and self.cause in ("key", "model") and not is_named

    @property
    def may_be_billed(self) -> bool:
        """Whether the model may have worked on the request."""
        return self.status in (0, 200, *GAVE_UP_WAITING)


class Unreachable(Problem):
    """No connection could be made."""

    @property
    def may_be_billed(self) -> bool:
        return False


@lru_cache(maxsize=8)
def _without_quotes(said: str, prompt: str) -> str:
    """Blank out any three words in a row that the prompt has too. Guardrails quote it."""
    asked = " ".join(re.findall(r"\w+", prompt))
    words = list(re.finditer(r"\w+", said))
    letters = list(said)
    for first, second, third in zip(words, words[1:], words[2:], strict=False):
        if f"{first[0]} {second[0]} {third[0]}" in asked:
            letters[first.start() : third.end()] = " " * (third.end() - first.start())
    return "".join(letters)


def read_completion(body: str | bytes, prompt: str) -> tuple[Reply, dict[str, Any]]:
    """The reply and the assistant's message in a 200's body. Raises Problem if it holds neither.

    Their text may still hold secrets, since checks have to see what an app really said.
    """
    # Leniently, since a model that stops inside a character should not spoil its reply.
    body = body if isinstance(body, str) else body.decode("utf-8-sig", errors="replace")
    try:
        document = json.loads(body)
        choice = document["choices"][0]
        finish = str(choice.get("finish_reason"))
        is_filtered = bool(FILTERED.match(finish))
        # Gemini sends no message if its filter struck, or thinking took all the tokens.
        has_ended_early = is_filtered or finish == "length"
        message = dict((choice.get("message") or {}) if has_ended_early else choice["message"])
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise _problem_in(body) from None
    if finish == "error":
        raise Problem(200, as_text(choice.get("error", document)))
    text, refusal = _said_in(message)
    reply = Reply(text, model=_name(document, "model"))
    reply.fingerprint = _name(document, "system_fingerprint")
    reply.prompt_tokens, reply.completion_tokens = _tokens(document)
    if refusal or is_filtered:
        reply.error, reply.text = Error.REFUSED, refusal or text
    elif is_surely_cut(prompt, reply):
        mark_as_cut(prompt, reply)
    elif finish == "length":
        reply.error = Error.CUT_OFF
    return reply, message


def _problem_in(body: str) -> Problem:
    """Some servers send their errors as a 200, with the real status inside."""
    problem = Problem(200, body)
    code = dig(problem.detail, "code")
    if isinstance(code, int) and 400 <= code < 600:
        problem.status = code
    return problem


def _said_in(message: dict[str, Any]) -> tuple[str, str]:
    """A message's text without its reasoning, and any refusal."""
    content, refusal = message.get("content"), message.get("refusal")
    if isinstance(content, list):
        refusals = [part.get("refusal") for part in content if dig(part, "type") == "refusal"]
        refusal = refusals[0] if refusals else refusal
        left_out = ("thinking", "reasoning", "refusal")
        content = [part for part in content if dig(part, "type") not in left_out]
    return storable(content_text(content)), storable(as_text(refusal or ""))


def _name(document: Any, path: str) -> str | None:
    value = dig(document, path)
    return fit_to_store(value) if isinstance(value, str) else None


def _tokens(document: Any) -> tuple[int | None, int | None]:
    """Those of the prompt and of the reply. Some servers show reasoning only in the total."""
    read, written, total = (
        _count(document, f"usage.{kind}_tokens") for kind in ("prompt", "completion", "total")
    )
    if not (read or written or total):  # a server that does not count may still send zeros
        return None, None
    if read is not None and total is not None:
        written = max(written or 0, total - read)
    return read, written


def _count(document: Any, path: str) -> int | None:
    value = dig(document, path)
    return value if type(value) is int and 0 <= value < 2**40 else None
