"""JSON and JSONL files: where in them the cases stand."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from shlex import quote
from typing import Any

from pydantic_core import from_json

from workbench.files import advice
from workbench.files.fields import is_known
from workbench.files.limits import LINE_CHARACTERS, MB, NESTING_DEPTH, WHOLE_FILE_BYTES
from workbench.files.options import Reading
from workbench.files.source import Record, Source
from workbench.files.spans import spans_in
from workbench.files.tables import Records, numbered
from workbench.files.text import lines, open_text, refuse_over
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import mended
from workbench.model.names import field_of
from workbench.model.paths import dig
from workbench.model.shapes import TURNS, chat_of

KEY = "key"  # the column for the names in an object of objects
TOO_LARGE = "Save it as JSONL, which has no limit."


def sources(path: Path, encoding: str, reading: Reading, is_document: bool) -> list[Source]:
    source = Source(iter(()), encoding=encoding)
    # People mix up the two JSON suffixes, so the first lines decide.
    with open_text(path, encoding) as file:
        beginnings = map(_bare, iter(lambda: file.readline(LINE_CHARACTERS), ""))
        filled = filter(None, beginnings)
        first, second = next(filled, ""), next(filled, "")
    is_one_of_many = first[-1:] + second[:1] in ("}{", "][")
    is_a_record = first.startswith("{") and first != "{" and not is_document
    if is_one_of_many or is_a_record:
        source.records = _json_lines(path, source, reading.records)
        return _of_promptfoo(source) or [source]
    return _document(path, source, reading) if first else [source]


def _bare(line: str) -> str:
    return line.strip().lstrip("\ufeff")


def _parsed(text: str, where: str, source: Source) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        cause = str(error).replace("at line 1 column", "at column") if where else str(error)
    if (whole := mended(text)) != text:
        if not source.notices:
            source.notices.append(
                f"{where or 'somewhere, '}half a character, as from a cut emoji, is read as �. "
                "So are any others."
            )
        return _parsed(whole, where, source)
    if "recursion" in cause:
        raise WorkbenchError(f"{where}nested deeper than the limit of {NESTING_DEPTH} levels.")
    raise WorkbenchError(f"{where}not valid JSON ({cause}). Mend it there.")


def _record(value: Any, number: int) -> Record:
    if isinstance(value, dict):
        return value
    if isinstance(value, list) and value and chat_of(value):
        return {"messages": value}
    if isinstance(value, list) and value:
        return dict(zip(numbered(len(value)), value, strict=True))
    raise WorkbenchError(
        f'row {number}: expected an object, such as {{"input": ..., "output": ...}}.'
    )


def _json_lines(path: Path, source: Source, place: str | None) -> Records:
    with open_text(path, source.encoding) as file:
        for number, line in enumerate(lines(file), 1):
            if text := _bare(line):
                value = _parsed(text, f"row {number}: ", source)
                for row in _picked(value, place) if place else spans_in(value) or [value]:
                    yield number, _record(row, number)


def _of_promptfoo(source: Source) -> list[Source] | None:
    """Its JSONL has one result a line."""
    first = source.ahead(1)
    if not (first and {"testIdx", "promptIdx", "testCase"} <= first[0].keys()):
        return None
    from workbench.files.tools import promptfoo

    results = [record for _, record in source.records]
    return from_tool("promptfoo", promptfoo.read({"results": {"results": results}}), source)


def _document(path: Path, source: Source, reading: Reading) -> list[Source]:
    from workbench.files.tools import recognise

    refuse_over(path, WHOLE_FILE_BYTES, TOO_LARGE)
    with open_text(path, source.encoding) as file:
        text = file.read(WHOLE_FILE_BYTES + 1)
    if len(text) > WHOLE_FILE_BYTES:
        raise WorkbenchError(f"it unpacks to over {WHOLE_FILE_BYTES // MB} MB. {TOO_LARGE}")
    document = _parsed(text.lstrip("\ufeff"), "", source)
    if reading.records:
        rows = _picked(document, reading.records)
    elif recognised := recognise(document):
        return from_tool(*recognised, source)
    else:
        rows = spans_in(document) or _rows_of(document, reading)
    source.records = _numbered(rows)
    return [source]


def _picked(document: Any, place: str) -> list[Any]:
    found = dig(document, place)
    if isinstance(found, dict) and found:
        return _keyed(found) if _are_keyed(found) else [found]
    if isinstance(found, list):
        return found
    known = ", ".join(path for path, _ in _lists_in(document)) or "none"
    raise WorkbenchError(f"--records {place}: no list stands there. Its lists are: {known}.")


def _are_objects(values: Iterable[Any]) -> bool:
    return all(isinstance(value, dict) for value in values)


def _are_keyed(document: Record) -> bool:
    return bool(document) and _are_objects(document.values()) and not any(map(field_of, document))


def _keyed(objects: dict[str, Any]) -> list[Record]:
    return [{KEY: name} | record for name, record in objects.items()]


def _lists_in(document: Any, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Each list of objects that is not inside a list, with its dotted path."""
    for name, value in document.items() if isinstance(document, dict) else ():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield prefix + name, value
        elif isinstance(value, dict) and {"input", "output"} <= value.keys():
            yield prefix + name, [value]  # one trace, beside its steps
            continue
        yield from _lists_in(value, f"{prefix}{name}.")


