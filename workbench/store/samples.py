"""Samples: which cases were drawn, in which order, from which outputs.

A sample names its outputs by their hash and not by a run. So it serves every run that has those
outputs, and outlives them, as its labels do.
"""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlite_utils import Database

from workbench.model.clock import now
from workbench.model.label import Source
from workbench.model.run import Run
from workbench.store.columns import pack

Draws = Collection[tuple[str, int]]  # each case's id and text key


class Draw(NamedTuple):
    place: int
    case_id: str
    at: str


def _id_of(db: Database, rubric: str, outputs: str, source: Source, strata: str) -> int:
    """The sample's id. It is made first if it is new."""
    key = [rubric, outputs, source]
    db.execute(
        "insert or ignore into samples (rubric, outputs, source, strata) values (?, ?, ?, ?)",
        [*key, strata],
    )
    query = "select id from samples where rubric = ? and outputs = ? and source = ?"
    return int(db.execute(query, key).fetchone()[0])


def add_to(
    db: Database, rubric: str, outputs: str, size: int, source: Source, drawn: Draws
) -> None:
    """Append to the sample of `size` outputs those of the cases that it does not hold yet."""
    if not drawn:
        return
    sample, moment = _id_of(db, rubric, outputs, source, json.dumps({"all": size})), now()
    db.conn.executemany(
        "insert or ignore into sample_cases (sample, case_id, text_key, drawn) values (?, ?, ?, ?)",
        ((sample, case_id, text_key, moment) for case_id, text_key in drawn),
    )


def add(db: Database, run: Run, rubric: str, source: Source, drawn: Draws) -> None:
    """Append cases to a sample of the run's outputs."""
    add_to(db, rubric, run.outputs[rubric], run.answered[rubric], source, drawn)


def add_queue_up_to(db: Database, run: Run, rubric: str, furthest: int) -> None:
    """Record the start of the shuffle as drawn, as far as the case with this lot."""
    drawn = db.execute(
        "select case_id, text_key from run_cases"
        " where run = ? and rubric = ? and answer_hash != '' and draw <= ? order by draw",
        [run.id, rubric, furthest],
    )
    add(db, run, rubric, "queue", drawn.fetchall())


def of_run(db: Database, run: Run, rubric: str) -> dict[Source, list[Draw]]:
    """What each source drew from exactly this run's outputs, in order."""
    found = db.execute(
        "select id, source from samples where rubric = ? and outputs = ?",
        [rubric, run.outputs[rubric]],
    )
    query = "select place, case_id, drawn from sample_cases where sample = ?"
    return {
        source: sorted(map(Draw._make, db.execute(query, [sample])))
        for sample, source in found.fetchall()
    }


def has_queue(db: Database, run: Run, rubric: str) -> bool:
    """Whether anyone has begun to label these outputs from the queue."""
    query = "select 1 from samples where rubric = ? and outputs = ? and source = 'queue'"
    return bool(db.execute(query, [rubric, run.outputs[rubric]]).fetchone())


def copy(db: Database, run: Run, old_rubric: str, rubric: str, sources: Iterable[Source]) -> None:
    """Let the samples of the run's outputs under another rubric serve this one too."""
    for source in sources:
        drawn = db.execute(
            "select case_id, text_key from samples s join sample_cases on sample = s.id"
            " where rubric = ? and outputs = ? and source = ? order by place",
            [old_rubric, run.outputs[rubric], source],
        )
        add(db, run, rubric, source, drawn.fetchall())


def judges_tried(db: Database, text_keys: Iterable[int], rubric: str | None) -> int:
    """How many judge versions have judged outputs from which any of these texts was drawn."""
    (number,) = db.execute(
        "select count(*) from (select distinct version, judge_key, attempt from judges_tried"
        " where rubric = coalesce(?, rubric) and outputs in ("
        "  select outputs from samples where id in ("
        "   select sample from sample_cases where text_key in (select value from json_each(?)))))",
        [rubric, pack(list(text_keys))],
    ).fetchone()
    return int(number)
