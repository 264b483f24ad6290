"""From format 1 to format 2: text is stored once, and samples and what was shown are recorded.

The old tables are set aside, copied into the new ones, and dropped, all in one transaction.
"""

import json
import re
from pathlib import Path

from sqlite_utils import Database

from workbench.model.case import Case
from workbench.model.judgment import VERDICT_KINDS
from workbench.model.label import Source
from workbench.model.run import ONE_FILE, RECORDED, Run, key_of_name
from workbench.store import cases, outputs, replies, runs, samples, texts
from workbench.store.columns import unpack

REBUILT = (
    *("cases", "run_rubrics", "judgments", "replies"),
    *("labels", "marks", "goals", "trials", "disputes"),
)
TAGGED_TEXT = re.compile(r"<(\w+)>\n(.*?)\n</\1>", re.DOTALL)

# Each answer that stands in a run, with its new key. Labels and marks know only id and hash.
ANSWERS = """
create temp table answers (
    case_id text, answer_hash text, text_key integer, primary key (case_id, answer_hash)
) without rowid;

insert or ignore into answers select case_id, answer_hash, text_key from run_cases
"""

COPIES = """
insert into judgments select * from old_judgments;

insert into labels
select id, rater, rubric, case_id, answer_hash, verdict, overall, scores, note, origin, blind,
    created, seconds, sitting, held_out and held_at is null, home, coalesce(text_key, 0), adopted
from old_labels left join answers using (case_id, answer_hash);

insert into shown
select text_key, what, rater, rubric, min(held_at)
from old_labels join answers using (case_id, answer_hash),
    (select 'comparison' as what union select 'verdict')
where held_at is not null and origin != 'key'
group by text_key, what, rater, rubric;

insert or ignore into shown
select text_key, 'verdict', rater, '', (select min(created) from runs)
from old_marks join answers using (case_id, answer_hash) where mark = 'seen';

insert or ignore into seals
select rater, text_key from old_marks join answers using (case_id, answer_hash)
where mark = 'sealed';

insert into drafts select rater, case_id, answer_hash, note from old_marks where mark = 'draft';

-- A mark had no rubric. It goes to the one under which its rater last labelled such a run.
insert into marks
select mark, rater, rubric, case_id, answer_hash, coalesce(note, '') from (
    select m.*, c.rubric, row_number() over (
        partition by m.rater, m.mark, m.case_id, m.answer_hash
        order by (
            select max(created) from old_labels l where l.rater = m.rater and l.rubric = c.rubric
        ) desc, c.run
    ) as choice
    from old_marks m cross join runs r cross join run_cases c
        on c.run = r.id and c.case_id = m.case_id and c.answer_hash = m.answer_hash
    where m.mark in ('skipped', 'review', 'note')
) where choice = 1;

insert into disputes select rubric, case_id, answer_hash, '', cause, note, created from old_disputes;

insert into goals select * from old_goals where answers_run in (select id from runs);

insert or ignore into trials
select rubric, version, coalesce((select judge_key from runs r where r.judge = t.judge), judge),
    judge, labels, kappa, low, high, null
from old_trials t;

drop table answers
"""


def second_schema(db: Database) -> None:
    schema = Path(__file__).with_suffix(".sql").read_text(encoding="utf-8")
    if any(db.execute(f"select 1 from {table} limit 1").fetchone() for table in ("runs", *REBUILT)):
        _set_aside(db)
        _execute(db, schema)
        _move_over(db)
    else:  # a new database, for which renaming the tables would take most of the time
        for table in REBUILT:
            db.execute(f"drop table {table}")
        _execute(db, schema)
    db.execute("drop table instructions")
    db.execute("drop table first_runs")
    db.execute("pragma user_version = 2")


def _move_over(db: Database) -> None:
    _copy_cases(db)
    _copy_replies(db)
    _copy_rubrics_of_runs(db)
    _execute(db, ANSWERS)
    _execute(db, COPIES)
    for (run_id,) in db.execute("select id from runs").fetchall():
        _note_outputs(db, runs.by_id(db, run_id))
        _key_an_unnamed_judge(db, run_id)
        _record_samples(db, run_id)
    for table in REBUILT:
        db.execute(f"drop table old_{table}")


def _execute(db: Database, script: str) -> None:
    """Statement by statement, since executescript would commit."""
    for statement in script.split(";\n\n"):
        db.execute(statement)


