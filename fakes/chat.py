"""The fake judge in the shape of OpenAI's chat completions."""

from functools import lru_cache
from typing import Any

from pydantic_core import from_json, to_json

from fakes import judge
from fakes.settings import Settings, parse

CHARACTERS_A_TOKEN = 4

Json = dict[str, Any]


class Rejected(Exception):
    """A request that gets an error instead of an answer."""

    def __init__(
        self, status: int, message: str, code: str, headers: dict[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers
        kind = "invalid_request_error" if status < 500 else "server_error"
        self.body = {"error": {"message": message, "type": kind, "param": None, "code": code}}


def read_object(content: bytes) -> Json:
    try:
        if isinstance(document := from_json(content), dict):
            return document
    except ValueError:
        pass
    raise Rejected(400, "The request is not a JSON object.", "invalid_json")


def complete(request: Json) -> Json:
    """The completion for a request. System messages are the instructions, and all others the data."""
    model, messages = str(request.get("model")), request.get("messages")
    settings = _settings(model)
    if not (
        isinstance(messages, list)
        and messages
        and all(isinstance(message, dict) for message in messages)
    ):
        raise Rejected(400, "messages must be a list of objects.", "invalid_messages")
    if request.get("stream"):
        raise Rejected(400, "The fake server does not support 'stream'.", "unsupported_parameter")
    instructions = "\n".join(_text(m) for m in messages if m.get("role") in ("system", "developer"))
    data = "\n".join(_text(m) for m in messages if m.get("role") not in ("system", "developer"))
    keywords, attempt = _metadata(request.get("metadata"))
    text = judge.reply(instructions, data, keywords, settings, attempt)
    tool = _forced_tool(request)
    finish = "tool_calls" if tool else "stop"
    limit = request.get("max_tokens") or request.get("max_completion_tokens")
    if isinstance(limit, int) and _tokens(text) > limit:
        text, finish = text.encode()[: 4 * limit].decode(errors="ignore"), "length"

    message: Json = {"role": "assistant", "content": text}
    if tool:
        call = {"id": "call_1", "type": "function", "function": {"name": tool, "arguments": text}}
        message |= {"content": None, "tool_calls": [call]}
    read, written = _tokens(instructions + data), _tokens(text)
    return {
        "id": "chatcmpl-fake",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "system_fingerprint": "fake",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        },
    }


@lru_cache(maxsize=64)
def _settings(model: str) -> Settings:
    name, _, settings = model.partition(":")
    if name != "fake":
        raise Rejected(
            404,
            f"The model '{model}' does not exist. Use fake or fake:SETTINGS.",
            "model_not_found",
        )
    try:
        return parse(settings)
    except ValueError as error:
        raise Rejected(
            404, f"The model '{model}' does not exist: {error}.", "model_not_found"
        ) from None


def _text(message: Json) -> str:
    content = message.get("content")
    if isinstance(content, list):
        return "\n".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return (
        content
        if isinstance(content, str)
        else ""
        if content is None
        else to_json(content).decode()
    )


def _metadata(metadata: Any) -> tuple[list[str], str]:
    """Key terms and attempt. Another client's metadata may mean something else, so what does not fit is ignored."""
    if not isinstance(metadata, dict):
        return [], ""
    try:
        keywords = from_json(metadata.get("keywords", "[]"))
    except (ValueError, TypeError):
        keywords = []
    return list(map(str, keywords)) if isinstance(keywords, list) else [], str(
        metadata.get("attempt", "")
    )


def _forced_tool(request: Json) -> str | None:
    match request.get("tool_choice"), request.get("tools"):
        case ({"function": {"name": str(name)}}, _) | (
            "required",
            [{"function": {"name": str(name)}}, *_],
        ):
            return name
    return None


def _tokens(text: str) -> int:
    """About as a tokenizer counts: never fewer than words, and more for scripts that take several bytes."""
    return max(len(text.split()), -(-len(text.encode()) // CHARACTERS_A_TOKEN))
