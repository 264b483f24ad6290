"""How a tool call is known where it is not in its usual place: by its keys, or in a text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from workbench.model.json_text import as_text, parsed
from workbench.model.names import normalised

ARGUMENTS = ("arguments", "args", "input", "parameters", "params", "tool_input")

# As in tool_calls, toolInvocations, tools_called, function_call and invalid_tool_calls.
CALLS = (
    r"(?:(?:invalid_?)?(?:tool|function)s?[_-]?(?:calls?|called|invocations?|use[sd]?)"
    r"|intermediate_steps)"
)
CALLS_KEY = re.compile(CALLS, re.IGNORECASE)

# Open models write their calls into the text. So does a log whose JSON was cut off.
FIRST_CALL = re.compile(
    r"<tool_call>|<functioncall>|<function=|\[TOOL_CALLS]|to=functions\.|tool_calls=\["
    rf"""|["']{CALLS}["']""",
    re.IGNORECASE,
)
NAME = re.compile(
    r"""(?:\b(?:name|tool|tool_?[nN]ame)["']?\s*[:=]\s*["']"""
    r"|<function=|to=functions\.|\[TOOL_CALLS]|<tool_call>)([\w.-]+)"
)
REACT = re.compile(r"^Action: *([\w.-]+)\s*^Action Input:", re.MULTILINE)
BARE_NAME = re.compile(r"[^\W\d][\w.-]*")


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


def call_in_row(row: dict[str, Any]) -> dict[str, Any] | None:
    """The call in a log's row, where a column that names a tool is enough."""
    named = row.get("tool_name") or row.get("tool")
    return as_call(row) or ({"name": named} if isinstance(named, str) else None)


def calls_in(message: dict[str, Any]) -> list[Any]:
    """What stands beside a message's content as its calls."""
    calls: list[Any] = []
    for key, given in message.items():
        if holds_calls(key) and given and not isinstance(given, int):  # a number counts them
            if isinstance(given, str) and parsed(given) is not None:
                given = parsed(given)
            calls += map(_with_its_result, given if isinstance(given, list) else [given])
    raw = message.get("additional_kwargs")
    return calls_in(raw) if isinstance(raw, dict) and not calls else calls


def _with_its_result(step: Any) -> Any:
    """LangChain's step is a pair of a call and its result."""
    is_a_pair = isinstance(step, list) and len(step) == 2 and isinstance(step[0], dict)
    return step[0] | {"result": step[1]} if is_a_pair else step


def marked_calls(text: str) -> list[str]:
    first = FIRST_CALL.search(text)
    return REACT.findall(text) + (NAME.findall(text, first.start()) if first else [])


def written_calls(text: str) -> list[str]:
    """The names of the tools that an answer calls in its text."""
    return list(dict.fromkeys([*marked_calls(text), *_called_in_json(parsed(text))]))


def is_a_column_of_calls(column: str) -> bool:
    return holds_calls(normalised(column))


def listed_calls(cell: Any) -> list[str]:
    """The tools in a column of calls: whole calls, or only their names."""
    text = as_text(cell)
    return (NAME if "{" in text or "(" in text else BARE_NAME).findall(text) if cell else []


def _called_in_json(document: Any) -> Iterator[str]:
    if isinstance(document, list):
        for inner in document:
            yield from _called_in_json(inner)
    elif isinstance(document, dict):
        if call := as_call(document):
            yield call["name"]
        for key, inner in document.items():
            if holds_calls(key) and isinstance(inner, list):
                yield from (name for name in inner if isinstance(name, str))
            if key in ("calls", "call", "function") or holds_calls(key):
                yield from _called_in_json(inner)
