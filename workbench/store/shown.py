"""What each rater was shown, and when first. It follows a case's text, whatever its id."""

from collections.abc import Iterable
from typing import Literal

from sqlite_utils import Database

from workbench.model.clock import now

# verdict: what the judge or another rater said. comparison: whether label and verdict differ, or
# anything else that can shape a later judge, such as a review of the case.
What = Literal["verdict", "comparison"]


ANY_RUBRIC = ""

Text = tuple[int, str]  # a text key, and the rubric that it was shown under


def add(db: Database, rater: str, what: What, texts: Iterable[Text], at: str | None = None) -> None:
    moment = at or now()
    db.conn.executemany(
        "insert into shown values (?, ?, ?, ?, ?)"
        " on conflict do update set at = min(at, excluded.at)",
        ((key, what, rater, rubric, moment) for key, rubric in texts),
    )


def any_compared(db: Database) -> bool:
    return bool(db.execute("select 1 from shown where what = 'comparison'").fetchone())


def compared_at(db: Database, text_key: int) -> str | None:
    """When anybody first read whether a label on this text and a verdict differ."""
    query = "select min(at) from shown where text_key = ? and what = 'comparison'"
    moment: str | None = db.conn.execute(query, (text_key,)).fetchone()[0]
    return moment


def seen_at(db: Database, rater: str, text_key: int, rubric: str) -> str | None:
    """When the rater first learnt a verdict on this text."""
    query = (
        "select min(at) from shown where text_key = ? and what = 'verdict' and rater = ?"
        " and rubric in (?, ?)"
    )
    moment: str | None = db.conn.execute(query, (text_key, rater, rubric, ANY_RUBRIC)).fetchone()[0]
    return moment
