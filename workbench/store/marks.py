"""Where each rater stands: skips, second looks, notes, seals, goals, drafts and lessons."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from sqlite_utils import Database

from workbench.model.case import Case
from workbench.model.run import Run

# review: to be labelled again with fresh eyes. note: written before the label.
Mark = Literal["skipped", "review", "note"]

ONE_MARK = "mark = ? and rater = ? and rubric = ? and case_id = ? and answer_hash = ?"


def add(db: Database, rater: str, mark: Mark, case: Case, note: str = "") -> None:
    values = [mark, rater, case.rubric, *case.key, note]
    db.execute("insert or replace into marks values (?, ?, ?, ?, ?, ?)", values)


def remove(db: Database, rater: str, mark: Mark, case: Case) -> None:
    db.execute(f"delete from marks where {ONE_MARK}", [mark, rater, case.rubric, *case.key])


def note_on(db: Database, rater: str, case: Case) -> str:
    values = ["note", rater, case.rubric, *case.key]
    row = db.execute(f"select note from marks where {ONE_MARK}", values).fetchone()
    return str(row[0]) if row else ""


def in_run(db: Database, rater: str | None, mark: Mark, run_id: int) -> set[int]:
    """The rows of the cases that this rater, or without one anybody, has marked."""
    rows = db.execute(
        "select c.id from marks m cross join run_cases c on c.run = ? and c.case_id = m.case_id"
        " and c.rubric = m.rubric and c.answer_hash = m.answer_hash"
        " where m.mark = ? and m.rater = coalesce(?, m.rater)",
        [run_id, mark, rater],
    )
    return {row for (row,) in rows}


def copy(db: Database, run_id: int, old_rubric: str, rubric: str) -> None:
    """Let the marks on a run's answers under another rubric stand under this one too."""
    db.execute(
        "insert or ignore into marks select mark, rater, c.rubric, c.case_id, c.answer_hash, note"
        " from marks m cross join run_cases c on c.run = ? and c.case_id = m.case_id"
        " and c.rubric = ? and c.answer_hash = m.answer_hash where m.rubric = ?",
        [run_id, rubric, old_rubric],
    )


def seal(db: Database, rater: str, text_keys: Iterable[int]) -> None:
    values = ((rater, key) for key in text_keys)
    db.conn.executemany("insert or ignore into seals values (?, ?)", values)


def seals(db: Database, rater: str) -> set[int]:
    """The text keys that were ever sealed for the rater."""
    return {key for (key,) in db.execute("select text_key from seals where rater = ?", [rater])}


def labels_first(db: Database, rater: str) -> bool | None:
    """The rater's answer to "label first, or show everything?", or None before it is asked."""
    row = db.execute("select labels_first from raters where name = ?", [rater]).fetchone()
    return bool(row[0]) if row else None


def set_labels_first(db: Database, rater: str, answer: bool) -> None:
    db.execute("insert or replace into raters values (?, ?)", [rater, answer])


class Goal(NamedTuple):
    labels: int  # that the rater is working towards
    unsealed: bool


def goal(db: Database, rater: str, run: Run) -> Goal | None:
    query = "select labels, unsealed from goals where rater = ? and run = ?"
    row = db.execute(query, [rater, run.answers_run]).fetchone()
    return Goal(row[0], bool(row[1])) if row else None


def set_goal(db: Database, rater: str, run: Run, goal: Goal) -> None:
    db.execute("insert or replace into goals values (?, ?, ?, ?)", [rater, run.answers_run, *goal])


def draft(db: Database, rater: str, rubric: str, version: str) -> str | None:
    query = "select source from drafts where rater = ? and rubric = ? and version = ?"
    row = db.execute(query, [rater, rubric, version]).fetchone()
    return str(row[0]) if row else None


def set_draft(db: Database, rater: str, rubric: str, version: str, source: str | None) -> None:
    key = [rater, rubric, version]
    db.execute("delete from drafts where rater = ? and rubric = ? and version = ?", key)
    if source:
        db.execute("insert into drafts values (?, ?, ?, ?)", [*key, source])


def lessons_done(db: Database, rater: str) -> set[str]:
    rows = db.execute("select lesson from lessons where rater = ?", [rater])
    return {lesson for (lesson,) in rows}


def finish_lesson(db: Database, rater: str, lesson: str) -> None:
    db.execute("insert or ignore into lessons values (?, ?)", [rater, lesson])
