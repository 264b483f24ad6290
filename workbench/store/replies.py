"""Each prompt with its raw reply. They are the record, and they spare paying twice."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from workbench.model.judgment import Reply
from workbench.store.database import Database

FIELDS = "error, model, fingerprint, sent, prompt_tokens, completion_tokens, seconds, batched"


def reference(key: str, run_id: int) -> str:
    """How a judgment names a reply: the request, and the run that paid for it."""
    return f"{key}@{run_id}"


def to_row(
    key: str,
    run_id: int,
    purpose: str,
    reply: Reply,
    instructions: str | None = None,
    data: str | None = None,
) -> tuple[Any, ...]:
    r = reply
    usage = r.prompt_tokens, r.completion_tokens, r.seconds, r.batched
    return (
        key,
        run_id,
        purpose,
        r.error,
        r.model,
        r.fingerprint,
        r.sent,
        *usage,
        instructions,
        data,
        r.text,
    )


def save(db: Database, rows: Iterable[tuple[Any, ...]]) -> None:
    db.conn.executemany(
        f"insert into replies (key, run, purpose, {FIELDS}, instructions, data, text) values ({', '.join('?' * 14)})",
        rows,
    )


def save_instructions(db: Database, key: str, text: str) -> None:
    db.execute("insert or ignore into instructions values (?, ?)", [key, text])


def reusable(db: Database, key: str) -> tuple[Reply, int] | None:
    """A stored reply that gave a verdict, and the run that paid for it."""
    row = db.conn.execute(
        "select text, model, sent, run from replies where key = ? and error is null order by id desc limit 1",
        (key,),
    ).fetchone()
    return (Reply(row[0], model=row[1], sent=row[2]), row[3]) if row else None


def failed_rows(db: Database, run_id: int) -> set[int]:
    """The cases that were asked, and ended in an error."""
    return {
        row
        for (row,) in db.execute(
            "select case_row from judgments where run = ? and error not null", [run_id]
        )
    }


class Exchange(NamedTuple):
    instructions: str
    data: str
    reply: Reply


def exchange(db: Database, reference: str) -> Exchange | None:
    key, _, run_id = reference.partition("@")
    row = db.execute(
        f"select i.text, data, r.text, {FIELDS} from replies r join instructions i on i.key = r.instructions"
        " where r.key = ? and run = ? order by r.id desc limit 1",
        [key, int(run_id)],
    ).fetchone()
    return Exchange(row[0], row[1], Reply(*row[2:])) if row else None


class Spent(NamedTuple):
    batched: bool
    calls: int
    counted: int  # calls for which the server told its tokens
    prompt_tokens: int
    completion_tokens: int
    seconds: float


def spent(db: Database, run_id: int, purpose: str) -> list[Spent]:
    rows = db.execute(
        "select batched, count(*), count(prompt_tokens), coalesce(sum(prompt_tokens), 0),"
        " coalesce(sum(completion_tokens), 0), total(seconds) from replies"
        " where run = ? and purpose = ? and (seconds is not null or batched) group by batched",
        [run_id, purpose],
    )
    return [Spent(*row) for row in rows]


def open_batches(db: Database, run_id: int) -> list[tuple[str, str | None]]:
    """The file, and the batch made from it, of all that was sent and not yet collected."""
    return db.execute(
        "select file_id, batch_id from batches where run = ? order by rowid", [run_id]
    ).fetchall()


def batched_elsewhere(db: Database, run_id: int) -> str | None:
    """The name of another run whose batch under way asks the same judge the same about some of these answers."""
    row = db.execute(
        "select o.name from runs r, runs o where r.id = ?1 and o.id != ?1 and o.judge_key = r.judge_key"
        " and not (r.fresh or o.fresh) and o.id in (select run from batches)"
        " and exists (select 1 from run_rubrics a join run_rubrics b using (version) where a.run = ?1 and b.run = o.id)"
        " and exists (select 1 from cases a cross join cases b on b.run = o.id and b.case_id = a.case_id"
        "   and b.answer_hash = a.answer_hash where a.run = ?1)",
        [run_id],
    ).fetchone()
    return str(row[0]) if row else None


def note_batch(db: Database, run_id: int, file_id: str, batch_id: str | None) -> None:
    db.execute("insert or replace into batches values (?, ?, ?)", [file_id, run_id, batch_id])


def close_batch(db: Database, file_id: str) -> None:
    db.execute("delete from batches where file_id = ?", [file_id])
