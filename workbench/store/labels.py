"""Labels. They are only ever appended; the latest of a rater is the one in force."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from workbench.model.case import AnswerKey, Case
from workbench.model.clock import now
from workbench.model.label import Label
from workbench.store.database import Database, pack, transaction, unpack

NAMES = [field.name for field in fields(Label)]
STORED = ", ".join(NAMES)
COLUMNS = ", ".join(f"l.{name}" for name in NAMES)
SCORES = NAMES.index("scores")
SAME_CASE = "c.case_id = l.case_id and c.rubric = l.rubric"
SAME_ANSWER = f"{SAME_CASE} and c.answer_hash = l.answer_hash"

_values = attrgetter(*NAMES)


def to_row(label: Label) -> tuple[Any, ...]:
    row = _values(label)
    return (*row[:SCORES], pack(label.scores), *row[SCORES + 1 :]) if label.scores else row


def from_row(row: Sequence[Any]) -> Label:
    label = Label(*row)
    if row[SCORES]:
        label.scores = unpack(row[SCORES])
    return label


def append(db: Database, label: Label) -> None:
    db.execute(
        f"insert into labels ({STORED}) values ({', '.join('?' * len(NAMES))})", to_row(label)
    )


def of_case(db: Database, case: Case) -> list[Label]:
    """Oldest first."""
    rows = db.conn.execute(
        f"select {COLUMNS} from labels l where rubric = ? and case_id = ? and answer_hash = ? order by created, id",
        (case.rubric, *case.key),
    )
    return [from_row(row) for row in rows]


class CaseLabels(NamedTuple):
    """A case of a run, its judgment in brief, and every label on a case of that id, whatever its answer."""

    row: int
    answer_hash: str
    draw: int
    verdict: str | None
    overall: float | None
    error: str | None
    example: bool
    details: str | None
    labels: list[Label]

    @property
    def judgment_details(self) -> Any:
        return unpack(self.details)


def by_case(
    db: Database, run_id: int, rubric: str, rater: str | None = None
) -> Iterator[CaseLabels]:
    rows = db.execute(
        f"select c.id, c.answer_hash, c.draw, j.verdict, j.overall, j.error, j.example, j.details, {COLUMNS}"
        f" from labels l cross join cases c on c.run = :run and {SAME_CASE} left join judgments j on j.case_row = c.id"
        f" where l.rubric = :rubric {'and l.rater = :rater' if rater else ''} order by l.case_id, l.created, l.id",
        {"run": run_id, "rubric": rubric, "rater": rater},
    )
    for _, group in groupby(rows, itemgetter(0)):
        found = list(group)
        yield CaseLabels._make((*found[0][:8], [from_row(row[8:]) for row in found]))


def raters(db: Database, run_id: int) -> dict[str, bool]:
    """Who has labelled answers of this run, and whether it is the answer key."""
    names = [name for (name,) in db.execute("select distinct rater from labels")]
    found = {}
    for name in names:
        row = db.execute(
            f"select l.origin = 'key' from labels l cross join cases c on c.run = ?1 and {SAME_ANSWER}"
            " where l.rater = ?2 and l.rubric in (select name from run_rubrics where run = ?1) limit 1",
            [run_id, name],
        ).fetchone()
        if row:
            found[name] = bool(row[0])
    return found


def hold_against_verdicts(
    db: Database, run_id: int, rater: str | None = None, held_out: str | None = None
) -> None:
    """Note that these labels could shape a rubric from now on. `held_out` names a rubric whose hidden labels join."""
    unheld = (
        "select l.id from labels l indexed by labels_not_yet_held"
        f" cross join cases c on c.run = :run and {SAME_ANSWER} join judgments j on j.case_row = c.id"
        " where l.held_at is null and l.rubric in (select name from run_rubrics where run = :run)"
        " and j.error is null and l.rater = coalesce(:rater, l.rater) and (not l.held_out or l.rubric = :held_out)"
    )
    values = {"run": run_id, "rater": rater, "held_out": held_out, "now": now()}
    if db.execute(f"{unheld} limit 1", values).fetchone():
        with transaction(db):
            db.execute(f"update labels set held_at = :now where id in ({unheld})", values)


def spent_rows(db: Database, run_id: int, rubric: str, before: str) -> set[int]:
    """The cases on which some person's label had been held against a verdict by then."""
    rows = db.execute(
        f"select c.id from labels l not indexed cross join cases c on c.run = ? and {SAME_ANSWER}"
        " where l.held_at < ? and l.rubric = ? and l.origin != 'key'",
        [run_id, before, rubric],
    )
    return {row for (row,) in rows}


def hold_one(db: Database, rubric: str, key: AnswerKey, rater: str | None = None) -> None:
    db.execute(
        "update labels indexed by labels_by_case set held_at = ? where rubric = ? and case_id = ? and answer_hash = ?"
        " and rater = coalesce(?, rater) and held_at is null and not held_out",
        [now(), rubric, *key, rater],
    )


def adopt(db: Database, run_id: int, placeholder: str, rubric: str) -> int:
    """Copy the waiting labels on this run's answers under the rubric's name. The first run to ask gets them."""
    waiting = (
        "from labels l cross join cases c on c.run = :run and c.case_id = l.case_id"
        " and c.answer_hash = l.answer_hash and c.rubric = :rubric where l.rubric = :placeholder and not l.adopted"
    )
    values = {"run": run_id, "rubric": rubric, "placeholder": placeholder}
    columns = COLUMNS.replace("l.rubric", ":rubric")
    adopted = db.execute(
        f"insert into labels ({STORED}) select {columns} {waiting} order by l.id", values
    ).rowcount
    db.execute(f"update labels set adopted = 1 where id in (select l.id {waiting})", values)
    return adopted


def latest_of(db: Database, rater: str, count: int) -> list[Label]:
    """Those given by hand, the newest first."""
    rows = db.execute(
        f"select {COLUMNS} from labels l where rater = ? and sitting is not null order by created desc limit ?",
        [rater, count],
    )
    return [from_row(row) for row in rows]
