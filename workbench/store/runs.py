"""Runs, and the rubric versions that they use."""

import json
from collections.abc import Iterable
from datetime import datetime
from itertools import count
from typing import Any, NamedTuple

from sqlite_utils import Database

from workbench.model.clock import now
from workbench.model.judgment import VerdictKind
from workbench.model.run import RubricUse, Run, Status
from workbench.store import outputs

COLUMNS = (
    "id, name, status, created, touched, answers_run, demo, recipe, judge, judge_key,"
    " judge_config, judge_name, app, app_version, app_model, app_config, fresh, models, sent,"
    " clustered_by"
)


def select(db: Database, where: str = "1", *values: Any) -> list[Run]:
    """The latest first."""
    query = f"select {COLUMNS} from runs where {where} order by touched desc, id desc"
    return [_from_row(db, row) for row in list(db.query(query, values))]


def _from_row(db: Database, row: dict[str, Any]) -> Run:
    run = Run(**row)
    run.models = json.loads(row["models"])
    run.sent = json.loads(row["sent"])
    run.demo = bool(row["demo"])
    query = "select * from run_rubrics where run = ? order by cases desc, name"
    for use in db.query(query, [run.id]):
        name = use["name"]
        classes, failing = json.loads(use["classes"]), json.loads(use["failing"])
        kind = VerdictKind(use["kind"], tuple(classes), tuple(failing))
        run.rubrics[name] = RubricUse(name, use["version"], kind, use["low"], use["high"])
        run.outputs[name] = use["outputs"]
        run.answered[name] = use["answered"]
        if use["made"]:
            run.made[name] = use["made"]
    return run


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
    for use in uses:
        kind = use.kind.name, json.dumps(use.kind.classes), json.dumps(use.kind.failing)
        db.execute(
            "insert into run_rubrics (run, name, version, kind, classes, failing, low, high, cases)"
            " select ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, count(*) from run_cases"
            " where run = ?1 and rubric = ?2",
            [run_id, use.name, use.version, *kind, use.low, use.high],
        )
    outputs.note(db, by_id(db, run_id), since={})


def delete(db: Database, run_id: int) -> None:
    """Remove a run with its cases and judgments. The next run of its outputs takes its place."""
    query = "select min(id) from runs where answers_run = ?1 and id != ?1"
    (heir,) = db.execute(query, [run_id]).fetchone()
    if heir:
        db.execute("update runs set answers_run = ? where answers_run = ?", [heir, run_id])
        db.execute("update goals set run = ? where run = ?", [heir, run_id])
    db.execute("delete from runs where id = ?", [run_id])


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


def is_of_format_1(db: Database, run: Run) -> bool:
    """Whether the run was made before the database was upgraded."""
    query = "select applied_at from _sqlite_migrations where name = 'second_schema'"
    (upgraded,) = db.execute(query).fetchone()
    return datetime.fromisoformat(run.created) < datetime.fromisoformat(upgraded)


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
