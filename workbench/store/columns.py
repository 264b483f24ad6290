"""Lists and mappings as the JSON of one column."""

from typing import Any

from pydantic_core import from_json, to_json


def pack(value: Any) -> str | None:
    """JSON for a column, or NULL where there is nothing to say."""
    return to_json(value, inf_nan_mode="null").decode() if value else None


def unpack(text: str | None) -> Any:
    return from_json(text) if text else {}
