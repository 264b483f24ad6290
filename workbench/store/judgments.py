"""Judgments, and the counts that rates are made from."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlite_utils import Database

from workbench.model.judgment import Judgment
from workbench.model.run import Run
from workbench.store.columns import pack, unpack
from workbench.store.outputs import cluster_sql

STORED = (
    "outcome, verdict, error, checks_passed, flagged, example, overall, details, replies, reason"
)
COLUMNS = "j.outcome, j.verdict, j.reason, j.error, j.overall, j.details, j.replies"
TALLIED = "j.rubric, j.outcome, j.verdict, j.error, j.checks_passed, j.flagged, j.example"


def to_row(judgment: Judgment, example: bool = False) -> tuple[Any, ...]:
    """In the order of STORED."""
    j = judgment
    state = j.outcome, j.verdict, j.error, j.checks_passed, "flags" in j.details, example
    return *state, j.overall, pack(j.details), " ".join(j.replies), j.reason


def from_row(row: Sequence[Any]) -> Judgment | None:
    outcome, verdict, reason, error, overall, details, replies = row
    return (
        Judgment(verdict, reason, error, overall, unpack(details), replies.split())
        if outcome
        else None
    )


def save(db: Database, rows: Iterable[tuple[Any, ...]]) -> None:
    """Each row holds the case's row, the run and the rubric's name, and then `to_row`."""
    db.conn.executemany(
        f"insert or replace into judgments (case_row, run, rubric, {STORED}) values ({', '.join('?' * 13)})",
        rows,
    )


class Tally(NamedTuple):
    """How many cases of one rubric ended in one way."""

    rubric: str
    outcome: str
    verdict: str | None
    error: str | None
    checks_passed: int | None
    flagged: int
    example: int
    cases: int


def tallies(db: Database, run_id: int) -> list[Tally]:
    rows = db.execute(
        f"select {TALLIED}, count(*) from judgments j where run = ? group by {TALLIED}", [run_id]
    )
    return [Tally(*row) for row in rows]


def first_error(db: Database, run_id: int) -> str:
    """The text of one error, for a run that has any."""
    row = db.execute(
        "select reason from judgments where run = ? and error is not null limit 1", [run_id]
    ).fetchone()
    return str(row[0] or "")


def _first_has(db: Database, run_id: int, rubric: str, detail: str) -> bool:
    """Under one rubric all verdicts have the same details, so one look spares a scan."""
    row = db.execute(
        "select details from judgments where run = ? and rubric = ? and error is null limit 1",
        [run_id, rubric],
    ).fetchone()
    return bool(row and detail in unpack(row[0]))


def _by_name(db: Database, run_id: int, rubric: str, detail: str, measure: str) -> list[Any]:
    return db.execute(
        f"select d.key, {measure}, count(*) from judgments j, json_each(j.details, '$.{detail}') d"
        " where j.run = ? and j.rubric = ? and not j.example group by d.key order by min(d.id)",
        [run_id, rubric],
    ).fetchall()


def check_passes(db: Database, run_id: int, rubric: str) -> list[tuple[str, int, int]]:
    """Name, passes and cases of each check."""
    return _by_name(db, run_id, rubric, "checks", "sum(d.value = '')")


def criterion_passes(db: Database, run_id: int, rubric: str) -> list[tuple[str, float, int]]:
    """In pairs, A's wins, a tie counting half."""
    measure = "sum((d.value in ('pass', 'a')) + 0.5 * (d.value = 'tie'))"
    return (
        _by_name(db, run_id, rubric, "criteria", measure)
        if _first_has(db, run_id, rubric, "criteria")
        else []
    )


def mean_scores(db: Database, run_id: int, rubric: str) -> dict[str, float]:
    means = {name: mean for name, mean, _ in _by_name(db, run_id, rubric, "scores", "avg(d.value)")}
    query = "select avg(overall) from judgments where run = ? and rubric = ? and not example"
    overall = db.execute(query, [run_id, rubric]).fetchone()[0]
    return means | ({"overall": overall} if overall is not None else {})


def both_orders(db: Database, run_id: int) -> Iterator[tuple[int, str, str]]:
    """Row, verdict as given and verdict swapped, of the pairs that were judged both ways."""
    return iter(
        db.execute(
            "select case_row, json_extract(details, '$.orders[0]') given, json_extract(details, '$.orders[1]')"
            " from judgments where run = ? and not example and given is not null order by case_row",
            [run_id],
        )
    )


def by_cluster(db: Database, run: Run, rubrics: list[str]) -> list[tuple[float, int]]:
    """Passes and cases of each cluster with several cases. In pairs, a tie is half a win for A."""
    if not run.clustered_by:
        return []
    return db.execute(
        "select sum((outcome in ('pass', 'a')) + 0.5 * (outcome = 'tie')), count(*)"
        " from run_cases c cross join judgments j on j.case_row = c.id"
        " where c.run = ? and c.rubric in (select value from json_each(?)) and not example"
        f" and (outcome != 'error' or not ?) group by {cluster_sql(run)} having count(*) > 1",
        [run.id, pack(rubrics), run.is_pairs],
    ).fetchall()


class Result(NamedTuple):
    """How a case of a run ended, with the keys that pair it with a case of another run."""

    row: int
    case_id: str
    rubric: str
    answer_hash: str
    text_key: int
    question_key: int
    input_key: int | None
    context_hash: bytes | None
    outcome: str | None
    verdict: str | None
    error: str | None
    example: bool

    @property
    def identity(self) -> tuple[str, int, int]:
        """Cases with the same one are repeats of each other."""
        return self.rubric, self.text_key, self.question_key

    @property
    def all_it_asks(self) -> tuple[str, int, int | None, bytes | None]:
        """The question, with the whole conversation and the context."""
        return self.rubric, self.question_key, self.input_key, self.context_hash


def results(db: Database, run_id: int, rubric: str | None) -> list[Result]:
    rows = db.execute(
        "select c.id, case_id, c.rubric, answer_hash, text_key, question_key, input_key,"
        " (select hash from texts where id = c.context), outcome, verdict, error, example"
        " from run_cases c indexed by cases_in_order left join judgments j on j.case_row = c.id"
        " where c.run = ? and c.rubric = coalesce(?, c.rubric) order by c.id",
        [run_id, rubric],
    )
    return list(map(Result._make, rows))


def example_rows(db: Database, run_id: int) -> set[int]:
    return {
        row
        for (row,) in db.execute(
            "select case_row from judgments where run = ? and example", [run_id]
        )
    }


def of_rows(db: Database, rows: Iterable[int]) -> dict[int, Judgment]:
    """The reasons and details of these cases, without reading their texts."""
    found = db.execute(
        "select case_row, reason, details from judgments"
        " where case_row in (select value from json_each(?))",
        [pack(list(rows))],
    )
    return {row: Judgment(reason=reason, details=unpack(more)) for row, reason, more in found}
