"""The cases of a run, with their outputs and judgments."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple

from sqlite_utils import Database

from workbench.model.calls import is_a_column_of_calls
from workbench.model.case import TEXT_FIELDS, Case
from workbench.model.digest import draw
from workbench.model.judgment import Judgment
from workbench.model.run import Run
from workbench.store import conversations, judgments, texts
from workbench.store.columns import pack, unpack
from workbench.store.outputs import cluster_sql

OWN = (
    "case_id",
    "answer_hash",
    "rubric",
    "draw",
    "text_key",
    "question_key",
    "input_key",
    "tags",
    "details",
)
STORED = ", ".join([*OWN, *texts.CASE_COLUMNS])
READ = (
    *("c.id", "c.case_id", "c.answer_hash", "c.rubric", "c.tags", "c.details"),
    *(texts.behind(f"c.{name}") for name in texts.CASE_COLUMNS),
)
COLUMNS = ", ".join(READ)
WITH_JUDGMENTS = (
    f"select {COLUMNS}, {judgments.COLUMNS}"
    " from run_cases c left join judgments j on j.case_row = c.id"
)
PAGE = 256

Judged = tuple[Case, Judgment | None]


def own_values(case: Case) -> tuple[Any, ...]:
    """In the order of OWN."""
    details = {k: v for k, v in case.details.items() if k not in ("messages", "metadata")}
    keys = draw(case.id), case.text_key, case.question_key, case.input_key
    return case.id, case.answer_hash, case.rubric, *keys, pack(case.tags), pack(details)


def texts_of(case: Case) -> tuple[str | None, ...]:
    """In the order of texts.CASE_COLUMNS."""
    fields = case.input, case.reference, case.context, case.output, case.output_b
    return *fields, conversations.to_column(case), pack(case.details.get("metadata"))


def _values(db: Database, case: Case) -> list[Any]:
    """In the order of STORED."""
    ids = [None if text is None else texts.keep(db, text) for text in texts_of(case)]
    return [*own_values(case), *ids]


def from_row(row: Sequence[Any]) -> Case:
    number, case_id, answer_hash, rubric, tags, details, *fields, messages, metadata = row
    case = Case(case_id, *fields)
    case.row, case.answer_hash, case.rubric = number, answer_hash, rubric
    case.tags, case.details = tuple(unpack(tags)), unpack(details)
    if messages and (found := conversations.from_column(messages, case)):
        case.details["messages"] = found
    if metadata:
        case.details["metadata"] = unpack(metadata)
    return case


def _judged(row: Sequence[Any]) -> Judged:
    return from_row(row[: len(READ)]), judgments.from_row(row[len(READ) :])


def get(db: Database, row: int) -> Judged:
    return _judged(db.execute(f"{WITH_JUDGMENTS} where c.id = ?", [row]).fetchone())


def first(db: Database, run_id: int) -> Case:
    (row,) = db.execute("select min(id) from run_cases where run = ?", [run_id]).fetchone()
    return get(db, row)[0]


def each(db: Database, run_id: int) -> Iterator[Judged]:
    return map(_judged, db.execute(f"{WITH_JUDGMENTS} where c.run = ? order by c.id", [run_id]))


def some(db: Database, rows: Iterable[int]) -> Iterator[Judged]:
    return (get(db, row) for row in rows)


def pending(db: Database, run_id: int) -> Iterator[Case]:
    """Cases without a judgment, or with an error. Read by pages, so that writing can go on."""
    query = (
        f"select {COLUMNS} from run_cases c indexed by cases_in_order"
        " left join judgments j on j.case_row = c.id"
        " where c.run = ? and c.id > ? and (j.case_row is null or j.error is not null)"
        f" order by c.id limit {PAGE}"
    )
    last = 0
    while page := [from_row(row) for row in db.execute(query, [run_id, last])]:
        last = page[-1].row
        yield from page


def rubric_names(db: Database, run_id: int) -> list[str]:
    rows = db.execute("select distinct rubric from run_cases where run = ?", [run_id])
    return [name for (name,) in rows]


def copy(db: Database, source: int, target: int) -> None:
    db.execute(
        f"insert into run_cases (run, {STORED})"
        f" select ?, {STORED} from run_cases where run = ? order by id",
        [target, source],
    )
    # Where the app failed there is no output to judge, and the error stands in the copy too.
    db.execute(
        f"insert into judgments (case_row, run, rubric, {judgments.STORED})"
        f" select c.id, c.run, c.rubric, j.{judgments.STORED.replace(', ', ', j.')}"
        " from judgments j cross join run_cases o on o.id = j.case_row"
        " cross join run_cases c on c.run = ? and c.case_id = o.case_id"
        " where j.run = ? and j.error glob 'app_*'",
        [target, source],
    )


def add(db: Database, run_id: int, case: Case, row: int | None = None) -> None:
    values = [row, run_id, *_values(db, case)]
    blanks = ", ".join("?" * len(values))
    db.conn.execute(f"insert into run_cases (id, run, {STORED}) values ({blanks})", values)


def with_same_id(db: Database, run_id: int, other_run: int) -> Iterator[tuple[Case, Case]]:
    """The cases that have an output in both runs."""
    rows = db.execute(
        "select c.id, o.id from run_cases c cross join run_cases o"
        " on o.run = ? and o.case_id = c.case_id"
        " where c.run = ? and c.output is not null and o.output is not null order by c.id",
        [other_run, run_id],
    )
    return ((get(db, row)[0], get(db, other)[0]) for row, other in rows.fetchall())


def assign_rubric(db: Database, run_id: int, name: str, instead_of: str | None = None) -> None:
    """Give this rubric to the cases that name none of their own."""
    db.execute(
        "update run_cases set rubric = ?1 where run = ?2 and rubric != ?1"
        " and rubric = coalesce(?3, rubric) and json_extract(details, '$.rubric') is null",
        [name, run_id, instead_of],
    )
    db.execute(
        "update judgments set rubric = (select rubric from run_cases where id = case_row)"
        " where run = ?",
        [run_id],
    )


def forget_outputs(db: Database, run_id: int) -> None:
    """Leave the run's cases as an app gets them."""
    has_calls = any(map(is_a_column_of_calls, column_names(db, run_id)))
    query = (
        "select id from run_cases where run = ?"
        " and (? or instr(details, '\"whole_log\"') or instr(details, '\"replaced_context\"')"
        "  or instr(details, '\"redacted\"'))"
    )
    for (row,) in db.execute(query, [run_id, has_calls]).fetchall():
        _rewrite(db, get(db, row)[0].without_its_answer())
    db.execute("delete from judgments where run = ?", [run_id])
    db.execute(
        "update run_cases set output = null, answer_hash = '', text_key = question_key"
        " where run = ?",
        [run_id],
    )


