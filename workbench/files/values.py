"""What a cell means: verdict words, numbers, lists and conversations as people and tools write them."""

import ast
import math
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from workbench.files.limits import PYTHON_LITERAL_CHARACTERS
from workbench.model.conversation import Message, as_text, is_conversation
from workbench.model.errors import WorkbenchError

SPELLINGS = {
    "pass": "pass passed yes y true t ok correct right good ja j wahr bestanden richtig korrekt gut ✓ ✔ ✅",
    "fail": "fail failed no n false f incorrect wrong bad nein falsch nicht_bestanden durchgefallen schlecht ✗ ✘ ❌",
    "a": "a model_a output_a",
    "b": "b model_b output_b",
    "tie": "tie draw equal unentschieden gleich",
}
WORDS = {
    word.replace("_", " "): verdict
    for verdict, words in SPELLINGS.items()
    for word in words.split()
}
BLANKS = {"", "nan", "null", "none", "n/a", "na", "#n/a", "#nv", "-", "–"}
ROLES = {"human": "user", "ai": "assistant", "tool": "tool", "system": "system"}
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")


def is_absent(value: object) -> bool:
    """Null, or the NaN that pandas writes for it."""
    return value is None or value != value


def spelling(value: object) -> str:
    """A short cell, made comparable."""
    text = "" if value is None else str(value).lower()
    return text if text.isalnum() else " ".join(text.replace("_", " ").split())


def word(value: object) -> str:
    """Its spelling, or "" if that stands for a blank."""
    return "" if (text := spelling(value)) in BLANKS else text


def number(value: object) -> float | None:
    """With a decimal point or a decimal comma. Scores are small, so neither can mark thousands."""
    text = word(value).replace("−", "-")
    parsed = float(text.replace(",", ".")) if NUMBER.fullmatch(text) else math.nan
    return parsed if math.isfinite(parsed) else None


def verdict(value: object, own_words: Mapping[str, str]) -> str | None:
    """The verdict that a cell spells, if it spells one."""
    text = word(value)
    return (
        own_words.get(text)
        or WORDS.get(text)
        or {1.0: "pass", 0.0: "fail", None: None}.get(number(text))
    )


def flag(value: object, column: str) -> bool:
    meaning = verdict(value, {"x": "pass", "high": "pass", "hoch": "pass", "": "fail"} | LOW_RISK)
    if meaning not in ("pass", "fail"):
        raise WorkbenchError(
            f"'{as_text(value)[:40]}' in {column} is neither yes nor no. Correct it, or skip it with --map {column}=-."
        )
    return meaning == "pass"


LOW_RISK = dict.fromkeys(("low", "medium", "normal", "niedrig", "mittel"), "fail")


def structured(value: Any) -> Any:
    """A cell's list or object, written as JSON or as a Python literal; anything else as it is."""
    if isinstance(value, str) and value.startswith(("[", "{")) and value.endswith(("]", "}")):
        with suppress(ValueError):
            return from_json(value)
        if len(value) <= PYTHON_LITERAL_CHARACTERS:
            with (
                suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError),
                warnings.catch_warnings(),
            ):
                warnings.simplefilter("ignore")
                return from_json(as_text(ast.literal_eval(value)))
    return value


def items(value: Any) -> list[str]:
    """A list, or one cell separated by |."""
    value = structured(value)
    parts = value if isinstance(value, list) else as_text(value).split("|")
    return [text for part in parts if not is_absent(part) and (text := as_text(part).strip())]


def passages(value: Any, in_table: bool, separator: str) -> str:
    """Text, or a list of texts joined."""
    if in_table and isinstance(value, str) and value.startswith(("['", '["', "[]")):
        value = structured(value)
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return separator.join(value)
    return as_text(value)


def conversation(value: Any, in_table: bool = False) -> list[Message] | None:
    """Chat messages, in OpenAI's shape or in Ragas's."""
    if in_table and isinstance(value, str) and value.startswith(("[{", "[\n")):
        value = structured(value)
    if isinstance(value, dict):
        value = value.get(
            "messages", [value] if "content" in value or "tool_calls" in value else None
        )
    if not isinstance(value, list) or not all(isinstance(message, dict) for message in value):
        return None
    if all("role" not in m and "content" in m and str(m.get("type")) in ROLES for m in value):
        value = [
            {"role": ROLES[m["type"]]} | {k: m[k] for k in ("content", "tool_calls") if m.get(k)}
            for m in value
        ]
    return value if is_conversation(value) else None


def named_numbers(value: Any, column: str) -> dict[str, float]:
    """An object, or one cell such as `overall=8|safety=9`."""
    value = structured(value)
    if not isinstance(value, dict):
        value = dict(
            part.replace(">=", "=").replace(":", "=").partition("=")[::2] for part in items(value)
        )
    numbers = {
        name.strip(): parsed
        for name, given in value.items()
        if (parsed := number(given)) is not None
    }
    if len(numbers) < len(value):
        raise WorkbenchError(f"{column} needs names with numbers, such as overall=8|safety=9.")
    return numbers
