"""Runs, and the rubric versions that they use."""

import json
from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple

from workbench.model.clock import now
from workbench.model.run import RubricUse, Run, Status
from workbench.store.database import Database


def select(db: Database, where: str = "1", *values: Any) -> list[Run]:
    """The latest first."""
    runs = []
    for row in list(
        db.query(f"select * from runs where {where} order by touched desc, id desc", values)
    ):
        uses = db.execute(
            "select name, version, kind, low, high from run_rubrics where run = ? order by cases desc, name",
            [row["id"]],
        )
        row |= {
            "models": json.loads(row["models"]),
            "sent": json.loads(row["sent"]),
            "demo": bool(row["demo"]),
        }
        runs.append(Run(**row, rubrics={use[0]: RubricUse(*use) for use in uses}))
    return runs


def by_name(db: Database, name: str) -> Run | None:
    return next(iter(select(db, "name = ?", name)), None)


def by_id(db: Database, run_id: int) -> Run:
    return select(db, "id = ?", run_id)[0]


def by_recipe(db: Database, recipe: str) -> list[Run]:
    return select(db, "recipe = ?", recipe)


def free_name(db: Database, wanted: str, separator: str = "-") -> str:
    names = (f"{wanted}{separator}{number}" if number > 1 else wanted for number in count(1))
    return next(
        name
        for name in names
        if not db.execute("select 1 from runs where name = ?", [name]).fetchone()
    )


def create(db: Database, name: str, status: Status, **columns: Any) -> int:
    moment = now()
    run_id = int(
        db.execute(
            "insert into runs (name, status, created, touched) values (?, ?, ?, ?) returning id",
            [name, status, moment, moment],
        ).fetchall()[0][0]
    )
    update(db, run_id, **({"answers_run": run_id} | columns))
    return run_id


def update(db: Database, run_id: int, **columns: Any) -> None:
    values = [json.dumps(value) if isinstance(value, list) else value for value in columns.values()]
    db.execute(
        f"update runs set {', '.join(f'{name} = ?' for name in columns)} where id = ?",
        [*values, run_id],
    )


def case_counts(db: Database, run_id: int) -> dict[str, int]:
    """For each rubric."""
    return dict(
        db.execute(
            "select name, cases from run_rubrics where run = ? order by cases desc, name", [run_id]
        )
    )


def set_rubrics(db: Database, run_id: int, uses: Iterable[RubricUse]) -> None:
    db.execute("delete from run_rubrics where run = ?", [run_id])
    db.conn.executemany(
        "insert into run_rubrics select ?1, ?2, ?3, ?4, ?5, ?6, count(*) from cases where run = ?1 and rubric = ?2",
        [(run_id, use.name, use.version, use.kind, use.low, use.high) for use in uses],
    )


def note_first_run(db: Database, version: str, judge_key: str) -> None:
    db.execute("insert or ignore into first_runs values (?, ?, ?)", [version, judge_key, now()])


def first_run(db: Database, version: str, judge_key: str | None) -> str:
    row = db.execute(
        "select at from first_runs where version = ? and judge_key = ?", [version, judge_key]
    )
    return str((row.fetchone() or [now()])[0])


class StoredRubric(NamedTuple):
    name: str
    version: str
    source: str
    path: str | None
    created: str


def save_rubric(db: Database, name: str, version: str, source: str, path: str | None) -> None:
    db.execute(
        "insert into rubrics values (?, ?, ?, ?, ?)"
        " on conflict do update set source = excluded.source, path = excluded.path",
        [name, version, source, path, now()],
    )


def rubric_versions(db: Database, name: str) -> list[StoredRubric]:
    """The newest first."""
    rows = db.execute("select * from rubrics where name = ? order by created desc", [name])
    return [StoredRubric(*row) for row in rows]


def home(db: Database) -> str:
    """This project's random name, which tells its raters from namesakes elsewhere."""
    return str(db.execute("select home from project").fetchone()[0])


def stamp_of_changes(db: Database) -> tuple[Any, ...]:
    """Differs whenever a figure may have changed."""
    return tuple(
        db.execute(
            "select (select max(id) from labels), (select max(id) from replies), max(touched), count(*) from runs"
        ).fetchone()
    )
