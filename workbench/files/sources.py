"""Opening cases of any format. Each gives plain records, one or more runs' worth."""

from collections.abc import Iterator
from copy import copy
from pathlib import Path

from workbench.files import json_files
from workbench.files.memory import Origin, Rows, plain
from workbench.files.options import Reading
from workbench.files.source import Record, Source
from workbench.files.tables import Layout, read_delimited, read_workbook
from workbench.files.text import encoding_of
from workbench.model.errors import WorkbenchError

DELIMITED = (".csv", ".tsv", ".txt")
JSON = (".jsonl", ".ndjson", ".log", ".json")


def open_sources(origin: Origin, reading: Reading) -> list[Source]:
    if isinstance(origin, Rows):
        sources = [Source(enumerate(map(copy, origin.records), 1), origin.is_table)]
    else:
        sources = _open_file(origin, reading)
    for source in sources:
        source.mapping = {name: _column(source, str(given)) for name, given in reading.map.items()}
    return sources


def _column(source: Source, given: str) -> str:
    """The column that the user means by a number. An id may be several, joined by +."""
    pieces = given.split("+")
    if not any(map(str.isdecimal, pieces)):
        return given
    first = source.ahead(1)
    columns = source.layout.header or [name for record in first for name in record]
    if given in columns:
        return given
    by_number = {str(number): name for number, name in enumerate(columns, 1)}
    return "+".join(by_number.get(piece, piece) for piece in pieces)


def _open_file(path: Path, reading: Reading) -> list[Source]:
    if not path.exists():
        raise WorkbenchError("there is no such file.")
    if not path.is_file():
        raise WorkbenchError("this is a folder or a pipe. Name a file.")
    suffix = path.suffix.lower()
    unpacked = Path(path.stem).suffix.lower() if suffix == ".gz" else suffix
    if reading.records and unpacked not in JSON:
        raise WorkbenchError("--records picks a list inside a JSON file, and this is none.")
    mapped, layout = [*map(str, reading.map.values()), *reading.where], Layout()
    mapped = [name for name in mapped if name != "-"]
    if unpacked in (*DELIMITED, *JSON):
        encoding = reading.encoding or encoding_of(path)
        if unpacked in JSON:
            return json_files.sources(path, encoding, reading, is_document=unpacked == ".json")
        records = read_delimited(path, encoding, mapped, layout)
        return [Source(records, is_table=True, encoding=encoding, layout=layout)]
    if suffix == ".xlsx":
        return [Source(read_workbook(path, reading.sheet, mapped, layout), True, layout=layout)]
    if suffix == ".parquet":
        return [Source(enumerate(_parquet(path), 1), is_table=True)]
    if suffix == ".eval":
        from workbench.files.tools import read_inspect_archive

        return json_files.from_tool("Inspect", read_inspect_archive(path))
    raise WorkbenchError(
        "unknown format. Use .csv, .tsv, .json or .jsonl, each also as .gz; "
        "or .xlsx, .parquet or Inspect's .eval."
    )


def _parquet(path: Path) -> Iterator[Record]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise WorkbenchError(
            "Parquet needs an extra: pip install 'judge-workbench[parquet]'."
        ) from None
    try:
        with parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(batch_size=1000):
                yield from map(plain, batch.to_pylist())
    except ArrowException as error:
        raise WorkbenchError(f"not a readable Parquet file ({error}). Write it again.") from None
