"""Samples: which cases were drawn, in which order, from which outputs.

A sample names its outputs by their hash and not by a run. So it serves every run that has those
outputs, and outlives them, as its labels do.
"""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlite_utils import Database

from workbench.model.clock import now
from workbench.model.label import Source, Stratum
from workbench.model.run import Run
from workbench.store.cases import Lot
from workbench.store.columns import pack


class Draw(NamedTuple):
    case_id: str
    text_key: int
    question_key: int
    stratum: Stratum = "all"
    at: str = ""


def add_to(
    db: Database, rubric: str, outputs: str, size: int, source: Source, draws: Collection[Draw]
) -> None:
    """Append to the sample of `size` outputs those of the cases that it does not hold yet."""
    if not draws:
        return
    key = [rubric, outputs, source]
    db.execute(
        "insert or ignore into samples (rubric, outputs, source, strata) values (?, ?, ?, ?)",
        [*key, json.dumps({"all": size})],
    )
    query = "select id from samples where rubric = ? and outputs = ? and source = ?"
    (sample,), moment = db.execute(query, key).fetchone(), now()
    db.conn.executemany(
        "insert or ignore into sample_cases"
        " (sample, case_id, text_key, question_key, stratum, drawn) values (?, ?, ?, ?, ?, ?)",
        ((sample, d.case_id, d.text_key, d.question_key, d.stratum, d.at or moment) for d in draws),
    )


def add(db: Database, run: Run, rubric: str, source: Source, draws: Collection[Draw]) -> None:
    """Append cases to a sample of the run's outputs."""
    add_to(db, rubric, run.outputs[rubric], run.answered[rubric], source, draws)


def add_queue_up_to(db: Database, run: Run, rubric: str, furthest: int) -> None:
    """Record the start of the shuffle as drawn, as far as the case with this lot."""
    rows = db.execute(
        "select case_id, text_key, question_key from run_cases"
        " where run = ? and rubric = ? and answer_hash != '' and draw <= ? order by draw",
        [run.id, rubric, furthest],
    )
    add(db, run, rubric, "queue", [Draw(*row) for row in rows])


def of_outputs(db: Database, rubric: str, outputs: str) -> dict[Source, list[Draw]]:
    """What each source drew from exactly these outputs, in order."""
    query = "select id, source from samples where rubric = ? and outputs = ?"
    found = db.execute(query, [rubric, outputs]).fetchall()
    query = (
        "select case_id, text_key, question_key, stratum, drawn from sample_cases"
        " where sample = ? order by place"
    )
    return {source: list(map(Draw._make, db.execute(query, [sample]))) for sample, source in found}


def has_queue(db: Database, run: Run, rubric: str) -> bool:
    """Whether anyone has begun to label these outputs from the queue."""
    query = "select 1 from samples where rubric = ? and outputs = ? and source = 'queue'"
    return bool(db.execute(query, [rubric, run.outputs[rubric]]).fetchone())


def drawn_from_earlier_outputs(db: Database, run: Run, rubric: str) -> dict[Lot, str]:
    """The run's cases that the queue had drawn before these outputs were there, and when."""
    rows = db.execute(
        "select c.draw, c.id, c.case_id, c.text_key, c.question_key, c.rubric, min(d.drawn)"
        " from samples s cross join sample_cases d on d.sample = s.id"
        " cross join run_cases c on c.run = :run and c.case_id = d.case_id and c.rubric = s.rubric"
        " where s.rubric = :rubric and s.source = 'queue' and s.outputs != :outputs"
        " and c.question_key = d.question_key and c.answer_hash != '' and d.drawn <= coalesce("
        "  (select min(at) from judges_tried where outputs = :outputs), :created) group by c.id",
        {"run": run.id, "rubric": rubric, "outputs": run.outputs[rubric], "created": run.created},
    )
    return {Lot(*lot): at for *lot, at in rows}


def copy(db: Database, run: Run, old_rubric: str, rubric: str, sources: Collection[Source]) -> None:
    """Let the samples of the run's outputs under another rubric serve this one too."""
    for source, draws in of_outputs(db, old_rubric, run.outputs[rubric]).items():
        if source in sources:
            add(db, run, rubric, source, draws)


def judges_tried(db: Database, text_keys: Iterable[int], rubric: str | None) -> int:
    """How many judge versions have judged outputs from which any of these texts was drawn."""
    (number,) = db.execute(
        "select count(*) from (select distinct judge, attempt from judges_tried"
        " where rubric = coalesce(?, rubric) and outputs in ("
        "  select outputs from samples where rubric != '' and id in ("
        "   select sample from sample_cases where text_key in (select value from json_each(?)))))",
        [rubric, pack(list(text_keys))],
    ).fetchone()
    return int(number)
