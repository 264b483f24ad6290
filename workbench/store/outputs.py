"""A run's outputs summed up: their hash, what some of them share, and who has judged them when."""

import json
from collections.abc import Iterable
from hashlib import sha256
from itertools import islice
from typing import Any

from sqlite_utils import Database

from workbench.model.clock import now
from workbench.model.run import RECORDED, Run

CLUSTERS = {"input": "coalesce(c.input_key, c.text_key)", "text": "c.text_key", None: "null"}


def cluster_sql(run: Run) -> str:
    """SQL for the cluster of the run's case `c`."""
    return CLUSTERS[run.clustered_by]


def hash_of_rows(rows: Iterable[Iterable[Any]]) -> str:
    hasher, rest = sha256(), iter(rows)
    while page := list(islice(rest, 1000)):
        hasher.update(json.dumps(page).encode())
    return hasher.hexdigest()[:20]


def note(db: Database, run: Run, since: dict[str, str]) -> None:
    """Sum up the run's outputs as they now stand, and note that its judge was tried on them.

    `since` tells, by rubric, when that first happened, if it was before now.
    """
    cases = "from run_cases c indexed by cases_by_id where c.run = :run and c.rubric = :rubric"
    for name in run.rubrics:
        key = {"run": run.id, "rubric": name}
        outputs = hash_of_rows(db.execute(f"select case_id, answer_hash {cases} order by 1", key))
        made = _note_judge(db, run, name, outputs, since.get(name)) if run.judge_key else None
        db.execute(
            "update run_rubrics set outputs = :outputs, made = :made,"
            f" answered = (select count(*) {cases} and answer_hash != '')"
            " where run = :run and name = :rubric",
            key | {"outputs": outputs, "made": made},
        )
    db.execute("update runs set clustered_by = ? where id = ?", [_clustered_by(db, run.id), run.id])


def _note_judge(db: Database, run: Run, rubric: str, outputs: str, since: str | None) -> str:
    """Returns when this judge version first judged these outputs."""
    judge = f"{run.rubrics[rubric].version} {run.judge_key}"
    if run.status == RECORDED:  # such a judge is what its verdicts are, whatever it is called
        verdicts = db.execute(
            "select verdict, overall from run_cases c indexed by cases_by_id"
            " left join judgments on case_row = c.id where c.run = ? and c.rubric = ?"
            " order by case_id",
            [run.id, rubric],
        )
        judge = hash_of_rows(verdicts)
    # A fresh run asks the same judge again, which is another try at a lucky result.
    attempt = run.id if run.fresh else 0
    db.execute(
        "insert into judges_tried values (?, ?, ?, ?, ?)"
        " on conflict do update set at = min(at, excluded.at)",
        [outputs, rubric, judge, attempt, since or now()],
    )
    query = "select min(at) from judges_tried where outputs = ? and judge = ?"
    return str(db.execute(query, [outputs, judge]).fetchone()[0])


def note_judges_elsewhere(db: Database, run: Run, rubric: str, number: int) -> None:
    """An export says that this many judge versions were tried on the run's outputs."""
    key = [run.outputs[rubric], rubric]
    query = "select count(*) from judges_tried where outputs = ? and rubric = ?"
    (known,) = db.execute(query, key).fetchone()
    db.conn.executemany(
        "insert or ignore into judges_tried values (?, ?, 'elsewhere', ?, ?)",
        [(*key, attempt, now()) for attempt in range(known, number)],
    )


def _clustered_by(db: Database, run_id: int) -> str | None:
    # An input that all cases have is an instruction, and not what makes some of them alike.
    query = "select min(input_key) < max(input_key) from run_cases where run = ?"
    (inputs_differ,) = db.execute(query, [run_id]).fetchone()
    shared = "input" if inputs_differ else "text"
    query = f"select count(distinct {CLUSTERS[shared]}) < count(*) from run_cases c where run = ?"
    (is_shared,) = db.execute(query, [run_id]).fetchone()
    return shared if is_shared else None
