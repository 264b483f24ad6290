"""The answers to a form: one row for each person, and one column for each case."""

import re
from collections import Counter
from collections.abc import Callable
from shlex import quote

from workbench.files import advice, values
from workbench.files.fields import is_label
from workbench.files.json_files import KEY
from workbench.files.source import Record, Source
from workbench.files.tables import Records
from workbench.files.words import FAULT
from workbench.model.case import TEXT_FIELDS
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

OF_A_CASE = (*TEXT_FIELDS, "verdict", "keywords", "thresholds", "must_pass", "high_risk")
REPEAT = re.compile(r" \(\d+\)$")  # as the second column of one name is called
QUESTION = "asked"  # for --where
NO_NAME = {"", "anonymous", "anonym"}
TIME = re.compile(r"timestamp|zeitstempel|start_?time|startzeit")
# Numbers that are no id, as in "3. How good, from 1 to 5? (1 = poor)".
NUMBERING = re.compile(r"^\d+[.)]\s|\b\d+ (?:to|bis) \d+\b|\([^()]*=[^()]*\)")
LONGEST_ANSWER = 64

IsKnownId = Callable[[str], bool]


def read_form(source: Source, is_known: IsKnownId, question: str | None, title: str) -> None:
    """Turn a form's rows into one for each person and case. Other files stay as they are.

    `question` picks one, where the form asks several about each case. `title` names the file.
    """
    records = source.ahead()
    columns = list(dict.fromkeys(name for record in records for name in record))
    people = _people_among(columns, records, source)
    if people is None:
        return
    rest = [c for c in columns if c not in people and not BOOKKEEPING.fullmatch(normalised(c))]
    ids = _case_columns(rest, records, is_known)
    if len(ids) < 2 or not all(_is_an_answer(r.get(column)) for r in records for column in ids):
        return
    person = max(people, key=lambda column: len(_words(column, records)), default=None)
    names = len(_words(person, records)) if person else 0
    if names < min(2, len(records)) and "rater" not in source.mapping:
        person = None  # an anonymous form has the column too, with one word in every row
    elif names <= len(records) / 2:
        return  # each person has several rows, so the rows are about different cases
    ids = _of_one_question(ids, question)
    source.mapping.pop("rater", None)
    wordings = list(dict.fromkeys(_question_in(column, ids[column]) for column in ids))
    source.question = next(filter(FAULT.search, map(str.lower, wordings)), "")
    source.records = _rows(source.records, person, ids, title)
    notice = (
        f"Each row is a rater ({person or 'by its number'}), and {len(ids):,} columns are cases."
    )
    left_out = list(dict.fromkeys(REPEAT.sub("", column) for column in rest if column not in ids))
    source.notices.append(f"{notice} Left out: {', '.join(left_out)}." if left_out else notice)


def _people_among(columns: list[str], records: list[Record], source: Source) -> list[str] | None:
    """The columns that may name the person. None where the file is no form."""
    fields = {*source.mapping, *map(field_of, columns)}
    has_cases = not fields.isdisjoint(OF_A_CASE) or "id" in source.mapping
    if source.tool or has_cases or any(map(is_label, [*columns, *source.mapping])):
        return None
    if "rater" in source.mapping:
        return [source.mapping["rater"]] if source.mapping["rater"] in columns else None
    people = [c for c in columns if field_of(c) == "rater" or PERSON.fullmatch(normalised(c))]
    if not people and KEY in columns:
        _ask_about_the_keys(records, columns)
    is_timed = any(normalised(column) in ("timestamp", "zeitstempel") for column in columns)
    return people if people or is_timed else None


def _of_one_question(ids: dict[str, str], wanted: str | None) -> dict[str, str]:
    asks = {column: _question_in(column, case_id) for column, case_id in ids.items()}
    questions = list(dict.fromkeys(asks.values()))
    is_repeated = len(set(ids.values())) < len(ids) or any(map(REPEAT.search, ids))
    if wanted in questions:
        return {column: ids[column] for column in ids if asks[column] == wanted}
    if wanted or (is_repeated and 1 < len(questions) <= len(ids) / 2):
        choices = (f"--where {quote(f'{QUESTION}={one}')}" for one in questions[:10])
        raise WorkbenchError("it asks several questions. Choose one:\n" + "\n".join(choices))
    return ids


