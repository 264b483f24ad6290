"""What every reader gives back, and the few things that they share."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from workbench.model.errors import WorkbenchError

Record = dict[str, Any]


@dataclass
class Part:
    """One run's worth of a file: one app version, judged in one way."""

    name: str  # suffix for the run's name; "" when the file gives just one run
    records: list[Record]
    judge: str | None
    app: str | None


class Shape(BaseModel):
    """The fields of another tool's JSON that we use, in camel or snake case. The rest is ignored."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, defer_build=True)


@contextmanager
def reading(what: str, remedy: str) -> Iterator[None]:
    """Turns whatever is wrong with a file into one message."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top level"
        # Pydantic would name our class, which means nothing to the user.
        cause = "Input should be an object" if first["type"] == "model_type" else first["msg"]
        raise WorkbenchError(f"cannot read this {what}: at {place}: {cause}. {remedy}") from error
    except (ValueError, RecursionError) as error:
        raise WorkbenchError(f"cannot read this {what}: {error}. {remedy}") from error


def named(parts: list[Part]) -> list[Part]:
    """Gives the parts distinct names that need no quoting in a shell."""
    slugs = (re.sub(r"[^\w.]+", "-", part.name).strip("-").lower() or "part" for part in parts)
    for part, name in zip(parts, unique(slugs), strict=True):
        part.name = name if len(parts) > 1 else ""
    return parts


def unique(names: Iterable[str]) -> list[str]:
    """a, b, a -> a, b, a-2"""
    uses: Counter[str] = Counter()
    for wanted in names:
        name = wanted
        while name in uses:
            uses[wanted] += 1
            name = f"{wanted}-{uses[wanted]}"
        uses[name] = 1
    return list(uses)


def present(**fields: Any) -> Record:
    """Leaves out what is absent. Empty text stays: an empty output is still an output."""
    return {key: value for key, value in fields.items() if value not in (None, {}, [])}


def text(value: Any) -> str | None:
    return (
        value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    )


def joined(value: Any, separator: str = "\n\n") -> str | None:
    """One text, or a list of them, as one text; None when there is none."""
    return (
        separator.join(filter(None, map(text, value if isinstance(value, list) else [value])))
        or None
    )


def verdict(passed: bool) -> str:
    return "pass" if passed else "fail"


def tool_call(name: str, arguments: Any) -> Record:
    return {"type": "function", "function": {"name": name, "arguments": text(arguments or {})}}
