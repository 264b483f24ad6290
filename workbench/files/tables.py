"""CSV, TSV and XLSX as people save them: each row as its number and a record."""

import csv
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from workbench.files import values
from workbench.files.fields import JSON_CELLS, is_known
from workbench.files.limits import (
    CELL_CHARACTERS,
    MB,
    SHEET_CELLS,
    SPARSE_SHEET_CELLS,
    UNPACKED_BYTES,
    WHOLE_FILE_BYTES,
)
from workbench.files.text import lines, open_text, refuse_over
from workbench.files.values import items
from workbench.model.errors import WorkbenchError
from workbench.model.names import normalised

Records = Iterator[tuple[int, dict[str, Any]]]

QUOTE = '"'
TITLE_ROWS = 30  # how far down the header may stand
# Forms and logs of messages have these, and may have no field's name.
OTHER_HEADINGS = {"timestamp", "zeitstempel", "name", "email", "e_mail", "role", "content"}
SEPARATORS = "\t;,|"  # where a header holds two of them, the later one is part of a name
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
# Where Excel expects semicolons, each one in a text, and each line break, starts a cell. A list's dash stays as it is.
RUNS = r"""(?=['" ]*(?:=|[-+@][^;\r\n]*(?:\w\(|\|)))"""
INNER_FORMULA, INNER_GUARD = re.compile(rf"[;\r\n]{RUNS}"), re.compile(rf"([;\r\n])'{RUNS}")


def guarded(cell: str) -> str:
    """A spreadsheet shows a cell that starts with an apostrophe, and runs one that starts with =."""
    cell = INNER_FORMULA.sub(r"\g<0>'", cell)
    return (
        "'" + cell
        if cell.startswith(FORMULA_STARTS) or cell.lstrip().startswith(FORMULA_STARTS[:4])
        else cell
    )


def _unguarded(cell: str) -> str:
    cell = INNER_GUARD.sub(r"\1", cell) if "'" in cell else cell
    is_guarded = cell[1:].startswith(FORMULA_STARTS) or cell[1:].lstrip().startswith(
        FORMULA_STARTS[:4]
    )
    return cell[1:] if cell.startswith("'") and is_guarded else cell


def _header_at(rows: Sequence[Sequence[str]], mapped: Iterable[str]) -> tuple[int, int]:
    """The index of the header, and how many fields it names."""
    wanted = {normalised(name) for name in mapped if not name.isdecimal()}
    known = [
        len({c for c in row if len(c) < 100 and (is_known(c) or normalised(c) in wanted)})
        for row in rows
    ]
    # Further down, such words are the cases' own. Only a row of headings over groups of columns may come first.
    known = known[: next((index + 2 for index, count in enumerate(known) if count > 1), None)]
    if any(known):
        return known.index(max(known)), max(known)
    for index, row in enumerate(rows):
        if len(OTHER_HEADINGS.intersection(normalised(cell[:100]) for cell in row)) > 1:
            return index, 0
    return next((index for index, row in enumerate(rows) if any(map(str.strip, row))), 0), 0


def _dialect(header: str, path: Path) -> type[csv.Dialect]:
    """From the header alone, since the cases' text is full of commas and quotes."""
    before, mark, _ = header.partition(JSON_CELLS)
    if mark:  # an export, whose raters and columns may have any separator in their names
        header = f"a{before.rstrip(QUOTE)[-1:]}b"
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        return sniffer.sniff(header[:2000].replace('"', "").replace("'", ""), SEPARATORS)
    except csv.Error:  # a single column has no separator
        return csv.excel_tab if ".tsv" in path.name.lower() else csv.excel


@dataclass
class Layout:
    """How a table is laid out. It is known once the first row has been read."""

    header: list[str] = field(default_factory=list)
    is_headless: bool = False


def numbered(count: int) -> list[str]:
    return [f"column {number}" for number in range(1, count + 1)]


