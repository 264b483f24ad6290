"""The first format of the database. It was released, and is never edited."""

from sqlite_utils import Database

APPLICATION_ID = 0x4A574B42  # "JWKB": tells our file from any other SQLite file

FIRST_SCHEMA = """
create table project (home text not null);

insert into project values (lower(hex(randomblob(6))));

create table rubrics (
    name text not null, version text not null, source text not null, path text, created text not null,
    primary key (name, version)
);

create table runs (
    id integer primary key autoincrement, name text not null unique, status text not null,
    created text not null, touched text not null, answers_run integer, demo integer not null default 0,
    recipe text, judge text, judge_key text, judge_config text, app text, app_version text, app_model text,
    judge_name text, app_config text, fresh integer not null default 0,
    models text not null default '[]', sent text not null default '[]'
);

create table run_rubrics (
    run integer not null references runs on delete cascade, name text not null, version text not null,
    kind text not null, low real, high real, cases integer not null,
    primary key (run, name)
);

create table first_runs (
    version text not null, judge_key text not null, at text not null, primary key (version, judge_key)
);

create table cases (
    id integer primary key, run integer not null references runs on delete cascade,
    case_id text not null, answer_hash text not null, draw integer not null, rubric text not null,
    tags text, details text, input text, reference text, context text, output text, output_b text
);

create index cases_in_order on cases (run);

create index cases_by_id on cases (run, case_id, rubric, answer_hash);

create index cases_in_queue on cases (run, rubric, draw);

create index cases_by_tags on cases (run, tags) where tags is not null;

create table judgments (
    case_row integer primary key references cases on delete cascade, run integer not null,
    rubric text not null, outcome text not null, verdict text, error text, checks_passed integer,
    flagged integer not null, example integer not null, overall real, details text, replies text, reason text
);

create index judgments_by_outcome
    on judgments (run, rubric, outcome, verdict, error, checks_passed, flagged, example);

create table instructions (key text primary key, text text not null);

create table replies (
    id integer primary key, key text not null, run integer not null, purpose text not null, error text,
    model text, fingerprint text, sent text, prompt_tokens integer, completion_tokens integer, seconds real,
    batched integer not null, instructions text, data text, text text not null
);

create index replies_by_key on replies (key);

create index replies_for_usage
    on replies (run, purpose, batched, prompt_tokens, completion_tokens, seconds)
    where seconds is not null or batched;

create table batches (
    file_id text primary key, run integer not null references runs on delete cascade, batch_id text
);

create table labels (
    id integer primary key, rater text not null, rubric text not null, case_id text not null,
    answer_hash text not null, verdict text, overall real, scores text, note text not null,
    origin text not null, blind integer not null, created text not null, seconds real, sitting text,
    held_out integer not null, held_at text, home text, answers_run integer, adopted integer not null default 0
);

create index labels_by_case on labels (rubric, case_id);

create index labels_by_rater on labels (rater, rubric, case_id);

create index labels_not_yet_held on labels (rubric) where held_at is null;

create trigger labels_are_append_only
before update of rater, rubric, case_id, answer_hash, verdict, overall, scores, origin, blind, created on labels
begin select raise(abort, 'labels are append-only'); end;

create table label_files (name text primary key);

create table raters (name text primary key, labels_first integer not null);

create table goals (
    rater text not null, answers_run integer not null, labels integer not null, unsealed integer not null,
    primary key (rater, answers_run)
);

create table marks (
    rater text not null, mark text not null, case_id text not null, answer_hash text not null, note text,
    primary key (rater, mark, case_id, answer_hash)
) without rowid;

create table disputes (
    rubric text not null, case_id text not null, answer_hash text not null, cause text,
    note text not null default '', created text not null,
    primary key (rubric, case_id, answer_hash)
);

create table trials (
    rubric text not null, version text not null, judge text not null, labels integer not null,
    kappa real, low real, high real, created text not null,
    primary key (rubric, version, judge)
);

create table rechecks (version text not null, judge_key text not null, drifted integer not null, at text not null);

create table probes (run integer primary key references runs on delete cascade, sample integer not null);

create table lessons (rater text not null, lesson text not null, primary key (rater, lesson))
"""


def first_schema(db: Database) -> None:
    for statement in FIRST_SCHEMA.split(";\n\n"):
        db.execute(statement)
    db.execute(f"pragma application_id = {APPLICATION_ID}")
    db.execute("pragma user_version = 1")