def _rewrite(db: Database, case: Case) -> None:
    values = _values(db, case)
    blanks = ", ".join("?" * len(values))
    db.execute(f"update run_cases set ({STORED}) = ({blanks}) where id = ?", [*values, case.row])


def save_output(db: Database, case: Case) -> None:
    assert case.output is not None
    if "replaced_context" in case.details or "redacted" in case.details:
        _rewrite(db, case)
        return
    messages = conversations.to_column(case)
    ids = texts.keep(db, case.output), messages and texts.keep(db, messages)
    db.execute(
        "update run_cases set output = ?, messages = ?, answer_hash = ?, text_key = ? where id = ?",
        [*ids, case.answer_hash, case.text_key, case.row],
    )


def lacking(db: Database, run_id: int, rubric: str, *fields: str) -> tuple[int, str]:
    """How many cases have none of these fields, and the first of them."""
    conditions = " and ".join(
        "json_extract(details, '$.keywords') is null" if name == "keywords" else f"{name} is null"
        for name in fields
    )
    number, first, _ = db.execute(
        "select count(*), case_id, min(id) from run_cases indexed by cases_in_order"
        f" where run = ?1 and rubric = ?2 and {conditions}"
        " and id not in (select case_row from judgments where run = ?1 and error glob 'app_*')",
        [run_id, rubric],
    ).fetchone()
    return number, first


