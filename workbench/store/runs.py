"""Runs, and the rubric versions that they use."""

import json
from collections.abc import Iterable
from hashlib import sha256
from itertools import count, islice
from typing import Any, NamedTuple

from sqlite_utils import Database

from workbench.model.clock import now
from workbench.model.judgment import VerdictKind
from workbench.model.run import RubricUse, Run, Status

COLUMNS = (
    "id, name, status, created, touched, answers_run, demo, recipe, judge, judge_key,"
    " judge_config, judge_name, app, app_version, app_model, app_config, fresh, models, sent,"
    " clustered_by"
)
CLUSTERS = {"input": "coalesce(c.input_key, c.text_key)", "text": "c.text_key", None: "null"}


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
    return run


def cluster_sql(run: Run) -> str:
    """SQL for the cluster of the run's case `c`."""
    return CLUSTERS[run.clustered_by]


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
    note_outputs(db, run_id)


def hash_of_rows(rows: Iterable[Iterable[Any]]) -> str:
    hasher, rest = sha256(), iter(rows)
    while page := list(islice(rest, 1000)):
        hasher.update(json.dumps(page).encode())
    return hasher.hexdigest()[:20]


def note_outputs(db: Database, run_id: int) -> None:
    """Sum up the run's outputs as they now stand, and note that its judge was tried on them."""
    under_rubric = "from run_cases indexed by cases_by_id where run = ?1 and rubric = ?2"
    for name in case_counts(db, run_id):
        rows = db.execute(f"select case_id, answer_hash {under_rubric} order by 1", [run_id, name])
        db.execute(
            "update run_rubrics set outputs = ?3,"
            f" answered = (select count(*) {under_rubric} and answer_hash != '')"
            " where run = ?1 and name = ?2",
            [run_id, name, hash_of_rows(rows)],
        )
    # A fresh run asks the same judge again, which is another try at a lucky result.
    db.execute(
        "insert or ignore into judges_tried"
        " select outputs, u.name, version, judge_key, iif(fresh, r.id, 0)"
        " from runs r join run_rubrics u on u.run = r.id where r.id = ? and judge_key is not null",
        [run_id],
    )
    update(db, run_id, clustered_by=_clustered_by(db, run_id))


def _clustered_by(db: Database, run_id: int) -> str | None:
    def is_shared(cluster: str) -> bool:
        query = f"select count(distinct {cluster}) < count(*) from run_cases c where run = ?"
        return bool(db.execute(query, [run_id]).fetchone()[0])

    # An input that all cases have is an instruction, and not what makes some of them alike.
    query = "select min(input_key) < max(input_key) from run_cases where run = ?"
    (inputs_differ,) = db.execute(query, [run_id]).fetchone()
    shared = "input" if inputs_differ else "text"
    return shared if is_shared(CLUSTERS[shared]) else None


def delete(db: Database, run_id: int) -> None:
    """Remove a run with its cases and judgments. The next run of its outputs takes its place."""
    query = "select min(id) from runs where answers_run = ?1 and id != ?1"
    (heir,) = db.execute(query, [run_id]).fetchone()
    if heir:
        db.execute("update runs set answers_run = ? where answers_run = ?", [heir, run_id])
        db.execute("update goals set run = ? where run = ?", [heir, run_id])
    db.execute("delete from runs where id = ?", [run_id])


def note_first_run(db: Database, version: str, judge_key: str, at: str | None = None) -> None:
    db.execute(
        "insert into first_runs values (?, ?, ?)"
        " on conflict do update set at = min(at, excluded.at)",
        [version, judge_key, at or now()],
    )


def first_run(db: Database, version: str, judge_key: str | None) -> str:
    """When this rubric version first ran with this judge. One that never did is new now."""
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
