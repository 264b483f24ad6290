"""Dotted paths into nested JSON, such as `response.choices.0.text`."""

from typing import Any

MISSING: Any = object()


def dig(value: Any, path: str) -> Any:
    """The value at the path, or MISSING. A key that itself holds dots is found too."""
    if isinstance(value, dict) and path in value:
        return value[path]
    step, _, rest = path.partition(".")
    if isinstance(value, dict):
        inner = value.get(step, MISSING)
    elif (
        isinstance(value, list)
        and step.removeprefix("-").isdecimal()
        and -len(value) <= int(step) < len(value)
    ):
        inner = value[int(step)]
    else:
        return MISSING
    return dig(inner, rest) if rest and inner is not MISSING else inner
