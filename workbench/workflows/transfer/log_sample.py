"""A seeded sample of a log, in one pass and constant memory."""

import heapq
import random
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import zip_longest
from pathlib import Path
from typing import Any

from workbench.files import exports
from workbench.files.memory import Cases, origin_of
from workbench.files.options import Reading
from workbench.files.replacing import note_as_written, refuse_to_replace
from workbench.files.sources import open_sources
from workbench.files.text import naming
from workbench.files.values import is_absent, number
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.names import normalised
from workbench.model.paths import MISSING, dig

MOST_GROUPS = 1000
NO_VALUE = "(none)"
TIME_COLUMNS = (
    "timestamp",
    "time",
    "date",
    "created",
    "created_at",
    "start_time",
    "ts",
    "datum",
    "zeit",
)


@dataclass
class Sample:
    read: int
    groups: dict[str, int]  # how many were taken from each
    records: list[dict[str, Any]]


def sample(
    log: Cases,
    n: int = 100,
    *,
    seed: int = 0,
    by: str | None = None,
    by_day: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    records: str | None = None,
    out: str | Path | None = None,
    force: bool = False,
) -> Sample:
    """Every row draws a lot, and the lowest win. With `by` or `by_day` (a column), groups get equal shares."""
    path, lottery = origin_of(log), random.Random(seed)
    as_table = out and exports.check_format(Path(out))
    if out and isinstance(path, Path) and Path(out).resolve() == path.resolve():
        raise WorkbenchError("--out names the log itself. Choose another file.")
    if out:
        refuse_to_replace(Path(out), "sample", force)
    kept: defaultdict[str, list[tuple[float, int, dict[str, Any]]]] = defaultdict(list)
    read = 0
    with naming(path):
        # The columns that are named help to find the header.
        named = {column: "" for column in (by, by_day) if column}
        reading = Reading(where=named, sheet=sheet, encoding=encoding, records=records)
        for line, record in open_sources(path, reading)[0].records:
            read += 1
            group = " ".join(
                filter(
                    None, (by and _value(record, by), by_day and _day(_value(record, by_day), line))
                )
            )
            heap = kept[group]
            (heapq.heappush if len(heap) < n else heapq.heappushpop)(
                heap, (-lottery.random(), line, record)
            )
            if len(kept) > MOST_GROUPS:
                raise WorkbenchError(
                    f"row {line}: over {MOST_GROUPS} groups. Spread over a coarser column."
                )
        if not read:
            raise WorkbenchError("it holds no rows.")
        if (by or by_day) and all(NO_VALUE in group for group in kept):
            lacking = by if by and all(group.startswith(NO_VALUE) for group in kept) else by_day
            lacking = "a time; name its column after --by-day" if lacking == "auto" else lacking
            raise WorkbenchError(f"no row has {lacking}. It has {', '.join(record)}.")
    # Groups take turns, in an order that is itself drawn, until the sample is full.
    queues = [
        [(group, entry[2]) for entry in sorted(heap, reverse=True)] for group, heap in kept.items()
    ]
    lottery.shuffle(queues)
    taken = [pick for turn in zip_longest(*queues) for pick in turn if pick][:n]
    lottery.shuffle(taken)
    groups = (
        {group: sum(name == group for name, _ in taken) for group in sorted(kept)}
        if by or by_day
        else {}
    )
    rows = [record for _, record in taken]
    if out and as_table:
        exports.write_csv(Path(out), list({name: None for record in rows for name in record}), rows)
    elif out:
        exports.write_jsonl(Path(out), rows)
    if out:
        note_as_written(Path(out), "sample")
    return Sample(read, groups, rows)


def _value(record: dict[str, Any], column: str) -> str:
    if (value := dig(record, column)) is MISSING:
        names = TIME_COLUMNS if column == "auto" else (normalised(column),)
        value = next((found for name, found in record.items() if normalised(name) in names), None)
    return NO_VALUE if is_absent(value) or value == "" else as_text(value).strip()


def _day(text: str, line: int) -> str:
    """From ISO dates, German dates, and seconds or milliseconds since 1970."""
    try:
        if text == NO_VALUE:
            return text
        if iso := re.match(r"(\d{4})[-/](\d\d?)[-/](\d\d?)", text) or re.fullmatch(
            r"(\d{4})(\d\d)(\d\d)", text
        ):
            return date(*map(int, iso.groups())).isoformat()
        if german := re.match(r"(\d\d?)\.(\d\d?)\.(\d{4})", text):
            return date(*map(int, reversed(german.groups()))).isoformat()
        if (seconds := number(text)) and seconds > 1e8:
            return (
                datetime.fromtimestamp(seconds / 1000 if seconds > 1e11 else seconds, UTC)
                .date()
                .isoformat()
            )
    except (ValueError, OverflowError, OSError):
        pass
    raise WorkbenchError(
        f"row {line}: '{text[:40]}' is no date that is safe to read. Write it as 2025-12-31."
    )
