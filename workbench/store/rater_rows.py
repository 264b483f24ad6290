"""In a file with one row for each rater and case, the rows of a case become one."""

from workbench.model.errors import WorkbenchError
from workbench.store.database import transaction
from workbench.store.staging import Stage


def merge(stage: Stage) -> None:
    """Give the labels of a case's rows to the first of them that has a verdict."""
    db = stage.db
    # Without an id or a text, nothing shows that two rows are about the same case.
    is_told_apart = "has_id or coalesce(input, reference, context, output, output_b) is not null"
    with transaction(db, "deferred"):
        db.execute("create temp table kept (n integer primary key, keeper)")
        db.execute(
            "insert into kept select n, first_value(n) over (partition by case_id, answer_hash"
            f" order by coalesce(verdict, overall) is null, n) from {stage.cases}"
            f" where {is_told_apart}"
        )
        _refuse_two_verdicts(stage)
        _refuse_two_labels(stage)
        for table in (stage.labels, stage.reviews):
            db.execute(
                f"update {table} as l set n = keeper from kept k where k.n = l.n and keeper != k.n"
            )
        db.execute(
            f"delete from {stage.labels} where rowid not in (select first_value(rowid) over"
            f" (partition by n, rater order by coalesce(verdict, overall) is null, rowid)"
            f" from {stage.labels})"
        )
        merged = "select n from kept where keeper != n"
        stage.count -= db.execute(f"delete from {stage.cases} where n in ({merged})").rowcount
        db.execute("drop table kept")


def _refuse_two_verdicts(stage: Stage) -> None:
    found = stage.db.execute(
        f"select s.line, o.line, s.case_id from kept k join {stage.cases} s on s.n = k.n"
        f" join {stage.cases} o on o.n = k.keeper where coalesce(s.verdict, s.overall) is not null"
        " and (s.verdict, s.overall) is not (o.verdict, o.overall)"
    ).fetchone()
    if found:
        line, other_line, case_id = found
        raise WorkbenchError(
            f"row {line}: case '{case_id}' has another verdict in row {other_line}. "
            "Keep one judge's rows with --where, or tell the cases apart with --map id=A+B."
        )


def _refuse_two_labels(stage: Stage) -> None:
    found = stage.db.execute(
        f"select max(s.line), min(s.line), s.case_id, l.rater from {stage.labels} l"
        f" join kept k on k.n = l.n join {stage.cases} s on s.n = l.n"
        " group by k.keeper, l.rater having count(distinct coalesce(l.overall, l.verdict)) > 1"
    ).fetchone()
    if found:
        line, other_line, case_id, rater = found
        raise WorkbenchError(
            f"row {line}: {rater} gave case '{case_id}' another label in row {other_line}. "
            "Remove one, keep one question's rows with --where COLUMN=VALUE, "
            "or tell the cases apart with --map id=A+B."
        )
