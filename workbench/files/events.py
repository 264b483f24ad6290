"""A log with one message in each row, as one row for each conversation."""

from typing import Any

from workbench.files import values
from workbench.files.source import Record, Source
from workbench.files.tables import Records
from workbench.model.json_text import as_text
from workbench.model.names import field_of, normalised
from workbench.model.parts import is_a_step
from workbench.model.shapes import ROLES

SESSIONS = ("conversation_id", "session_id", "thread_id", "chat_id", "dialog_id", "trace_id")
CONTENTS = ("content", "parts", "text", "message", "value")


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
    for holder in (record.get("message"), record.get("content"), record):
        if not isinstance(holder, dict):
            continue
        has_content = not holder.keys().isdisjoint((*CONTENTS, "tool_calls"))
        if (isinstance(holder.get("role"), str) and has_content) or is_a_step(holder):
            return holder
    return None


def _session_of(record: Record, column: str | None) -> Any:
    if column:
        return record.get(column)
    cells = {normalised(name): cell for name, cell in record.items()}
    return next((cells[name] for name in SESSIONS if values.word(cells.get(name))), None)


def _conversations(records: Records, column: str | None, source: Source) -> Records:
    found: dict[str, tuple[int, list[Record]]] = {}
    left_out = 0
    for line, record in records:
        if message := _message_in(record):
            session = _session_of(record, column)
            found.setdefault("" if session is None else as_text(session), (line, []))[1].append(
                message
            )
        else:
            left_out += 1
    notice = "Each row is a message, and those of a session are one case."
    source.notices.append(f"{notice} Rows without one: {left_out:,}." if left_out else notice)
    for session, (line, messages) in found.items():
        yield line, {"id": session, "messages": messages}
