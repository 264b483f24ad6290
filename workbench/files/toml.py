"""TOML files into validated models, with each mistake named at its line."""

import re
import tomllib
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from workbench.files.limits import SETTINGS_BYTES
from workbench.files.text import naming, open_text, refuse_over
from workbench.model.errors import WorkbenchError

Model = TypeVar("Model", bound=BaseModel)

TABLE = re.compile(r"\s*(\[\[?)\s*([^\[\],]+?)\s*\]\]?\s*(#.*)?$")
KEY = re.compile(r"""\s*([\w."' -]+?)\s*=""")


def read_source(path: Path) -> str:
    with naming(path):
        refuse_over(path, SETTINGS_BYTES, "Is it the right file?")
        with open_text(path) as file:
            return file.read().replace("\r\n", "\n").replace("\r", "\n")


def parse(
    model: type[Model], source: str, where: str, defaults: dict[str, Any] | None = None
) -> Model:
    """`where` names the source in messages."""
    try:
        return model.model_validate((defaults or {}) | tomllib.loads(source))
    except ValidationError as invalid:
        mistakes = [f"{where}, {_describe(error, source, model)}" for error in invalid.errors()]
        # Where an item is wrong, pydantic also finds its list too short, which only confuses.
        raise WorkbenchError(
            "\n".join([m for m in mistakes if "after validation" not in m][:10] or mistakes)
        ) from None
    except (ValueError, RecursionError) as error:
        raise WorkbenchError(f"{where}: not valid TOML: {error}.") from None


def _describe(error: Any, source: str, model: type[BaseModel]) -> str:
    mistake = error.get("ctx", {}).get("error")
    path = [*error["loc"], *getattr(mistake, "where", ())]
    key = next((step for step in reversed(path) if isinstance(step, str)), "")
    if error["type"] == "extra_forbidden":
        schema = model.model_json_schema()
        known = {
            name
            for part in (schema, *schema.get("$defs", {}).values())
            for name in part.get("properties", ())
        }
        guess = get_close_matches(key, known - {key}, n=1)
        message = f"unknown key '{key}'" + (f"; did you mean '{guess[0]}'?" if guess else ".")
        if key in schema["properties"]:
            message = f"unknown key '{key}' in this table; move it above the first [table]."
    elif error["type"] == "missing":
        message = f"'{key}' is missing."
    elif error["type"] == "string_pattern_mismatch":
        message = f"{key}: use up to 64 letters, digits, spaces, dots or dashes."
    else:
        message = f"{mistake}." if mistake else f"{key}: {error['msg']}."
    return f"line {line_of(source, path)}: {message}"


def line_of(source: str, path: Sequence[str | int]) -> int:
    """The line of the key at this path, or else of the nearest table round it."""
    places: dict[tuple[str, ...], int] = {}
    table: tuple[str, ...] = ()
    repeats: dict[tuple[str, ...], int] = {}
    for number, line in enumerate(source.split("\n"), 1):
        if header := TABLE.match(line):
            table = _steps(header[2])
            if header[1] == "[[":
                repeats[table] = repeats.get(table, -1) + 1
                table += (str(repeats[table]),)
            elif table[:1] in repeats:
                table = (table[0], str(repeats[table[:1]]), *table[1:])
            found = table
        elif key := KEY.match(line):
            found = table + _steps(key[1])
        else:
            continue
        for length in range(1, len(found) + 1):
            places.setdefault(found[:length], number)
    steps = tuple(map(str, path))
    return next((places[steps[:n]] for n in range(len(steps), 0, -1) if steps[:n] in places), 1)


def _steps(dotted: str) -> tuple[str, ...]:
    return tuple(step.strip(" \"'") for step in dotted.split("."))
