"""The parts of a message as each maker writes them: text, media, tool calls and their results."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic.alias_generators import to_snake

from workbench.model.calls import ARGUMENTS
from workbench.model.conversation import tool_call
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text

TEXT = ("text", "input_text", "output_text", "refusal", "text-plain")
REASONING = ("thinking", "redacted_thinking", "reasoning", "reasoning_text", "reasoning_content")
CALLS = ("_call", "_use")  # as in function_call, tool_call, web_search_call and tool_use
RESULTS = ("_call_output", "_call_response", "_result", "_response")
MEDIA = ("image", "audio", "video", "file", "document")
BLOBS = ("blob", "uri", "media", "inline_data", "file_data")  # these tell their medium themselves

OUTCOMES = ("output", "response", "content", "result")
IDS = ("call_id", "tool_call_id", "tool_use_id", "toolUseId", "toolCallId", "id")
BOOKKEEPING = ("type", "status", "name", "thought", "thought_signature", "cache_control", *IDS)


class Call(NamedTuple):
    call: dict[str, Any]


class Result(NamedTuple):
    text: str
    call_id: Any = None


Piece = str | Call | Result


class NotUnderstood(WorkbenchError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"a conversation holds {what}, which is not understood. Write it as text, or remove it."
        )


def first_of(record: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((record[name] for name in names if record.get(name) is not None), None)


def pieces_of(content: Any) -> Iterator[Piece]:
    """What a message's content holds, in its order. Reasoning is left out."""
    if isinstance(content, list):
        for part in content:
            yield from _pieces_of_part(part) if isinstance(part, dict) else pieces_of(part)
    elif isinstance(content, dict) and _is_a_part(content):
        yield from _pieces_of_part(content)
    elif isinstance(content, dict) and isinstance(content.get("parts"), list):
        yield from pieces_of(content["parts"])
    elif content is not None:
        yield as_text(content)


def _is_a_part(content: dict[str, Any]) -> bool:
    return content.get("type") in TEXT or is_a_step(content)


def is_a_step(part: dict[str, Any]) -> bool:
    """Whether it is a tool call, a result or reasoning, which may stand outside a message."""
    kind = part.get("type")
    return isinstance(kind, str) and (kind in REASONING or kind.endswith((*CALLS, *RESULTS)))


def _pieces_of_part(part: dict[str, Any]) -> Iterator[Piece]:
    if part.get("thought") is True:
        return
    if isinstance(part.get("type"), str):
        yield from _pieces_of_kind(part["type"].replace("tool-", "tool_"), part)
        return
    # Gemini and Bedrock name a part by its key.
    for key, value in part.items():
        kind = to_snake(key)
        if value is None or kind in BOOKKEEPING or kind.endswith(("_metadata", "_resolution")):
            continue
        yield from _pieces_of_kind(kind, value if isinstance(value, dict) else {kind: value})


def _pieces_of_kind(kind: str, part: dict[str, Any]) -> Iterator[Piece]:
    if kind in REASONING:
        return
    if kind in TEXT:
        text = first_of(part, ("text", "content", "refusal", "value"))
        if text is None and _rest_of(part):
            raise NotUnderstood(f"a text part with {', '.join(_rest_of(part))}")
        yield as_text(text or "")
    elif kind == "search_result":
        yield from pieces_of([part.get("title"), part.get("source"), part.get("content")])
    elif kind.endswith(RESULTS):
        yield result_of(part)
    elif kind.endswith(CALLS) or kind == "executable_code":
        yield from call_with_its_result(part, kind)
    elif medium := _medium(kind, part):
        yield from _placeholder(medium, part)
    else:
        raise NotUnderstood(f"a part of the type '{kind[:40]}'")


def _rest_of(part: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in part.items() if value and key not in BOOKKEEPING}


def call_with_its_result(call: Any, kind: str = "") -> Iterator[Piece]:
    """A call may carry its result along. A provider's own tool has no name but its kind."""
    if kind == "image_generation_call":
        call = call | {"result": "(image)"}
    yield call_of(call, name=kind.removesuffix("_call") or None)
    outcome = first_of(call, ("output", "outputs", "result", "results", "error"))
    if outcome is not None:
        yield Result(result_text(outcome), first_of(call, IDS))


def call_of(call: Any, name: str | None = None) -> Call:
    if not isinstance(call, dict):
        raise NotUnderstood(f"the tool call {as_text(call)[:40]}")
    inner = first_of(call, ("function", "custom"))
    function = inner if isinstance(inner, dict) else call
    name = first_of(function, ("name", "toolName", "tool_name", "tool", "function")) or name
    if not isinstance(name, str):
        raise NotUnderstood(f"a tool call with {', '.join(call)} but no name")
    arguments = first_of(function, ARGUMENTS)
    if arguments is None:
        rest = _rest_of(function).items()
        arguments = {key: value for key, value in rest if value != name and key not in OUTCOMES}
    return Call(tool_call(name, arguments, first_of(call, IDS)))


def result_of(part: dict[str, Any]) -> Result:
    outcome = first_of(part, OUTCOMES)
    is_wrapped = isinstance(outcome, dict) and len(outcome) == 1 and "type" not in part
    if is_wrapped and first_of(outcome, OUTCOMES) is not None:  # Gemini takes only an object
        outcome = first_of(outcome, OUTCOMES)
    if outcome is None:
        outcome = {key: value for key, value in _rest_of(part).items() if key != "role"} or ""
    text = result_text(outcome)
    if part.get("is_error") or part.get("status") == "error":
        text = f"(error) {text}"
    return Result(text, first_of(part, IDS))


def result_text(outcome: Any) -> str:
    """A tool may return any data, so whatever is no text or image stays JSON."""
    if not isinstance(outcome, list) or not any(map(_text_or_image, outcome)):
        return as_text(outcome)
    return "\n".join(_text_or_image(part) or as_text(part) for part in outcome)


def _text_or_image(part: Any) -> str | None:
    if not isinstance(part, dict):
        return None
    if part.get("type") in TEXT or part.keys() == {"text"}:
        text = first_of(part, ("text", "content"))
        return None if text is None else as_text(text)
    has_picture = not part.keys().isdisjoint(("source", "image_url", "data", "base64"))
    return "(image)" if has_picture and "image" in str(part.get("type")) else None


def _medium(kind: str, part: dict[str, Any]) -> str | None:
    told = str(first_of(part, ("modality", "mime_type", "mimeType")))
    if kind in BLOBS or kind == "file":
        return next((medium for medium in MEDIA if told.startswith(medium)), "file")
    name = kind.removeprefix("input_").removeprefix("output_").removesuffix("_url")
    return name if name in MEDIA else None


def _placeholder(medium: str, part: dict[str, Any]) -> Iterator[Piece]:
    """The medium by name, and any text that comes with it."""
    yield "(file)" if medium == "document" else f"({medium})"
    source = part.get("source")
    if isinstance(source, dict) and source.get("type") in ("text", "content"):
        yield from pieces_of([part.get("title"), first_of(source, ("data", "content"))])
    yield from pieces_of([part.get("context"), part.get("transcript"), part.get("text")])
