"""A log with one message in each row, as one row for each conversation."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

from workbench.files import values
from workbench.files.fields import is_label
from workbench.files.source import Record, Source
from workbench.files.tables import Records
from workbench.model.calls import ARGUMENTS, call_in_row, holds_calls
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.names import field_of, normalised
from workbench.model.parts import is_a_step
from workbench.model.speakers import BESIDE_THE_CONTENT, CONTENTS, ROLES, has_content

# Of several columns that could name the session, the first in this order does.
SESSIONS = ("conv", "session", "sitzung", "gespräch", "thread", "chat", "dialog", "trace")
SESSION = re.compile(rf"({'|'.join(SESSIONS)})(?:ersation|ue|s)?(?:_?(?:id|nr|uuid))?")
ORDER = re.compile(
    r"(?:turn|step|message)?_?(?:index|idx|number|order|position|seq|sequence)"
    r"|turn|turn_id|step|timestamp|created_at"
)
ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d")


class Event(NamedTuple):
    line: int
    record: Record
    message: Record


def read_events(source: Source) -> None:
    """Join the messages of each session. Other files stay as they are."""
    records = source.ahead()
    columns = {name for record in records[:20] for name in record}
    if source.tool or {"input", "output"} & {*source.mapping, *map(field_of, columns)}:
        return
    messages = list(filter(None, map(_message_in, records)))
    roles = {ROLES.get(str(message.get("role")).lower()) for message in messages}
    if {"user", "assistant"} <= roles and 2 * len(messages) >= len(records):
        column = source.mapping.pop("id", None) or _repeated_id(records)
        source.records = _conversations(source.records, column, source)


def _repeated_id(records: list[Record]) -> str | None:
    """In a plain table without a session's column, an id that several rows share stands for it."""
    is_flat = "role" in map(str.lower, records[0])
    if not is_flat or any(_session_of(record, None) for record in records):
        return None
    for column in filter(lambda name: normalised(name).split("_")[-1] == "id", records[0]):
        ids = {values.word(record.get(column)) for record in records}
        if "" not in ids and 1 < len(ids) <= len(records) / 2:
            return column
    return None


def _message_in(record: Record) -> Record | None:
    if "role" not in record:  # a spreadsheet's headings have capitals
        record = {name.lower(): cell for name, cell in record.items()}
    for holder in (record.get("message"), record.get("content"), record):
        if not isinstance(holder, dict):
            continue
        if (holder.get("role") and has_content(holder)) or is_a_step(holder):
            return _without_other_columns(record) if holder is record else holder
    call = call_in_row(record)
    return {"role": "assistant", "tool_calls": [call]} if call else None


def _without_other_columns(row: Record) -> Record:
    """A label or a timestamp stands in the row, but is no part of its message."""
    if "role" not in row:
        return row
    return {name: cell for name, cell in row.items() if _is_of_a_message(name)}


def _is_of_a_message(column: str) -> bool:
    usual = ("role", "name", "is_error", *CONTENTS, *BESIDE_THE_CONTENT, *ARGUMENTS)
    return column in usual or column.startswith(("tool", "additional_")) or holds_calls(column)


def _session_of(record: Record, column: str | None) -> str:
    if column:
        return as_text(record.get(column, ""))
    named = {
        match[1]: as_text(cell)
        for name, cell in record.items()
        if (match := SESSION.fullmatch(normalised(name))) and values.word(cell)
    }
    return next((named[name] for name in SESSIONS if name in named), "")


def _conversations(records: Records, column: str | None, source: Source) -> Records:
    sessions: dict[str, list[Event]] = defaultdict(list)
    left_out = 0
    for line, record in records:
        if message := _message_in(record):
            sessions[_session_of(record, column)].append(Event(line, record, message))
        else:
            left_out += 1
    notice = "Each row is a message, and those of a session are one case."
    if sessions.keys() == {""}:
        notice += " All are one session, unless --map id=COLUMN tells them apart."
    source.notices.append(f"{notice} Rows without one: {left_out:,}." if left_out else notice)
    for session, events in sessions.items():
        messages = [event.message for event in _in_order(events)]
        yield events[0].line, _other_cells(events) | {"id": session, "messages": messages}


def _in_order(events: list[Event]) -> list[Event]:
    """By the columns that number or date them all, or else as they stand."""
    keys: list[list[Any]] = []
    for column in filter(lambda name: ORDER.fullmatch(normalised(name)), events[0].record):
        cells = [event.record.get(column) for event in events]
        numbers = list(map(values.number, cells))
        if all(ISO_TIME.match(str(cell)) for cell in cells):
            keys.append(list(map(str, cells)))
        elif None not in numbers:
            keys.append(numbers)
    places = sorted(range(len(events)), key=lambda place: [key[place] for key in keys])
    return [events[place] for place in places]


def _other_cells(events: list[Event]) -> Record:
    """What a session's rows agree on, and every context that they give."""
    given: dict[str, dict[str, Any]] = defaultdict(dict)  # each column's different cells
    for event in events:
        for column, cell in event.record.items():
            is_in_a_message = _is_of_a_message(column.lower())
            if cell not in (None, "") and not is_in_a_message and field_of(column) != "id":
                given[column][as_text(cell)] = cell
    for column, cells in given.items():
        if len(cells) > 1 and (is_label(column) or field_of(column) in ("verdict", "reference")):
            raise WorkbenchError(
                f"row {events[0].line}: the messages of one session differ in '{column}', but a "
                "conversation has one. Leave it in one of its rows."
            )
    return {
        column: [*cells.values()] if len(cells) > 1 else next(iter(cells.values()))
        for column, cells in given.items()
        if len(cells) == 1 or field_of(column) == "context"
    }
