"""Judgments, and the counts that rates are made from."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from workbench.model.judgment import Judgment
from workbench.store.database import Database, pack, unpack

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


class Paired(NamedTuple):
    case_id: str
    old_row: int
    new_row: int
    old: str | None  # pass or fail, as compared; anything else is left out
    new: str | None
    same_case: bool


def paired(db: Database, old_run: int, new_run: int, rubric: str | None) -> Iterator[Paired]:
    """The cases that two runs share. An app's error is a fail."""
    outcome = "case when {0}.error like 'app!_%' escape '!' then 'fail' else {0}.outcome end"
    rows = db.execute(
        f"select o.case_id, o.id, n.id, {outcome.format('oj')}, {outcome.format('nj')},"
        " o.rubric = n.rubric and ((o.answer_hash = n.answer_hash and o.answer_hash != '')"
        "   or (o.input is n.input and o.reference is n.reference))"
        " from cases o cross join cases n on n.run = ?2 and n.case_id = o.case_id"
        " left join judgments oj on oj.case_row = o.id left join judgments nj on nj.case_row = n.id"
        " where o.run = ?1 and n.rubric = coalesce(?3, n.rubric)"
        " and not coalesce(oj.example, 0) and not coalesce(nj.example, 0) order by o.id",
        [old_run, new_run, rubric],
    )
    return map(Paired._make, rows)


def example_rows(db: Database, run_id: int) -> set[int]:
    return {
        row
        for (row,) in db.execute(
            "select case_row from judgments where run = ? and example", [run_id]
        )
    }
