"""CSV, TSV and XLSX as people save them: each row as its number and a record."""

import csv
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from workbench.files.fields import EXPORT_MARK, is_known, normalised
from workbench.files.limits import CELL_CHARACTERS, MB, SHEET_CELLS, UNPACKED_BYTES, WHOLE_FILE_BYTES
from workbench.files.text import lines, open_text, refuse_over
from workbench.model.errors import WorkbenchError

Records = Iterator[tuple[int, dict[str, Any]]]

TITLE_ROWS = 30  # how far down the header may stand
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def guarded(cell: str) -> str:
    """A spreadsheet shows a cell that starts with an apostrophe, and runs one that starts with =."""
    return "'" + cell if cell.startswith(FORMULA_STARTS) or cell.lstrip().startswith(FORMULA_STARTS[:4]) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and guarded(cell[1:]) == cell else cell


def _header_at(rows: Sequence[Sequence[str]], mapped: Iterable[str]) -> tuple[int, int]:
    """The index of the row that names most fields, and how many it names."""
    wanted = {normalised(name) for name in mapped}
    known = [len({c for c in row if len(c) < 100 and (is_known(c) or normalised(c) in wanted)}) for row in rows]
    if any(known):
        return known.index(max(known)), max(known)
    return next((index for index, row in enumerate(rows) if any(map(str.strip, row))), 0), 0


def read_delimited(path: Path, mapped: Iterable[str]) -> Records:
    csv.field_size_limit(CELL_CHARACTERS)
    with open_text(path) as file:
        rest = lines(file)
        head = list(islice(rest, TITLE_ROWS))
        start, _ = _header_at([re.split(r"[,;\t|]", line[:20_000].strip()) for line in head], mapped)
        delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
        with suppress(csv.Error, IndexError):  # a single column has no delimiter to find
            delimiter = csv.Sniffer().sniff(head[start][:2000].strip("\r\n").replace('"', ""), ",;\t|").delimiter
        padded = bool(head) and delimiter != "\t" and f"{delimiter} " in head[start]
        reader = csv.reader(chain(head[start:], rest), delimiter=delimiter, strict=True, skipinitialspace=padded)
        number = start
        try:
            for number, record in _records(reader, start + 1):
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


def _records(rows: Iterator[Sequence[str]], first_row: int) -> Records:
    named = [cell.strip() for cell in next(rows, [])]
    header = [_unguarded(name) or f"column {number}" for number, name in enumerate(named, 1)]
    if len(set(header)) < len(header):
        twice = next(name for name in header if header.count(name) > 1)
        raise WorkbenchError(f"row {first_row}: the column '{twice}' stands twice. Rename one.")
    ours, width = EXPORT_MARK in header, len(header)
    unnamed = [name for name, given in zip(header, named, strict=True) if not given]
    for number, row in enumerate(rows, first_row + 1):
        if not (joined := "".join(row)) or joined.isspace() or row == named:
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
        record = dict(zip(header, row, strict=True))
        for name in unnamed:
            if not record[name]:
                del record[name]
        yield number, record


def read_workbook(path: Path, mapped: Iterable[str], sheet: str | None) -> Records:
    from python_calamine import CalamineError, CalamineWorkbook

    refuse_over(path, WHOLE_FILE_BYTES, "Save it as CSV, which has no limit.")
    try:
        _refuse_huge(path)
        book = CalamineWorkbook.from_path(path)
        if sheet and sheet not in book.sheet_names:
            raise WorkbenchError(f"there is no sheet '{sheet}'. Choose from {', '.join(book.sheet_names)}.")
        sheets = {
            name: [list(map(_cell_text, row)) for row in book.get_sheet_by_name(name).to_python(False)]
            for name in ([sheet] if sheet else book.sheet_names)
        }
    except (CalamineError, zipfile.BadZipFile, EOFError, NotImplementedError, ValueError) as error:
        raise WorkbenchError(f"not a readable XLSX workbook ({error}). Save it again, or as CSV.") from None
    headers = {name: _header_at(rows[:TITLE_ROWS], mapped) for name, rows in sheets.items() if rows}
    most = max((known for _, known in headers.values()), default=0)
    best = [name for name, (_, known) in headers.items() if known == most]
    if len(best) > 1 and most:
        raise WorkbenchError(f"the sheets {', '.join(best)} all hold cases. Choose one with --sheet NAME.")
    for name in best[:1]:
        yield from _records(iter(sheets[name][headers[name][0] :]), headers[name][0] + 1)


def _refuse_huge(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > UNPACKED_BYTES:
            raise WorkbenchError(f"it unpacks to over the limit of {UNPACKED_BYTES // MB} MB. Save it as CSV.")
        # A sheet is loaded as a full rectangle, so one stray cell far out would fill the memory.
        for name in archive.namelist():
            with archive.open(name) as member:
                if corner := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096)):
                    columns = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                    if columns * int(corner[2]) > SHEET_CELLS:
                        raise WorkbenchError(f"a sheet spans over {SHEET_CELLS:,} cells. Save it as CSV.")


def _cell_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.15g}" if isinstance(value, float) else str(value)