def _is_headless(head: Sequence[Sequence[str]], mapped: Collection[str]) -> bool:
    """Whether the first row is a case, in a table whose columns the user names by number."""
    first, *others = head
    if not mapped or not all(name.replace("+", "").isdecimal() for name in mapped):
        return False
    if list(first) == [str(place) for place in range(len(first))]:  # as pandas names them
        return False
    if any(len(cell) < 100 and is_known(cell) for cell in first):
        return False
    below = [[row[place] for row in others if len(row) > place] for place in range(len(first))]
    columns = [(cell, cells) for cell, cells in zip(first, below, strict=True) if cell]
    for top, cells in columns:
        is_short = any(cells) and (all(map(_is_a_value, cells)) or len(set(cells)) < len(cells) / 4)
        if is_short and not (_is_a_value(top) or top in cells):
            return False  # a word above numbers, verdicts or classes is their heading
    return any(_is_a_value(top) or top in cells or _is_a_sentence(top) for top, cells in columns)


def _is_a_value(cell: str) -> bool:
    is_a_verdict = values.WORDS.get(values.spelling(cell)) in ("pass", "fail")
    return is_a_verdict or values.number(cell) is not None or not values.word(cell)


def _is_a_sentence(cell: str) -> bool:
    return len(cell.split()) > 5 or cell.endswith((".", "!"))


def _is_split_by_spaces(head: list[str]) -> bool:
    widths = {len(line.split()) for line in head if line.strip()}
    has_separator = any(separator in head[0] for separator in SEPARATORS)
    return not has_separator and len(widths) == 1 and min(widths) > 2


def read_delimited(path: Path, encoding: str, mapped: Collection[str], layout: Layout) -> Records:
    csv.field_size_limit(CELL_CHARACTERS)
    with open_text(path, encoding) as file:
        rest = lines(file)
        if not (head := list(islice(rest, TITLE_ROWS))):
            return
        head[0] = head[0].removeprefix("\ufeff")
        if ".txt" in path.suffixes and _is_split_by_spaces(head):
            yield from _records(map(str.split, chain(head, rest)), 1, mapped, layout)
            return
        cells = [re.split(f"[{SEPARATORS}]", line[:20_000].strip()) for line in head]
        start, _ = _header_at(cells, mapped)
        dialect = _dialect(head[start], path)
        reader = csv.reader(chain(head[start:], rest), dialect, doublequote=True, strict=True)
        number = start
        try:
            for number, record in _records(reader, start + 1, mapped, layout):
                yield number, record
        except csv.Error as error:
            where = f"row {max(number, start + 1) + 1} (up to line {start + reader.line_num})"
            if "field limit" in str(error):
                raise WorkbenchError(
                    f"{where}: a cell is over the limit of {CELL_CHARACTERS // MB} MB, or a quote is never closed."
                ) from None
            raise WorkbenchError(
                f'{where}: a quote is out of place ({error}). Put the cell in quotes, and write each " in it twice.'
            ) from None


def _records(
    rows: Iterator[Sequence[str]], first_row: int, mapped: Collection[str], layout: Layout
) -> Records:
    head = list(islice(rows, TITLE_ROWS if any(map(str.isdecimal, mapped)) else 1)) or [[]]
    layout.is_headless = _is_headless(head, mapped)
    if layout.is_headless:
        head, first_row = [numbered(len(head[0])), *head], first_row - 1
    given_header, rows = head[0], chain(head[1:], rows)
    named = [cell.strip() for cell in given_header]
    header = [_unguarded(name) or f"column {number}" for number, name in enumerate(named, 1)]
    header = _told_apart(header, first_row)
    layout.header = header
    ours, width = JSON_CELLS in header, len(header)
    unnamed = [name for name, given in zip(header, named, strict=True) if not given]
    for number, row in enumerate(rows, first_row + 1):
        joined = "".join(row)
        # Blank rows, rules drawn with dashes, and the header again where files were joined.
        if not joined.strip(" \t\r\n\xa0-–") or row == given_header:
            continue
        if len(row) != width:
            if any(map(str.strip, row[width:])) or len(row) == 1:
                raise WorkbenchError(
                    f"row {number}: {len(row)} cell{'s' * (len(row) > 1)} under {width} columns. "
                    "Put quotes round a cell that holds the separator or a line break, or remove the row."
                )
            row = [*row, *[""] * width][:width]
        if ours:
            row = [_unguarded(cell) for cell in row]
        elif "\r" in joined:
            row = [cell.replace("\r\n", "\n").replace("\r", "\n") for cell in row]
        record: dict[str, Any] = dict(zip(header, row, strict=True))
        for name in unnamed:
            if not record[name]:
                del record[name]
        if ours:
            _restore_json(record)
        yield number, record


