"""The answers to a form: one row for each person, and one column for each case."""

import re
from collections.abc import Callable

from workbench.files import advice, values
from workbench.files.fields import is_label
from workbench.files.json_files import KEY
from workbench.files.source import Record, Source
from workbench.files.tables import Records
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.names import field_of, normalised

PERSON = re.compile(
    r"(?:(?:your|dein|ihr|full|voller|user|nutzer|benutzer|nick)_?)?name|e_?mail.*|student(?:in|_id)?"
    r"|participant(?:_id)?|teilnehmer(?:in)?|person|matrikelnummer|kürzel|pseudonym"
)
BOOKKEEPING = re.compile(
    r"timestamp|zeitstempel|.*(?:_time|zeit|zeitpunkt.*)|(?:total_|gesamt)?(?:score|points|punkt.*)"
    r"|id|(?:points|punkte|feedback)_.*"
)
REMARK = re.compile(r"comment|kommentar|remark|anmerkung|reason|begründung|why|warum|note|notiz")
ID_IN_BRACKETS = re.compile(r".*\[([^\[\]]+)\]\s*", re.DOTALL)  # a row of a grid

IsKnownId = Callable[[str], bool]


def read_form(source: Source, is_known: IsKnownId) -> None:
    """Turn a form's rows into one for each person and case. Other files stay as they are."""
    records = source.ahead()
    columns = list(dict.fromkeys(name for record in records for name in record))
    fields = {*source.mapping, *map(field_of, columns)}
    has_cases = {"input", "output", "verdict", "context"} & fields or "id" in source.mapping
    if source.tool or has_cases or any(map(is_label, [*columns, *source.mapping])):
        return
    people = [c for c in columns if field_of(c) == "rater" or PERSON.fullmatch(normalised(c))]
    people = [source.mapping["rater"]] if "rater" in source.mapping else people
    if not people and KEY in columns:
        _ask_about_the_keys(records, columns)
    is_timed = any(normalised(column) in ("timestamp", "zeitstempel") for column in columns)
    if not (people or is_timed) or not set(people) <= set(columns):
        return
    rest = [c for c in columns if c not in people and not BOOKKEEPING.fullmatch(normalised(c))]
    ids = _case_columns(rest, records, is_known)
    if len(ids) < 2:
        return
    # Anonymous forms have such a column too, with the same word in every row.
    person = max(people, key=lambda column: len(_words(column, records)), default=None)
    if (
        person
        and "rater" not in source.mapping
        and len(_words(person, records)) < min(2, len(records))
    ):
        person = None
    source.mapping.pop("rater", None)
    source.records = _rows(source.records, person, ids)
    left_out = [column for column in rest if column not in ids]
    notice = (
        f"Each row is a rater ({person or 'by its number'}), and {len(ids):,} columns are cases."
    )
    source.notices.append(f"{notice} Left out: {', '.join(left_out)}." if left_out else notice)


def _ask_about_the_keys(records: list[Record], columns: list[str]) -> None:
    inner = [column for column in columns if column != KEY]
    if not all(_share_of_verdicts(column, records) for column in inner):
        return
    by_case = {"id": KEY} | {f"label_{name}": name for name in inner[:20]}
    choices = [
        f"If {records[0][KEY]} is a rater: --map rater={KEY}",
        f"If {records[0][KEY]} is a case: {advice.as_options(by_case)}",
    ]
    likeliest_first = choices if len(records) <= len(inner) else choices[::-1]
    raise WorkbenchError("its names could be raters or cases.\n" + "\n".join(likeliest_first))


def _words(column: str, records: list[Record]) -> set[str]:
    return {values.word(record.get(column)) for record in records} - {""}


def _share_of_verdicts(column: str, records: list[Record]) -> float:
    words = _words(column, records)
    readable = [word for word in words if word in values.WORDS or values.number(word) is not None]
    return len(readable) / len(words) if words else 0


def _case_columns(columns: list[str], records: list[Record], is_known: IsKnownId) -> dict[str, str]:
    """The id of the case that each column is about. Its answers are words that others have too."""
    asked = [column for column in columns if not REMARK.search(column.lower())]
    ids = {column: _id_in(column, is_known) for column in asked}
    words = {column: _words(column, records) for column in asked}

    def is_a_case(column: str) -> bool:
        others = (words[other] for other in asked if other != column)
        is_like_others = any(not words[column].isdisjoint(other) for other in others)
        is_a_verdict = bool(words[column]) and words[column] <= values.WORDS.keys()
        return is_known(ids[column]) or is_like_others or is_a_verdict

    return {column: ids[column] for column in asked if is_a_case(column)}


def _id_in(header: str, is_known: IsKnownId) -> str:
    """A header is a case's id, or a question that names one."""
    if is_known(header):
        return header
    if in_brackets := ID_IN_BRACKETS.fullmatch(header):
        return _id_in(in_brackets[1].strip(), is_known)
    tokens = (token.rstrip(".?!") for token in re.split(r"[\s:,;()\[\]#]+", header))
    named = [token for token in tokens if token and is_known(token)]
    # A bare number may be part of the question's wording, so only the first counts.
    return next((token for token in named if not token.isdecimal()), named[0] if named else header)


def _rows(records: Records, person: str | None, ids: dict[str, str]) -> Records:
    for line, record in records:
        name = as_text(record.get(person or "") or "").strip() or f"row {line}"
        for column, case_id in ids.items():
            yield line, {"id": case_id, "rater": name, "label": record.get(column)}