def having(db: Database, run_id: int, detail: str) -> Iterator[Judged]:
    """The cases on which a detail such as must_pass is set."""
    query = (
        f"{WITH_JUDGMENTS} where c.run = ?1 and instr(c.details, ?2)"
        " and json_extract(c.details, '$.' || ?2) not in (0) order by c.id"
    )
    return map(_judged, db.execute(query, [run_id, detail]))


class Lot(NamedTuple):
    """A case's place in the shuffle of its run."""

    draw: int
    row: int
    case_id: str
    text_key: int
    question_key: int
    rubric: str


def shuffled(db: Database, run_id: int, rubric: str, backwards: bool = False) -> Iterator[Lot]:
    """The cases in the order of the queue, but for those on which the app failed."""
    order, beyond, last = ("desc", "<", 2**62) if backwards else ("", ">", -1)
    query = (
        "select draw, id, case_id, text_key, question_key, rubric from run_cases"
        " where run = ? and rubric = ? and answer_hash != ''"
        f" and draw {beyond} ? order by draw {order} limit {PAGE}"
    )
    while page := [Lot(*row) for row in db.execute(query, [run_id, rubric, last])]:
        last = page[-1].draw
        yield from page


def lots(db: Database, rows: Iterable[int]) -> list[Lot]:
    """These cases in brief, in the order given."""
    found = db.execute(
        "select draw, c.id, case_id, text_key, question_key, rubric from json_each(?) k"
        " cross join run_cases c on c.id = k.value",
        [pack(list(rows))],
    )
    return [Lot(*row) for row in found]


def ids_starting(db: Database, run_id: int, start: str, most: int) -> list[str]:
    rows = db.execute(
        "select case_id from run_cases where run = ?1 and case_id >= ?2"
        " and substr(case_id, 1, length(?2)) = ?2 order by case_id limit ?3",
        [run_id, start, most],
    )
    return [case_id for (case_id,) in rows]


def row_of(db: Database, run_id: int, case_id: str) -> int | None:
    query = "select id from run_cases where run = ? and case_id = ?"
    row = db.execute(query, [run_id, case_id]).fetchone()
    return int(row[0]) if row else None


def is_in_any_run(db: Database, case_id: str) -> bool:
    query = "select 1 from runs r cross join run_cases c on c.run = r.id and c.case_id = ?"
    return bool(db.execute(query, [case_id]).fetchone())


def has_conversations(db: Database, run_id: int) -> bool:
    query = "select 1 from run_cases where run = ? and messages is not null"
    return bool(db.execute(query, [run_id]).fetchone())


def column_names(db: Database, run_id: int) -> frozenset[str]:
    """The text fields and extra columns that some of the run's cases have."""
    counts = ", ".join(f"count({name})" for name in TEXT_FIELDS)
    filled = db.execute(f"select {counts} from run_cases where run = ?", [run_id]).fetchone()
    extra = db.execute(
        "select distinct j.key from texts t, json_each(t.text) j"
        " where t.id in (select metadata from run_cases where run = ?)",
        [run_id],
    )
    return frozenset([*compress(TEXT_FIELDS, filled), *(name for (name,) in extra)])


def with_texts(db: Database, run_id: int, text_keys: Iterable[int]) -> list[Lot]:
    """The cases that have one of these text keys."""
    rows = db.execute(
        "select draw, c.id, case_id, text_key, question_key, rubric from json_each(?) k"
        " cross join run_cases c on c.run = ? and c.text_key = k.value",
        [pack(list(text_keys)), run_id],
    )
    return [Lot(*row) for row in rows]


def clusters(db: Database, run: Run) -> dict[int, int]:
    """The cluster of each row, in a run some of whose cases are alike."""
    if not run.clustered_by:
        return {}
    query = f"select id, {cluster_sql(run)} from run_cases c where run = ?"
    return dict(db.execute(query, [run.id]))
