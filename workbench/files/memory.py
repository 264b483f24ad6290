"""Cases that are in memory, and stand where a file would: dicts, or a data frame."""

from collections.abc import Iterable, Mapping
from ctypes import c_float
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

from pydantic_core import to_json, to_jsonable_python

from workbench.files.text import file_digest
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import storable


class Frame(Protocol):
    """A data frame of pandas or Polars."""

    @property
    def columns(self) -> Any: ...


Cases = str | PathLike[str] | Iterable[Mapping[str, Any]] | Frame


@dataclass
class Rows:
    records: list[dict[str, Any]]
    is_table: bool  # a frame read from a CSV still has its lists as text
    name: str = "rows"
    stem: str = "rows"

    def __str__(self) -> str:
        return "the rows"

    @cached_property
    def digest(self) -> str:
        return sha256(to_json(self.records)).hexdigest()


Origin = Path | Rows


def origin_of(cases: Cases | Rows) -> Origin:
    if isinstance(cases, Rows):
        return cases
    if isinstance(cases, str | PathLike):
        return Path(cases)
    records = _records_of(cases)
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise WorkbenchError(
                f"the rows, row {number}: expected a dict. Give a file, dicts or a data frame."
            )
    return Rows(records, is_table=hasattr(cases, "columns"))


def digest_of(origin: Origin) -> str:
    return origin.digest if isinstance(origin, Rows) else file_digest(origin)


def _records_of(cases: Any) -> list[Any]:
    if hasattr(cases, "to_dicts"):
        cases = cases.to_dicts()
    elif hasattr(cases, "reset_index"):
        if cases.columns.has_duplicates:
            raise WorkbenchError("The frame has a column twice. Rename one.")
        is_named = all(name and name not in cases.columns for name in cases.index.names)
        cases = cases.reset_index(drop=not is_named).to_dict("records")
    elif isinstance(cases, Mapping) or not isinstance(cases, Iterable):
        raise WorkbenchError("Give a file, a list of dicts, or a data frame of pandas or Polars.")
    return [plain(record) for record in cases]


def _as_written(number: float) -> float:
    """A column of 32 bits holds 0.7 as 0.699999988, which would miss a threshold of 0.7."""
    short = float(f"{number:.7g}")
    return short if c_float(short).value == number and not number.is_integer() else number


def plain(value: Any) -> Any:
    """The value as JSON would hold it. What stands for a gap, such as NaN, becomes None."""
    if isinstance(value, str):
        return storable(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return _as_written(float(value)) if value == value else None
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Mapping):
        return {str(key): plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return plain(to_jsonable_python(value, fallback=str))
