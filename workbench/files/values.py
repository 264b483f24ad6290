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
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text, parsed, storable
from workbench.model.names import composed

SPELLINGS = {
    "pass": (
        "pass passed yes y true t ok correct right good ja j wahr bestanden richtig korrekt gut"
        " ✓ ✔ ✅"
    ),
    "fail": (
        "fail failed no n false f incorrect wrong bad nein falsch nicht_bestanden durchgefallen"
        " schlecht ✗ ✘ ❌"
    ),
    "a": "a model_a output_a answer_a response_a a>b",
    "b": "b model_b output_b answer_b response_b b>a",
    "tie": "tie draw equal unentschieden gleich a=b tie_(bothbad)",
}
WORDS = {
    word.replace("_", " "): verdict
    for verdict, words in SPELLINGS.items()
    for word in words.split()
}
BLANKS = {"", "nan", "null", "none", "n/a", "na", "#n/a", "#nv", "-", "–"}
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")
COMMA = re.compile(r"(?<!\d),|,(?!\d)")  # but none inside a number
QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
# NumPy prints an array without commas between its items, and names it inside an object.
NO_COMMA = re.compile(rf"""(?P<item>{QUOTED.pattern}|[}}\]])(?P<gap>\s+(?=['"{{\[]))?""")
ARRAY = re.compile(rf"(?P<text>{QUOTED.pattern})|array(?=\()|,\s*dtype=[^)]*")


def is_absent(value: object) -> bool:
    """Null, or the NaN that pandas writes for it."""
    return value is None or value != value


def spelling(value: object) -> str:
    """A short cell, made comparable."""
    text = "" if value is None else composed(str(value)).lower()
    return text if text.isalnum() else " ".join(text.replace("_", " ").split())


def word(value: object) -> str:
    """Its spelling, or "" if that stands for a blank."""
    return "" if (text := spelling(value)) in BLANKS else text


def number(value: object) -> float | None:
    """With a decimal point or a decimal comma. Scores are small, so neither can mark thousands."""
    text = word(value).replace("−", "-")
    found = float(text.replace(",", ".")) if NUMBER.fullmatch(text) else math.nan
    return found if math.isfinite(found) else None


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
    """A cell's list or object, written as JSON or as Python prints it; anything else as it is."""
    if not (isinstance(value, str) and value.startswith(("[", "{")) and value.endswith(("]", "}"))):
        return value
    if (document := parsed(value)) is not None:
        return document
    if len(value) <= PYTHON_LITERAL_CHARACTERS:
        with (
            suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore")
            return from_json(storable(as_text(ast.literal_eval(_without_numpy(value)))))
    return value


def _without_numpy(printed: str) -> str:
    plain = ARRAY.sub(lambda found: found["text"] or "", printed)
    return NO_COMMA.sub(lambda found: f"{found['item']}, " if found["gap"] else found[0], plain)


def items(value: Any) -> list[str]:
    """A list, or one cell separated by |."""
    value = structured(value)
    parts = value if isinstance(value, list) else as_text(value).split("|")
    return [text for part in parts if not is_absent(part) and (text := as_text(part).strip())]


def keywords(value: Any) -> list[str]:
    """Like `items`, but a cell without | may be separated by commas."""
    value = structured(value)
    return items(COMMA.split(value) if isinstance(value, str) and "|" not in value else value)


def listed(value: Any, in_table: bool) -> Any:
    """The list that a table's cell holds, if it is one of texts or objects."""
    starts = ("['", '["', "[]", "[{", "[\n")
    is_list = in_table and isinstance(value, str) and value.startswith(starts)
    return structured(value) if is_list else value


def named_numbers(value: Any, column: str) -> dict[str, float]:
    """An object, or one cell such as `overall=8|safety=9`."""
    value = structured(value)
    if not isinstance(value, dict):
        value = dict(
            part.replace(">=", "=").replace(":", "=").partition("=")[::2] for part in items(value)
        )
    numbers = {
        name.strip(): found for name, given in value.items() if (found := number(given)) is not None
    }
    if len(numbers) < len(value):
        raise WorkbenchError(f"{column} needs names with numbers, such as overall=8|safety=9.")
    return numbers