def _question_in(header: str, case_id: str) -> str:
    bare = REPEAT.sub("", header) if header == case_id else "".join(header.rsplit(case_id, 1))
    bare = NUMBERING.sub(" ", bare)
    return " ".join(bare.replace("[]", "").split()).strip(":- ")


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


def _is_an_answer(cell: object) -> bool:
    return not isinstance(cell, list | dict) and len(str(cell)) <= LONGEST_ANSWER


def _words(column: str, records: list[Record]) -> set[str]:
    return {values.word(record.get(column)) for record in records} - NO_NAME


def _share_of_verdicts(column: str, records: list[Record]) -> float:
    words = _words(column, records)
    readable = [word for word in words if word in values.WORDS or values.number(word) is not None]
    return len(readable) / len(words) if words else 0


def _case_columns(columns: list[str], records: list[Record], is_known: IsKnownId) -> dict[str, str]:
    """The id of the case that each column is about."""
    ids = {column: _id_in(column, is_known) for column in columns}
    # A case may be called "notes-2", so only the words round its id make a column a remark.
    wordings = {c: _question_in(c, ids[c]) if is_known(ids[c]) else c for c in columns}
    asked = [c for c in columns if is_known(c) or not REMARK.search(wordings[c].lower())]
    known = [column for column in asked if is_known(ids[column])]
    if len(known) < 2:
        return {column: ids[column] for column in _with_like_answers(asked, records)}
    # A number in a question of its own, as in "the last 6 months", is no id.
    uses = Counter(wordings[column] for column in known)
    if 2 * sum(count for count in uses.values() if count > 1) > len(known):
        known = [c for c in known if uses[wordings[c]] > 1 or not ids[c].isdecimal()]
    return {column: ids[column] for column in known}


def _with_like_answers(columns: list[str], records: list[Record]) -> list[str]:
    """The columns whose answers are verdicts, or words that other columns have too."""
    words = {column: _words(column, records) for column in columns}
    uses = Counter(word for found in words.values() for word in found)
    return [
        column
        for column, found in words.items()
        if any(uses[word] > 1 for word in found) or (found and found <= values.WORDS.keys())
    ]


def _id_in(header: str, is_known: IsKnownId) -> str:
    """A header is a case's id, or a question that names one."""
    if is_known(header):
        return header
    if in_brackets := ID_IN_BRACKETS.fullmatch(header):
        return _id_in(in_brackets[1].strip(), is_known)
    bare = NUMBERING.sub(" ", REPEAT.sub("", header))
    named = _ids_named(bare, is_known)
    if not named and (leading_number := re.match(r"\d+", header)):
        named = _ids_named(leading_number[0], is_known)
    if len(named) > 1:
        raise WorkbenchError(
            f"the column '{header}' could be about the case {' or '.join(named)}. "
            f"End its header with the id in brackets, as in [{named[0]}]."
        )
    return named[0] if named else header


def _ids_named(text: str, is_known: IsKnownId) -> list[str]:
    """The known ids in a text. Beside any other, a bare number is part of the wording."""
    tokens = dict.fromkeys(token.rstrip(".?!") for token in re.split(r"[\s:,;()\[\]#]+", text))
    named = [token for token in tokens if token and is_known(token)]
    return [token for token in named if not token.isdecimal()] or named


def _rows(records: Records, person: str | None, ids: dict[str, str], title: str) -> Records:
    for line, record in records:
        name = as_text(record.get(person or "") or "").strip()
        if values.word(name) in NO_NAME:
            # The row's number alone would be another class's student too.
            times = (cell for c, cell in record.items() if TIME.fullmatch(normalised(c)) and cell)
            name = f"row {line} of {next(times, title)}"
        for column, case_id in ids.items():
            yield line, {"id": case_id, "rater": name, "label": record.get(column)}
