"""Reviews with their notes, and the descriptions of failure modes."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from sqlite_utils import Database

from workbench.model.case import AnswerKey
from workbench.model.review import Note, Review
from workbench.store.columns import pack, unpack

COLUMNS = "r.id, r.case_id, r.answer_hash, r.rater, r.created, r.edits, n.turn, n.text, n.modes"
WITH_NOTES = "left join notes n on n.review = r.id"
IN_RUN = "run_cases c on c.run = ? and c.case_id = r.case_id and c.answer_hash = r.answer_hash"


class Stored(NamedTuple):
    """A review, and the answer that it is of."""

    key: AnswerKey
    review: Review
    row: int  # of the case, if a run was asked for


def _grouped(rows: Iterable[Any]) -> Iterator[Stored]:
    for head, group in groupby(rows, lambda columns: columns[:7]):
        row, _, case_id, answer_hash, rater, created, edits = head
        notes = [
            Note(turn, text, list(unpack(modes)))
            for *_, turn, text, modes in group
            if turn is not None
        ]
        yield Stored((case_id, answer_hash), Review(rater, notes, created, edits.split()), row)


def of_case(db: Database, key: AnswerKey) -> list[Review]:
    rows = db.conn.execute(
        f"select 0, {COLUMNS} from reviews r {WITH_NOTES}"
        " where case_id = ? and answer_hash = ? order by r.rater, n.turn",
        key,
    )
    return [stored.review for stored in _grouped(rows)]


def by_rater(db: Database, key: AnswerKey, rater: str) -> Review | None:
    return next((review for review in of_case(db, key) if review.rater == rater), None)


def in_run(db: Database, run_id: int) -> Iterator[Stored]:
    """The reviews of a run's answers, the oldest first."""
    rows = db.execute(
        f"select c.id, {COLUMNS} from reviews r cross join {IN_RUN} {WITH_NOTES}"
        " order by r.created, r.id, n.turn",
        [run_id],
    )
    return _grouped(rows)


def any_in_run(db: Database, run_id: int) -> bool:
    query = f"select 1 from reviews r cross join {IN_RUN} limit 1"
    return bool(db.execute(query, [run_id]).fetchone())


def with_mode(db: Database, mode: str) -> list[Stored]:
    """The reviews that name this mode, in any run."""
    rows = db.execute(
        f"select 0, {COLUMNS} from reviews r {WITH_NOTES} where r.id in"
        " (select review from notes, json_each(notes.modes) m where m.value = ?)"
        " order by r.id, n.turn",
        [mode],
    )
    return list(_grouped(rows))


def save(db: Database, key: AnswerKey, review: Review) -> None:
    """Store a review in place of its rater's earlier one. Empty notes are left out."""
    (review_id,) = db.conn.execute(
        "insert into reviews (case_id, answer_hash, rater, created, edits) values (?, ?, ?, ?, ?)"
        " on conflict do update set edits = excluded.edits returning id",
        [*key, review.rater, review.created, " ".join(review.edits)],
    ).fetchone()
    db.conn.execute("delete from notes where review = ?", [review_id])
    kept = [note for note in review.notes if note.text or note.modes]
    db.conn.executemany(
        "insert into notes values (?, ?, ?, ?)",
        [(review_id, note.turn, note.text, pack(note.modes)) for note in kept],
    )


def mode_names(db: Database) -> list[str]:
    """Every mode that a note is sorted into, in any run. The commonest comes first."""
    rows = db.execute(
        "select m.value from notes, json_each(notes.modes) m group by 1 order by count(*) desc, 1"
    )
    return [name for (name,) in rows]


def descriptions(db: Database) -> dict[str, str]:
    return dict(db.execute("select name, description from modes"))


def describe(db: Database, mode: str, description: str) -> None:
    db.execute("delete from modes where name = ?", [mode])
    if description:
        db.execute("insert into modes values (?, ?)", [mode, description])