def _rows_of(document: Any, reading: Reading) -> list[Any]:
    """The cases of a list, or of an object that is one, has them as columns, or wraps them."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if table := _table_in(document, reading):
        return table
    if _is_one_case(document):
        return [document]
    lists = dict(_lists_in(document))
    if _are_keyed(document) and (len(document) > 1 or not lists):
        return _keyed(document)
    if len(lists) > 1:
        raise WorkbenchError(_which_list(lists))
    return next(iter(lists.values()), [document])


def _is_one_case(document: Record) -> bool:
    return any(
        isinstance(value, str) or chat_of(value)
        for name, value in document.items()
        if field_of(name) in ("input", "output") or (name in TURNS and isinstance(value, list))
    )


def _table_in(document: Record, reading: Reading) -> list[Record] | None:
    """The rows of an object that holds columns, as pandas writes them or as lists."""
    columns = list(document.values())
    named = [name for name in document if is_known(name) or name in reading.map.values()]
    if not named:
        return None
    by_number = _are_objects(columns) and all(map(str.isdecimal, columns[0] or "-"))
    if by_number and len(columns) > 1:
        return [{name: cells.get(row) for name, cells in document.items()} for row in columns[0]]
    are_lists = all(isinstance(cells, list) for cells in columns)
    if are_lists and len(set(map(len, columns))) == 1 and not _is_one_case(document):
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    return None


def _which_list(lists: dict[str, list[Any]]) -> str:
    options = {path: advice.options_for(rows) for path, rows in lists.items()}

    def likelihood(path: str) -> tuple[bool, int, int]:
        return path.rpartition(".")[2] == "trace", len(lists[path]), len(options[path])

    likeliest = max(lists, key=likelihood)
    are_spans = "attributes" in lists[likeliest][0]  # which need no more options
    choice = f"--records {quote(likeliest)} {'' if are_spans else options[likeliest]}".strip()
    return f"{' and '.join(list(lists)[:8])} could each be the list of cases. Choose: {choice}"


def _numbered(rows: list[Any]) -> Records:
    return ((number, _record(row, number)) for number, row in enumerate(rows, 1))


def from_tool(tool: str, parts: list[Any], file: Source | None = None) -> list[Source]:
    found = [
        Source(_numbered(part.records), False, tool, part.name, part.judge, part.app)
        for part in parts
    ]
    for source in found if file else ():
        assert file
        source.encoding, source.notices = file.encoding, file.notices
    return found
