"""What each rater has seen, skipped or sealed: the state that keeps labelling blind and resumable."""

from collections.abc import Iterable
from typing import Literal

from workbench.model.case import AnswerKey
from workbench.store.database import Database

# seen: the verdict was on screen. review: to be labelled again with fresh eyes. note: written before the label.
# draft: an unsaved edit, whose key is not an answer's but a rubric's name and version.
Mark = Literal["seen", "sealed", "skipped", "review", "note", "draft"]


def add(
    db: Database, rater: str, mark: Mark, keys: Iterable[AnswerKey], note: str | None = None
) -> None:
    db.conn.executemany(
        "insert or replace into marks values (?, ?, ?, ?, ?)",
        [(rater, mark, *key, note) for key in keys],
    )


def remove(db: Database, rater: str, mark: Mark, keys: Iterable[AnswerKey]) -> None:
    db.conn.executemany(
        "delete from marks where rater = ? and mark = ? and case_id = ? and answer_hash = ?",
        [(rater, mark, *key) for key in keys],
    )


def get(db: Database, rater: str, mark: Mark, key: AnswerKey) -> str | None:
    """The mark's note, "" if it has none, and None if there is no such mark."""
    row = db.execute(
        "select coalesce(note, '') from marks where rater = ? and mark = ? and case_id = ? and answer_hash = ?",
        [rater, mark, *key],
    ).fetchone()
    return str(row[0]) if row else None


def in_run(db: Database, rater: str, mark: Mark, run_id: int) -> dict[int, AnswerKey]:
    """The marked answers that stand in this run, by their row."""
    rows = db.execute(
        "select c.id, c.case_id, c.answer_hash from marks m cross join cases c"
        " on c.run = ? and c.case_id = m.case_id and c.answer_hash = m.answer_hash"
        " where m.rater = ? and m.mark = ?",
        [run_id, rater, mark],
    )
    return {row: (case_id, answer_hash) for row, case_id, answer_hash in rows}


def labels_first(db: Database, rater: str) -> bool | None:
    """The rater's answer to "label first, or show everything?", or None if they were not yet asked."""
    row = db.execute("select labels_first from raters where name = ?", [rater]).fetchone()
    return bool(row[0]) if row else None


def set_labels_first(db: Database, rater: str, answer: bool) -> None:
    db.execute("insert or replace into raters values (?, ?)", [rater, answer])


def goal(db: Database, rater: str, answers_run: int) -> tuple[int, bool] | None:
    """How many labels the rater is working towards, and whether they have unsealed the run."""
    row = db.execute(
        "select labels, unsealed from goals where rater = ? and answers_run = ?",
        [rater, answers_run],
    ).fetchone()
    return (row[0], bool(row[1])) if row else None


def set_goal(db: Database, rater: str, answers_run: int, labels: int, unsealed: bool) -> None:
    db.execute(
        "insert or replace into goals values (?, ?, ?, ?)", [rater, answers_run, labels, unsealed]
    )


def lessons_done(db: Database, rater: str) -> set[str]:
    return {
        lesson for (lesson,) in db.execute("select lesson from lessons where rater = ?", [rater])
    }


def finish_lesson(db: Database, rater: str, lesson: str) -> None:
    db.execute("insert or ignore into lessons values (?, ?)", [rater, lesson])
