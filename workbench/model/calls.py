"""How a tool call is known where it is not in its usual place: by its keys, or in a text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from workbench.model.json_text import parsed

ARGUMENTS = ("arguments", "args", "input", "parameters")

# As in tool_calls, toolInvocations, tools_called, function_call and invalid_tool_calls.
CALLS = r"(?:invalid_?)?(?:tool|function)s?_?(?:calls?|called|invocations?|uses?)"
CALLS_KEY = re.compile(CALLS, re.IGNORECASE)

# Open models write their calls into the text. So does a log whose JSON was cut off.
FIRST_CALL = re.compile(
    rf"""<(?:tool_call>|functioncall>|function=)|\[TOOL_CALLS]|to=functions\.|["']{CALLS}["']""",
    re.IGNORECASE,
)
NAME = re.compile(
    r"""(?:["']name["']\s*:\s*["']|<function=|to=functions\.|\[TOOL_CALLS]|<tool_call>)([\w.-]+)"""
)


@lru_cache(maxsize=4096)
def holds_calls(key: str) -> bool:
    return bool(CALLS_KEY.fullmatch(key))


def as_call(record: dict[str, Any]) -> dict[str, Any] | None:
    """The call that an object is, if it has a tool's name and arguments."""
    fields = {key.removeprefix("tool").lstrip("._").lower(): v for key, v in record.items()}
    name = fields.get("name") or fields.get("")
    arguments = [fields[key] for key in ARGUMENTS if key in fields]
    if name and isinstance(name, str) and arguments:
        return {"name": name, "arguments": arguments[0]}
    return None


def written_calls(text: str) -> list[str]:
    """The names of the tools that an answer calls in its text."""
    first = FIRST_CALL.search(text)
    marked = NAME.findall(text, first.start()) if first else []
    return list(dict.fromkeys([*marked, *_called_in_json(parsed(text))]))


def _called_in_json(document: Any) -> Iterator[str]:
    if isinstance(document, list):
        for inner in document:
            yield from _called_in_json(inner)
    elif isinstance(document, dict):
        if call := as_call(document):
            yield call["name"]
        for key, inner in document.items():
            if key in ("calls", "call", "function") or holds_calls(key):
                yield from _called_in_json(inner)
