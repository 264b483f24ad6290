"""The cases of a run, with their outputs and judgments."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from workbench.model.case import AnswerKey, Case
from workbench.model.judgment import Judgment
from workbench.store import judgments
from workbench.store.database import Database, pack, unpack

STORED = "case_id, input, reference, context, output, output_b, tags, details, answer_hash, rubric"
COLUMNS = ", ".join(f"c.{name}" for name in [*STORED.split(", "), "id"])
WIDTH = COLUMNS.count(",") + 1
WITH_JUDGMENTS = (
    f"select {COLUMNS}, {judgments.COLUMNS} from cases c left join judgments j on j.case_row = c.id"
)
PAGE = 256

Judged = tuple[Case, Judgment | None]


def to_row(case: Case) -> tuple[Any, ...]:
    """In the order of STORED."""
    texts = case.input, case.reference, case.context, case.output, case.output_b
    return case.id, *texts, pack(case.tags), pack(case.details), case.answer_hash, case.rubric


def from_row(row: Sequence[Any]) -> Case:
    case_id, question, reference, context, output, output_b, tags, details, *rest = row
    return Case(
        case_id,
        question,
        reference,
        context,
        output,
        output_b,
        tuple(unpack(tags)),
        unpack(details),
        *rest,
    )


def _judged(row: Sequence[Any]) -> Judged:
    return from_row(row[:WIDTH]), judgments.from_row(row[WIDTH:])


def get(db: Database, row: int) -> Judged:
    return _judged(db.execute(f"{WITH_JUDGMENTS} where c.id = ?", [row]).fetchone())


def first(db: Database, run_id: int) -> Case:
    return get(db, db.execute("select min(id) from cases where run = ?", [run_id]).fetchone()[0])[0]


def each(db: Database, run_id: int) -> Iterator[Judged]:
    return map(_judged, db.execute(f"{WITH_JUDGMENTS} where c.run = ? order by c.id", [run_id]))


def some(db: Database, rows: Iterable[int]) -> Iterator[Judged]:
    return (get(db, row) for row in rows)


def pending(db: Database, run_id: int) -> Iterator[Case]:
    """Cases without a judgment, or with an error to ask again. Read by pages, so that writing can go on."""
    query = (
        f"select {COLUMNS} from cases c indexed by cases_in_order left join judgments j on j.case_row = c.id"
        f" where c.run = ? and c.id > ? and (j.case_row is null or j.error is not null) order by c.id limit {PAGE}"
    )
    last = 0
    while rows := db.execute(query, [run_id, last]).fetchall():
        last = rows[-1][-1]
        yield from map(from_row, rows)


def rubric_names(db: Database, run_id: int) -> list[str]:
    return [
        name for (name,) in db.execute("select distinct rubric from cases where run = ?", [run_id])
    ]


def copy(db: Database, source: int, target: int) -> None:
    columns = f"{STORED}, draw"
    db.execute(
        f"insert into cases (run, {columns}) select ?, {columns} from cases where run = ? order by id",
        [target, source],
    )
    # Where the app failed there is no output to judge, and the error stands in the copy too.
    db.execute(
        f"insert into judgments (case_row, run, rubric, {judgments.STORED})"
        f" select c.id, c.run, c.rubric, j.{judgments.STORED.replace(', ', ', j.')}"
        " from judgments j cross join cases o on o.id = j.case_row"
        " cross join cases c on c.run = ? and c.case_id = o.case_id where j.run = ? and j.error glob 'app_*'",
        [target, source],
    )


def add(db: Database, run_id: int, cases: Iterable[Case]) -> None:
    db.conn.executemany(
        f"insert into cases ({STORED}, run, draw) values ({'?, ' * WIDTH} draw(?1))",
        ((*to_row(case), run_id) for case in cases),
    )


def with_same_id(db: Database, run_id: int, other_run: int) -> Iterator[tuple[Case, Case]]:
    """The cases that have an output in both runs."""
    rows = db.execute(
        f"select {COLUMNS}, {COLUMNS.replace('c.', 'o.')} from cases c cross join cases o"
        " on o.run = ? and o.case_id = c.case_id"
        " where c.run = ? and c.output is not null and o.output is not null order by c.id",
        [other_run, run_id],
    )
    return ((from_row(row[:WIDTH]), from_row(row[WIDTH:])) for row in rows)


def assign_rubric(db: Database, run_id: int, name: str, instead_of: str | None = None) -> None:
    """To the cases that name no rubric of their own."""
    db.execute(
        "update cases set rubric = ?1 where run = ?2 and rubric != ?1 and rubric = coalesce(?3, rubric)"
        " and json_extract(details, '$.rubric') is null",
        [name, run_id, instead_of],
    )
    db.execute(
        "update judgments set rubric = (select rubric from cases where id = case_row) where run = ?",
        [run_id],
    )


def forget_outputs(db: Database, run_id: int) -> None:
    db.execute("delete from judgments where run = ?", [run_id])
    db.execute(
        "update cases set output = null, answer_hash = '', details = json_remove(details, '$.messages.output')"
        " where run = ?",
        [run_id],
    )


def save_output(db: Database, case: Case) -> None:
    db.execute(
        "update cases set output = ?, answer_hash = ?, details = ? where id = ?",
        [case.output, case.answer_hash, pack(case.details), case.row],
    )


def lacking(db: Database, run_id: int, rubric: str, *fields: str) -> tuple[int, str]:
    """How many cases have none of these fields, and the first of them."""
    conditions = " and ".join(
        "json_extract(details, '$.keywords') is null" if name == "keywords" else f"{name} is null"
        for name in fields
    )
    number, first, _ = db.execute(
        f"select count(*), case_id, min(id) from cases indexed by cases_in_order"
        f" where run = ?1 and rubric = ?2 and {conditions}"
        " and id not in (select case_row from judgments where run = ?1 and error glob 'app_*')",
        [run_id, rubric],
    ).fetchone()
    return number, first


def having(db: Database, run_id: int, detail: str) -> Iterator[Judged]:
    """The cases on which a detail such as must_pass is set."""
    query = f"{WITH_JUDGMENTS} where c.run = ?1 and instr(c.details, ?2) and json_extract(c.details, '$.' || ?2)"
    return map(_judged, db.execute(f"{query} not in (0) order by c.id", [run_id, detail]))


def shuffled(
    db: Database, run_id: int, rubric: str, backwards: bool = False
) -> Iterator[tuple[int, int, AnswerKey]]:
    """Draw, row and key of each answer, in the order of the queue. A case on which the app failed has none."""
    order, beyond, last = ("desc", "<", 2**62) if backwards else ("", ">", -1)
    query = (
        "select draw, id, case_id, answer_hash from cases where run = ? and rubric = ? and answer_hash != ''"
        f" and draw {beyond} ? order by draw {order} limit {PAGE}"
    )
    while rows := db.execute(query, [run_id, rubric, last]).fetchall():
        last = rows[-1][0]
        yield from ((draw, row, (case_id, answer_hash)) for draw, row, case_id, answer_hash in rows)


def row_of(db: Database, run_id: int, case_id: str) -> int | None:
    row = db.execute(
        "select id from cases where run = ? and case_id = ?", [run_id, case_id]
    ).fetchone()
    return int(row[0]) if row else None


def keys(db: Database, run_id: int) -> Iterator[tuple[int, str, str]]:
    return iter(db.execute("select id, case_id, answer_hash from cases where run = ?", [run_id]))
