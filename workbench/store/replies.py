"""Each prompt with its raw reply. They are the record, and they spare paying twice."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from sqlite_utils import Database

from workbench.model.case import TEXT_FIELDS, Case
from workbench.model.judgment import Reply
from workbench.store import texts

FIELDS = "error, model, fingerprint, sent, prompt_tokens, completion_tokens, seconds, batched"


def reference(key: str, run_id: int) -> str:
    """How a judgment names a reply: the request, and the run that paid for it."""
    return f"{key}@{run_id}"


class Call(NamedTuple):
    """A reply with its request. A call of an app has no key and no prompt."""

    reply: Reply
    key: str = ""
    instructions: str | None = None
    data: str | None = None
    case: Case | None = None  # whose texts the data quotes


def save(db: Database, run_id: int | None, purpose: str, calls: Iterable[Call]) -> None:
    instructions: dict[str | None, int] = {}
    rows = []
    for call in calls:
        if call.instructions is not None and call.instructions not in instructions:
            instructions[call.instructions] = texts.keep(db, call.instructions)
        data = None
        if call.data is not None:
            quoted = call.case.texts_for(TEXT_FIELDS).values() if call.case else ()
            data = texts.in_pieces(db, call.data, quoted)
        reply = call.reply
        origin = reply.error, reply.model, reply.fingerprint, reply.sent
        usage = reply.prompt_tokens, reply.completion_tokens, reply.seconds, reply.batched
        prompt = instructions.get(call.instructions), data
        rows.append(
            (call.key, run_id, purpose if call.key else "app", *origin, *usage, *prompt, reply.text)
        )
    db.conn.executemany(
        f"insert into replies (key, run, purpose, {FIELDS}, instructions, data, text)"
        f" values ({', '.join('?' * 14)})",
        rows,
    )


def reusable(db: Database, key: str) -> tuple[Reply, int] | None:
    """The best stored reply that came whole, and the run that paid for it, or 0 if that is gone."""
    row = db.conn.execute(
        "select text, model, sent, coalesce(run, 0) from replies"
        " where key = ? and (error is null or error in ('unreadable', 'out_of_range'))"
        " order by error is not null, id desc limit 1",
        (key,),
    ).fetchone()
    return (Reply(row[0], model=row[1], sent=row[2]), row[3]) if row else None


def count(db: Database, key: str) -> int:
    """How many replies this request has had."""
    return int(db.execute("select count(*) from replies where key = ?", [key]).fetchone()[0])


def remove_unused(db: Database) -> None:
    """Delete the replies that deleted runs paid for, unless a judgment still rests on them."""
    unused = defaultdict(list)
    query = "select key, id from replies where run is null and purpose not in ('check', 'recheck')"
    for key, reply_id in db.execute(query):
        unused[key].append((reply_id,))
    for (references,) in db.execute("select replies from judgments where replies != ''"):
        for used in references.split():
            unused.pop(used.partition("@")[0], None)
    db.conn.executemany("delete from replies where id = ?", chain.from_iterable(unused.values()))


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
        f"select {texts.behind('r.instructions')}, data, text, {FIELDS} from replies r"
        " where key = ? and (run = ? or run is null) and data is not null"
        " order by run is null, id desc limit 1",
        [key, int(run_id)],
    ).fetchone()
    if not row:
        return None
    instructions, data, *reply = row
    return Exchange(instructions, texts.from_pieces(db, data), Reply(*reply))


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


def mean_tokens(db: Database, judge_key: str) -> float | None:
    """How long this judge's replies have been, by those of its latest runs."""
    mean: float | None = db.execute(
        "select avg(completion_tokens) from (select completion_tokens from runs r"
        " cross join replies p on p.run = r.id where r.judge_key = ? and purpose != 'app'"
        " and (seconds is not null or batched) and completion_tokens is not null"
        " and (data is not null or completion_tokens > 100)"  # not one that only tried the server
        " order by r.id desc limit 1000)",
        [judge_key],
    ).fetchone()[0]
    return mean


def tokens_to_allow(db: Database, judge_key: str) -> int:
    """How long this judge's replies are known to get: on average, or where one was lately cut."""
    (longest_cut,) = db.execute(
        "select max(completion_tokens) from replies p cross join runs r on r.id = p.run"
        " where p.id > (select max(id) from replies) - 200"
        " and r.judge_key = ? and purpose != 'app' and error = 'cut_off'",
        [judge_key],
    ).fetchone()
    return max(round(mean_tokens(db, judge_key) or 0), int(longest_cut or 0))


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
        " and exists (select 1 from run_cases a cross join run_cases b on b.run = o.id and b.case_id = a.case_id"
        "   and b.answer_hash = a.answer_hash where a.run = ?1)",
        [run_id],
    ).fetchone()
    return str(row[0]) if row else None


def note_batch(db: Database, run_id: int, file_id: str, batch_id: str | None) -> None:
    db.execute("insert or replace into batches values (?, ?, ?)", [file_id, run_id, batch_id])


def close_batch(db: Database, file_id: str) -> None:
    db.execute("delete from batches where file_id = ?", [file_id])
