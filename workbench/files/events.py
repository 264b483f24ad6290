"""A log with one message in each row, as one row for each conversation."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

from workbench.files import values
from workbench.files.source import Record, Source
from workbench.files.tables import Records
from workbench.model.calls import as_call, holds_calls
from workbench.model.json_text import as_text
from workbench.model.names import field_of, normalised
from workbench.model.parts import is_a_step
from workbench.model.shapes import CONTENTS, ROLES, has_content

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
    if source.tool or {"input", "output", "label"} & {*source.mapping, *map(field_of, columns)}:
        return
    messages = list(filter(None, map(_message_in, records)))
    roles = {ROLES.get(str(message.get("role")).lower()) for message in messages}
    if {"user", "assistant"} <= roles and 2 * len(messages) >= len(records):
        source.records = _conversations(source.records, source.mapping.pop("id", None), source)


def _message_in(record: Record) -> Record | None:
    if "role" not in record:  # a spreadsheet's headings have capitals
        record = {name.lower(): cell for name, cell in record.items()}
    for holder in (record.get("message"), record.get("content"), record):
        if not isinstance(holder, dict):
            continue
        if (holder.get("role") and has_content(holder)) or is_a_step(holder):
            return holder
    call = as_call(record)
    return {"role": "assistant", "tool_calls": [call]} if call else None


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
    """By the first column that numbers or dates them all, or else as they stand."""
    for column in filter(lambda name: ORDER.fullmatch(normalised(name)), events[0].record):
        cells = [event.record.get(column) for event in events]
        places: list[Any] = [values.number(cell) for cell in cells]
        if all(ISO_TIME.match(str(cell)) for cell in cells):
            places = list(map(str, cells))
        if None not in places:
            return [events[n] for n in sorted(range(len(events)), key=places.__getitem__)]
    return events


def _other_cells(events: list[Event]) -> Record:
    """What a session's rows agree on, and every context that they give."""
    given: dict[str, dict[str, Any]] = defaultdict(dict)  # each column's different cells
    for event in events:
        for column, cell in event.record.items():
            is_in_a_message = column.lower() in ("role", *CONTENTS) or holds_calls(column)
            if cell not in (None, "") and not is_in_a_message and field_of(column) != "id":
                given[column][as_text(cell)] = cell
    return {
        column: [*cells.values()] if len(cells) > 1 else next(iter(cells.values()))
        for column, cells in given.items()
        if len(cells) == 1 or field_of(column) == "context"
    }
