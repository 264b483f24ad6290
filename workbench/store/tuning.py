"""What is kept from improving a judge: disputes, trials of rubric versions, probes and re-checks."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlite_utils import Database

from workbench.model.case import Case
from workbench.model.clock import now


class DisputeKey(NamedTuple):
    rubric: str
    case_id: str
    answer_hash: str
    criterion: str  # empty for the whole verdict


class Cause(NamedTuple):
    name: str | None = None
    note: str = ""


def keep_disputes(db: Database, disputes: Mapping[DisputeKey, Cause]) -> None:
    """Add those that are not there yet."""
    moment = now()
    db.conn.executemany(
        "insert or ignore into disputes values (?, ?, ?, ?, ?, ?, ?)",
        [(*key, *cause, moment) for key, cause in disputes.items()],
    )


def set_cause(db: Database, key: DisputeKey, cause: Cause) -> None:
    db.execute(
        "insert into disputes values (?, ?, ?, ?, ?, ?, ?)"
        " on conflict do update set cause = excluded.cause, note = excluded.note",
        [*key, *cause, now()],
    )


def disputes(db: Database, rubric: str) -> dict[DisputeKey, Cause]:
    """Every dispute there has been under a rubric."""
    rows = db.execute(
        "select case_id, answer_hash, criterion, cause, note from disputes where rubric = ?",
        [rubric],
    )
    return {DisputeKey(rubric, *key): Cause(cause, note) for *key, cause, note in rows}


def causes_on(db: Database, case: Case) -> list[Cause]:
    """Those of all the disputes that there have been on one answer."""
    rows = db.execute(
        "select cause, note from disputes where rubric = ? and case_id = ? and answer_hash = ?",
        [case.rubric, *case.key],
    )
    return [Cause(*row) for row in rows]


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
