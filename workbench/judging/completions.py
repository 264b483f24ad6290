"""What a chat endpoint's answer really is. The SDK validates nothing, so every shape is met here."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from workbench.judging.secrets import redact
from workbench.model.conversation import content_text
from workbench.model.json_text import as_text
from workbench.model.judgment import Error, Reply
from workbench.model.paths import dig

OUT_OF_MONEY = re.compile(
    r"insufficient_quota|credit_balance_exhausted|organization_usage_limit_exceeded|_spend_limit_exceeded"
    r"|credit balance is too low"
)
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
CJK = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]")
SMALLEST_WINDOW = 1000
USUAL_WINDOWS = (2048, 4096, 8192)


@dataclass
class Problem(Exception):
    """An attempt that brought no completion."""

    status: int  # 0 where no response came
    body: str
    headers: dict[str, str] = field(default_factory=dict)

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
        return (f"HTTP {self.status}: " if self.status else "") + " ".join(redact(text).split())[
            :400
        ]

    @property
    def cause(self) -> str:
        """money, key, model, rate, outage, rejected; or the Error of a case that cannot be judged."""
        body = self.body[:4000]
        if self.status == 402 or OUT_OF_MONEY.search(body):
            return "money"
        # Here the status tells nothing, and the words have to.
        is_vague = self.status == 400 or (self.status == 200 and '"error"' in body)
        if self.status == 429:
            # A request that alone is over the limit for a minute will never get through.
            return Error.PROMPT_TOO_LONG if "Request too large" in body else "rate"
        if 400 <= self.status < 500 and FILTERED.search(body):
            return Error.REFUSED
        if self.status in (401, 403) or (is_vague and BAD_KEY.search(body)):
            return "key"
        if self.status == 413 or TOO_LONG.search(body):
            return Error.PROMPT_TOO_LONG
        if (
            self.status in (404, 405)
            or 300 <= self.status < 400
            or (is_vague and NO_MODEL.search(body))
        ):
            return "model"
        return (
            "rejected" if 400 <= self.status < 500 and self.status not in (408, 409) else "outage"
        )


def read_completion(body: str | bytes, prompt: str) -> tuple[Reply, dict[str, Any]]:
    """The reply and the assistant's message in a 200's body. Raises Problem if it holds neither."""
    # Leniently, since a model that stops inside a character should not spoil its reply.
    body = body if isinstance(body, str) else body.decode("utf-8-sig", errors="replace")
    try:
        document = json.loads(body)
        choice = document["choices"][0]
        message, finish = dict(choice["message"]), choice.get("finish_reason")
    except (ValueError, TypeError, LookupError, RecursionError):
        problem = Problem(200, body)
        if isinstance(code := dig(problem.detail, "code"), int) and 400 <= code < 600:
            problem.status = code
        raise problem from None
    if finish == "error":
        raise Problem(200, as_text(choice.get("error", document)))

    def typed(path: str, kind: Any) -> Any:
        value = dig(document, path)
        if type(value) is not kind:
            return None
        return redact(value) if kind is str else value if 0 <= value < 2**40 else None

    if isinstance(content := message.get("content"), list):
        parts = [(dig(part, "type"), part) for part in content]
        content = [part for kind, part in parts if kind not in ("thinking", "reasoning", "refusal")]
        message["refusal"] = next(
            (p.get("refusal") for kind, p in parts if kind == "refusal"), message.get("refusal")
        )
    reply = Reply(
        redact(content_text(content)),
        model=typed("model", str),
        fingerprint=typed("system_fingerprint", str),
        prompt_tokens=typed("usage.prompt_tokens", int),
        completion_tokens=typed("usage.completion_tokens", int),
    )
    if message.get("refusal") or finish == "content_filter":
        reply.error, reply.text = (
            Error.REFUSED,
            redact(as_text(message.get("refusal") or reply.text)),
        )
    elif finish == "length":
        reply.error = Error.CUT_OFF
    elif reply.prompt_tokens and _was_cut(
        prompt, reply.prompt_tokens, "ollama" in (reply.fingerprint or "")
    ):
        reply.error = Error.PROMPT_CUT
        reply.text = (
            f"The server read only {reply.prompt_tokens} tokens of a prompt of {len(prompt)} characters. "
            f"Raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH). It replied: {reply.text}"
        )
    return reply, message


def _was_cut(prompt: str, counted: int, is_ollama: bool) -> bool:
    """Some servers silently drop what does not fit. It shows only in their count of prompt tokens."""
    if len(prompt) < 2 * SMALLEST_WINDOW:
        return False
    # No tokenizer gets by with fewer tokens than this.
    fewest = max(
        len(words := prompt.split()), sum(map(len, words)) / 16, len(CJK.findall(prompt)) / 2
    )
    fills_a_window = any(0 <= window - counted <= 2 for window in USUAL_WINDOWS)
    # A whole prompt may have a window's size by chance, and English runs at a little over 4 characters a token.
    looks_longer = len(prompt) > (4 if is_ollama else 5) * counted
    return (fewest > SMALLEST_WINDOW and counted < 0.9 * fewest) or (
        fills_a_window and looks_longer
    )