def _set_aside(db: Database) -> None:
    """Rename the old tables, and free the names of their indexes."""
    query = "select type, name, tbl_name from sqlite_master where type != 'table' and sql not null"
    for kind, name, table in db.execute(query).fetchall():
        if table in REBUILT and kind != "view":
            db.execute(f'drop {kind} "{name}"')
    # So that a view of the user's own keeps reading `cases`, and does not follow the old table.
    db.execute("pragma legacy_alter_table = on")
    for table in REBUILT:
        db.execute(f"alter table {table} rename to old_{table}")
    db.execute("create index old_labels_by_rater on old_labels (rater, rubric, created)")


def _copy_cases(db: Database) -> None:
    with_an_app = {run_id for (run_id,) in db.execute("select id from runs where app not null")}
    rows = db.execute(
        "select id, run, case_id, answer_hash, rubric, tags, details,"
        " input, reference, context, output, output_b from old_cases order by id"
    )
    for row, run_id, case_id, answer_hash, rubric, tags, details, *fields in rows:
        case = Case(case_id, *fields)
        case.row, case.answer_hash, case.rubric = row, answer_hash, rubric
        case.tags, case.details = tuple(unpack(tags)), unpack(details)
        if run_id not in with_an_app and case.was_split_by_format_1():
            case.details["whole_log"] = True
        cases.add(db, run_id, case, row)


def _copy_replies(db: Database) -> None:
    instructions = {
        key: texts.keep(db, text)
        for key, text in db.execute("select key, text from instructions").fetchall()
    }
    db.execute(
        f"insert into replies (id, key, run, purpose, {replies.FIELDS}, text)"
        f" select id, key, (select id from runs where id = o.run), purpose, {replies.FIELDS}, text"
        " from old_replies o"
    )
    prompts = db.execute("select id, instructions, data from old_replies where data is not null")
    for reply_id, key, data in prompts:
        quoted = [text for _, text in TAGGED_TEXT.findall(data)]
        db.execute(
            "update replies set instructions = ?, data = ? where id = ?",
            [instructions.get(key), texts.in_pieces(db, data, quoted), reply_id],
        )


def _copy_rubrics_of_runs(db: Database) -> None:
    for kind in VERDICT_KINDS.values():
        db.execute(
            "insert into run_rubrics (run, name, version, kind, classes, failing, low, high, cases)"
            " select run, name, version, kind, ?, ?, low, high, cases"
            " from old_run_rubrics where kind = ?",
            [json.dumps(kind.classes), json.dumps(kind.failing), kind.name],
        )


def _note_outputs(db: Database, run: Run) -> None:
    """A judge first met these outputs when it first ran, or when they were made, if that is later."""
    since = {}
    for name, use in run.rubrics.items():
        (moment,) = db.execute(
            "select max(at) from (select at from first_runs where version = ? and judge_key = ?"
            " union select created from runs where id = ?)",
            [use.version, run.judge_key, run.answers_run],
        ).fetchone()
        since[name] = moment or run.created
    outputs.note(db, run, since)


def _key_an_unnamed_judge(db: Database, run_id: int) -> None:
    """Format 1 took all files of verdicts that named no judge for one and the same judge."""
    shared_key = key_of_name(RECORDED)
    if runs.by_id(db, run_id).judge_key != shared_key:
        return
    verdicts = db.execute(
        "select case_id, verdict, overall from run_cases c"
        " left join judgments on case_row = c.id where c.run = ? order by c.id",
        [run_id],
    )
    own_key = ONE_FILE + outputs.hash_of_rows(verdicts)
    runs.update(db, run_id, judge_key=own_key)


def _record_samples(db: Database, run_id: int) -> None:
    """Format 1 recorded no draws. They follow from the labels and skips on the run's answers."""
    run = runs.by_id(db, run_id)
    labelled = (
        "from old_labels l cross join run_cases c on c.run = :run and c.case_id = l.case_id"
        " and c.rubric = l.rubric and c.answer_hash = l.answer_hash where c.rubric = :rubric"
        " and l.origin = :origin"
    )
    sources: dict[str, Source] = {"imported": "file", "key": "key"}
    for rubric in run.rubrics:
        values = {"run": run.id, "rubric": rubric, "answers": run.answers_run}
        for origin, source in sources.items():
            drawn = db.execute(
                f"select c.case_id, c.text_key, c.question_key {labelled} and l.answers_run is not 0"
                " group by c.id order by c.draw",
                values | {"origin": origin},
            )
            samples.add(db, run, rubric, source, [samples.Draw(*row) for row in drawn])
        (furthest,) = db.execute(
            f"select max(c.draw) {labelled} and l.answers_run = :answers",
            values | {"origin": "queue"},
        ).fetchone()
        if furthest is not None:
            samples.add_queue_up_to(db, run, rubric, furthest)
