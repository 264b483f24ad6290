"""JSON inside text: reading it, writing it, and laying it out for a reader."""

import json
import re
from typing import Any

from pydantic_core import from_json

# The first two alternatives step over an escaped backslash and a whole pair.
SURROGATES = re.compile(
    r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(?P<half>\\ud[89a-f]\w\w)", re.IGNORECASE
)
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[,:]\s*|\s+')


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def mended(document: str) -> str:
    """The JSON with � for each half of a character, as when a log cuts an emoji in two."""
    return SURROGATES.sub(lambda found: r"\ufffd" if found["half"] else found[0], document)


def storable(text: str) -> str:
    """The text with � for each half of a character, which no database or screen takes."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def parsed(text: str) -> Any:
    """The list or object that a text holds as JSON, or else None."""
    if not text.lstrip().startswith(("[", "{")):
        return None
    try:
        return from_json(mended(text) if "\\u" in text else text)
    except ValueError:
        return None


def tidied(text: str) -> str:
    """JSON on one line, with letters in place of \\u escapes. Other text stays as it is.

    It works on the text, so that numbers keep their digits and a repeated key stays.
    """
    document = parsed(text)
    if document is None or text == as_text(document):
        return text
    return TOKEN.sub(_tidy_token, text)


def _tidy_token(found: re.Match[str]) -> str:
    token = found[0]
    if token.startswith('"'):
        return json.dumps(from_json(mended(token)), ensure_ascii=False) if "\\" in token else token
    return f"{token[0]} " if token[0] in ",:" else ""
