"""What is kept from improving a judge: disputes, trials of rubric versions, probes and re-checks."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlite_utils import Database

from workbench.model.case import AnswerKey
from workbench.model.clock import now


def keep_disputes(db: Database, disputes: Iterable[tuple[str, AnswerKey]]) -> None:
    moment = now()
    db.conn.executemany(
        "insert or ignore into disputes (rubric, case_id, answer_hash, created) values (?, ?, ?, ?)",
        [(rubric, *key, moment) for rubric, key in disputes],
    )


def set_cause(db: Database, rubric: str, key: AnswerKey, cause: str, note: str) -> None:
    db.execute(
        "insert into disputes values (?, ?, ?, ?, ?, ?)"
        " on conflict do update set cause = excluded.cause, note = excluded.note",
        [rubric, *key, cause, note, now()],
    )


def disputes(db: Database, rubric: str) -> dict[AnswerKey, tuple[str | None, str]]:
    """Cause and note of every dispute there has been."""
    rows = db.execute(
        "select case_id, answer_hash, cause, note from disputes where rubric = ?", [rubric]
    )
    return {(case_id, answer_hash): (cause, note) for case_id, answer_hash, cause, note in rows}


class TrialFigures(NamedTuple):
    version: str
    judge: str
    labels: int
    kappa: float | None
    low: float
    high: float


def save_trial(
    db: Database, rubric: str, judge_key: str, figures: TrialFigures, was_tried: bool
) -> None:
    """`was_tried` tells the version on trial from the one that it was set against."""
    db.execute(
        "insert into trials (rubric, judge_key, version, judge, labels, kappa, low, high, tried)"
        " values (?, ?, ?, ?, ?, ?, ?, ?, ?) on conflict do update set"
        " (judge, labels, kappa, low, high) = (?4, ?5, ?6, ?7, ?8), tried = coalesce(?9, tried)",
        [rubric, judge_key, *figures, now() if was_tried else None],
    )


def tried_before(db: Database, rubric: str, version: str, judge_key: str, since: str) -> str | None:
    """The other version of a rubric that was last tried with this judge, since some moment."""
    row = db.execute(
        "select version from trials where rubric = ? and version != ? and judge_key = ?"
        " and tried > ? order by tried desc",
        [rubric, version, judge_key, since],
    ).fetchone()
    return str(row[0]) if row else None


def trials(db: Database, rubric: str) -> list[TrialFigures]:
    rows = db.execute(
        f"select {', '.join(TrialFigures._fields)} from trials where rubric = ?", [rubric]
    )
    return [TrialFigures(*row) for row in rows]


def save_recheck(db: Database, version: str, judge_key: str, drifted: bool) -> None:
    db.execute("insert into rechecks values (?, ?, ?, ?)", [version, judge_key, drifted, now()])


class LastRecheck(NamedTuple):
    drifted: bool
    at: str


def last_recheck(db: Database, version: str, judge_key: str) -> LastRecheck | None:
    row = db.execute(
        "select drifted, at from rechecks where version = ? and judge_key = ? order by at desc",
        [version, judge_key],
    ).fetchone()
    return LastRecheck(bool(row[0]), row[1]) if row else None


def note_probes(db: Database, run_id: int, sample: int) -> None:
    db.execute("insert or replace into probes values (?, ?)", [run_id, sample])


def probed_sample(db: Database, run_id: int) -> int | None:
    row = db.execute("select sample from probes where run = ?", [run_id]).fetchone()
    return int(row[0]) if row else None
