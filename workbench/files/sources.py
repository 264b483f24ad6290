"""Opening a case file of any format. Each gives plain records, one or more runs' worth."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from workbench.files.fields import field_of
from workbench.files.limits import LINE_CHARACTERS, NESTING_DEPTH, WHOLE_FILE_BYTES
from workbench.files.tables import Records, read_delimited, read_workbook
from workbench.files.text import lines, open_text, refuse_over
from workbench.files.values import conversation
from workbench.model.errors import WorkbenchError

SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".log", ".json", ".xlsx", ".eval")


@dataclass
class Source:
    records: Records
    is_table: bool = False  # every cell is text, and a blank one means nothing
    tool: str | None = None
    suffix: str = ""  # for the run's name, where one file holds several
    judge: str | None = None
    app: str | None = None
    mapping: dict[str, str] = field(default_factory=dict)  # field -> column, as if given with --map


def open_sources(path: Path, mapped: Iterable[str] = (), sheet: str | None = None) -> list[Source]:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise WorkbenchError(
            "this is a folder or a pipe. Name a file."
            if path.exists()
            else "there is no such file."
        )
    if suffix not in SUFFIXES:
        raise WorkbenchError(
            "unknown format. Use .csv, .tsv, .json, .jsonl or .xlsx, or Inspect's .eval."
        )
    if suffix in (".csv", ".tsv", ".txt"):
        return [Source(read_delimited(path, mapped), is_table=True)]
    if suffix == ".xlsx":
        return [Source(read_workbook(path, mapped, sheet), is_table=True)]
    if suffix == ".eval":
        from workbench.files.tools import read_inspect_archive

        return _from_tool("Inspect", read_inspect_archive(path))
    # People mix up the two JSON suffixes, so the first lines decide.
    with open_text(path) as file:
        beginnings = filter(str.strip, iter(lambda: file.readline(LINE_CHARACTERS), ""))
        first, second = next(beginnings, ""), next(beginnings, "")
    is_whole_record = first.lstrip().startswith("{") and first.strip() != "{"
    if is_whole_record and (
        suffix != ".json" or (first.rstrip().endswith("}") and second.startswith("{"))
    ):
        return [Source(_json_lines(path))]
    return _json_document(path) if first else [Source(iter(()))]


def _parsed(text: str, where: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        cause = str(error).replace("at line 1 column", "at column") if where else str(error)
        if "recursion" in cause:
            raise WorkbenchError(
                f"{where}nested deeper than the limit of {NESTING_DEPTH} levels."
            ) from None
        raise WorkbenchError(f"{where}not valid JSON ({cause}). Mend it there.") from None


def _record(value: Any, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise WorkbenchError(f'{where}expected an object, such as {{"input": ..., "output": ...}}.')
    return value


def _json_lines(path: Path) -> Records:
    with open_text(path) as file:
        for number, line in enumerate(lines(file), 1):
            if text := line.strip().lstrip("\ufeff"):
                where = f"row {number}: "
                yield number, _record(_parsed(text, where), where)


def _json_document(path: Path) -> list[Source]:
    from workbench.files.tools import recognise

    refuse_over(path, WHOLE_FILE_BYTES, "Save it as JSONL, which has no limit.")
    with open_text(path) as file:
        document = _parsed(file.read(), "")
    if recognised := recognise(document):
        return _from_tool(*recognised)
    rows = _rows_of(document) if isinstance(document, dict) else document
    return [Source(_items(rows if isinstance(rows, list) else [rows]))]


def _rows_of(document: dict[str, Any]) -> list[Any]:
    """An object may hold columns, be the only case, or wrap the list of cases, as in {"examples": [...]}."""
    columns = list(document.values())
    if len(columns) > 1 and all(
        isinstance(c, dict) and all(map(str.isdecimal, c)) for c in columns
    ):  # from pandas
        return [{name: column.get(row) for name, column in document.items()} for row in columns[0]]
    texts = [value for name, value in document.items() if field_of(name) in ("input", "output")]
    are_columns = all(isinstance(c, list) for c in columns) and len(set(map(len, columns))) == 1
    if texts and are_columns and not conversation(texts[0]):
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    lists = [
        name
        for name, value in document.items()
        if isinstance(value, list) and value and type(value[0]) is dict
    ]
    if not lists or any(isinstance(text, str) or conversation(text) for text in texts):
        return [document]
    if len(lists) > 1:
        raise WorkbenchError(
            f"{' and '.join(lists)} could each be the list of cases. Keep only one."
        )
    return list(document[lists[0]])


def _items(values: list[Any]) -> Iterator[tuple[int, dict[str, Any]]]:
    return ((number, _record(value, f"row {number}: ")) for number, value in enumerate(values, 1))


def _from_tool(tool: str, parts: list[Any]) -> list[Source]:
    return [
        Source(_items(part.records), False, tool, part.name, part.judge, part.app) for part in parts
    ]
