"""What each rater was shown, and when first. It follows a case's text, not its id or rubric."""

from collections.abc import Iterable
from typing import Literal

from sqlite_utils import Database

from workbench.model.clock import now

# verdict: what the judge or another rater said. comparison: whether label and verdict differ.
What = Literal["verdict", "comparison"]


def add(
    db: Database, rater: str, what: What, text_keys: Iterable[int], at: str | None = None
) -> None:
    moment = at or now()
    db.conn.executemany(
        "insert into shown values (?, ?, ?, ?) on conflict do update set at = min(at, excluded.at)",
        ((key, what, rater, moment) for key in text_keys),
    )


def has_any(db: Database, what: What) -> bool:
    return bool(db.execute("select 1 from shown where what = ?", [what]).fetchone())


def first_time(db: Database, what: What, text_key: int, rater: str | None = None) -> str | None:
    """When this rater, or without one anybody, was first shown it."""
    row = db.conn.execute(
        "select min(at) from shown where text_key = ? and what = ? and rater = coalesce(?, rater)",
        (text_key, what, rater),
    )
    moment: str | None = row.fetchone()[0]
    return moment
