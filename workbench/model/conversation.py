"""Chat messages in OpenAI's shape, and the transcript that people and judges read."""

import json
from typing import Any

Message = dict[str, Any]


def is_conversation(value: object) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(
            isinstance(message, dict) and isinstance(message.get("role"), str) for message in value
        )
    )


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def content_text(content: object) -> str:
    """A message's content, which may be text, null or a list of parts."""
    if isinstance(content, list):
        return "\n".join(map(_part_text, content))
    return "" if content is None else as_text(content)


def _part_text(part: object) -> str:
    if isinstance(part, dict) and "type" in part:
        return as_text(part["text"]) if "text" in part else f"({as_text(part['type'])})"
    return as_text(part)


def tool_calls(message: Message) -> list[tuple[str, str]]:
    """The name and arguments of each call."""
    calls = message.get("tool_calls")
    functions = (
        [c.get("function", c) for c in calls if isinstance(c, dict)]
        if isinstance(calls, list)
        else []
    )
    return [
        (
            as_text(function.get("name", "")),
            as_text(function.get("arguments", function.get("args", ""))),
        )
        for function in functions
        if isinstance(function, dict)
    ]


def transcript(messages: list[Message]) -> str:
    if len(messages) == 1 and not tool_calls(messages[0]):
        return content_text(messages[0].get("content"))
    turns = []
    for message in messages:
        speaker, calls = message["role"].capitalize(), tool_calls(message)
        if (text := content_text(message.get("content"))) or not calls:
            turns.append(f"{speaker}: {text}")
        turns += [f"{speaker} calls {name}({arguments})" for name, arguments in calls]
    return "\n".join(turns)
