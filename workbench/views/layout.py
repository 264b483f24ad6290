"""JSON laid out for a reader: a value a line, and indentation in place of brackets."""

import json
import re
from collections.abc import Iterator
from typing import Any

from workbench.model.json_text import as_text, storable

LARGEST = 200_000  # characters; more would keep a key waiting
SHORT_LIST = 60
INDENT = "  "
# Without its quotes, such a text would pass for something else.
AMBIGUOUS = re.compile(r"|-?[\d.]+(?:[eE][-+]?\d+)?|true|false|null|\s.*|.*\s|[\[{\"].*", re.DOTALL)


class Number(str):
    """As it was written, with all of its digits."""


class Fields(list[tuple[str, Any]]):
    """An object's pairs, among which a key may stand twice."""


def laid_out(text: str) -> str | None:
    """The layout of the object or list that a text holds. None for any other text."""
    if len(text) > LARGEST or not text.lstrip().startswith(("{", "[")):
        return None
    try:
        document = json.loads(text, object_pairs_hook=Fields, parse_int=Number, parse_float=Number)
        return storable("\n".join(_lines(document)))
    except (ValueError, RecursionError):
        return None


def _lines(value: Any) -> Iterator[str]:
    short = _on_one_line(value)
    if short is not None:
        yield from short.split("\n")
    elif isinstance(value, Fields):
        for key, inner in value:
            yield from _field(key, inner)
    else:
        for item in value:
            first, *rest = _lines(item)
            yield f"- {first}"
            yield from (INDENT + line for line in rest)


def _field(key: str, value: Any) -> Iterator[str]:
    inner = list(_lines(value))
    if _on_one_line(value) is None:
        yield f"{key}:"
    else:
        yield f"{key}: {inner.pop(0)}"
    yield from (INDENT + line for line in inner)


def _on_one_line(value: Any) -> str | None:
    """A plain value, or a short list of such. None for what needs lines of its own."""
    if isinstance(value, Fields):
        return None if value else "{}"
    if not isinstance(value, list):
        return _plain(value)
    if any(isinstance(item, list) for item in value):
        return None
    items = list(map(_plain, value))
    line = f"[{', '.join(items)}]"
    return None if len(line) > SHORT_LIST or any("," in item for item in items) else line


def _plain(value: Any) -> str:
    if isinstance(value, str) and not isinstance(value, Number) and AMBIGUOUS.fullmatch(value):
        return json.dumps(value, ensure_ascii=False)
    return as_text(value)