def _told_apart(header: list[str], row: int) -> list[str]:
    """A form may ask the same under each case. A field that stands twice is refused."""
    seen: Counter[str] = Counter()
    names = []
    for name in header:
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
        if seen[name] > 1 and (is_known(name) or names[-1] in header):
            raise WorkbenchError(f"row {row}: the column '{name}' stands twice. Rename one.")
    return names


def _restore_json(record: dict[str, Any]) -> None:
    for name in record.keys() & items(record.pop(JSON_CELLS)):
        with suppress(ValueError):  # a spreadsheet may have turned true into WAHR
            record[name] = from_json(record[name] or "null")


def read_workbook(
    path: Path, sheet: str | None, mapped: Collection[str], layout: Layout
) -> Records:
    from python_calamine import CalamineError, CalamineWorkbook

    refuse_over(path, WHOLE_FILE_BYTES, "Save it as CSV, which has no limit.")
    try:
        _refuse_huge(path)
        book = CalamineWorkbook.from_path(path)
        if sheet and sheet not in book.sheet_names:
            raise WorkbenchError(
                f"there is no sheet '{sheet}'. Choose from {', '.join(book.sheet_names)}."
            )
        names = [sheet] if sheet else book.sheet_names
        sheets = {
            name: _sheet_rows(book.get_sheet_by_name(name, load_merged_cells=True))
            for name in names
        }
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
    ) as error:
        raise WorkbenchError(
            f"not a readable XLSX workbook ({error}). Save it again, or as CSV."
        ) from None
    headers = {name: _header_at(rows[:TITLE_ROWS], mapped) for name, rows in sheets.items() if rows}
    most = max((known for _, known in headers.values()), default=0)
    best = [name for name, (_, known) in headers.items() if known == most]
    if len(best) > 1 and most:
        raise WorkbenchError(
            f"the sheets {', '.join(best)} all hold cases. Choose one with --sheet NAME."
        )
    for name in best[:1]:
        start, _ = headers[name]
        yield from _records(iter(sheets[name][start:]), start + 1, mapped, layout)


def _sheet_rows(sheet: Any) -> list[list[str]]:
    rows = [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    # A question merged over the rows of its answers belongs to each of them.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _refuse_huge(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > UNPACKED_BYTES:
            raise WorkbenchError(
                f"it unpacks to over the limit of {UNPACKED_BYTES // MB} MB. Save it as CSV."
            )
        # A sheet is loaded as a full rectangle, so one stray cell far out would fill the memory.
        for member in archive.infolist():
            with archive.open(member) as file:
                cells = _cells_spanned(file.read(4096))
            most = min(SHEET_CELLS, max(SPARSE_SHEET_CELLS, member.file_size))
            if cells > most:
                raise WorkbenchError(
                    f"a sheet spans over {most:,} cells. "
                    "Remove stray cells far out, or save it as CSV."
                )


def _cells_spanned(start_of_sheet: bytes) -> int:
    corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', start_of_sheet)
    if not corner:
        return 0
    letters, rows = corner.groups()
    columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
    return int(columns) * int(rows)


def _cell_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.15g}" if isinstance(value, float) else str(value)
