-- The tables that format 2 adds or builds anew. docs/database.md describes them.

create table texts (id integer primary key, hash blob not null unique, text text not null);

create table run_cases (
    id integer primary key,
    run integer not null references runs on delete cascade,
    draw integer not null,
    case_id text not null,
    answer_hash text not null,
    rubric text not null,
    text_key integer not null,
    question_key integer not null,
    input_key integer,
    tags text,
    details text,
    input integer references texts,
    reference integer references texts,
    context integer references texts,
    output integer references texts,
    output_b integer references texts,
    messages integer references texts,
    metadata integer references texts
);

create index cases_in_order on run_cases (run);

create index cases_by_id on run_cases (run, case_id, rubric, answer_hash);

create index cases_by_text on run_cases (run, text_key);

create index cases_in_queue on run_cases (run, rubric, draw);

create index cases_by_tags on run_cases (run, tags) where tags is not null;

create view cases as
select
    id, run, case_id, answer_hash, draw, rubric, tags, details,
    (select text from texts where id = c.input) as input,
    (select text from texts where id = c.reference) as reference,
    (select text from texts where id = c.context) as context,
    (select text from texts where id = c.output) as output,
    (select text from texts where id = c.output_b) as output_b,
    (select text from texts where id = c.metadata) as metadata
from run_cases c;

create table run_rubrics (
    run integer not null references runs on delete cascade,
    name text not null,
    version text not null,
    kind text not null,
    classes text not null,
    failing text not null,
    low real,
    high real,
    cases integer not null,
    outputs text not null default '',
    answered integer not null default 0,
    made text,
    primary key (run, name)
);

create table judgments (
    case_row integer primary key references run_cases on delete cascade,
    run integer not null references runs on delete cascade,
    rubric text not null,
    outcome text not null,
    verdict text,
    error text,
    checks_passed integer,
    flagged integer not null,
    example integer not null,
    overall real,
    details text,
    replies text,
    reason text
);

create index judgments_by_outcome
    on judgments (run, rubric, outcome, verdict, error, checks_passed, flagged, example);

create table replies (
    id integer primary key,
    key text not null,
    run integer references runs on delete set null,
    purpose text not null,
    error text,
    model text,
    fingerprint text,
    sent text,
    prompt_tokens integer,
    completion_tokens integer,
    seconds real,
    batched integer not null,
    instructions integer references texts,
    data text,
    text text not null
);

create index replies_by_key on replies (key);

create index replies_for_usage
    on replies (run, purpose, batched, prompt_tokens, completion_tokens, seconds)
    where seconds is not null or batched;

create table labels (
    id integer primary key,
    rater text not null,
    rubric text not null,
    case_id text not null,
    answer_hash text not null,
    verdict text,
    overall real,
    scores text,
    note text not null,
    origin text not null,
    blind integer not null,
    created text not null,
    seconds real,
    sitting text,
    held_out integer not null,
    home text,
    text_key integer not null,
    adopted integer not null default 0
);

create index labels_by_case on labels (rubric, case_id);

create index labels_by_rater on labels (rater, rubric, case_id);

create trigger labels_are_append_only
before update of rater, rubric, case_id, answer_hash, verdict, overall, scores, origin, blind, created
on labels
begin select raise(abort, 'labels are append-only'); end;

create table samples (
    id integer primary key,
    rubric text not null,
    outputs text not null,
    source text not null,
    strata text not null,
    unique (rubric, outputs, source)
);

create table sample_cases (
    place integer primary key,
    sample integer not null references samples on delete cascade,
    case_id text not null,
    text_key integer not null,
    question_key integer not null,
    stratum text not null,
    drawn text not null,
    unique (sample, case_id)
);

create table shown (
    text_key integer not null,
    what text not null,
    rater text not null,
    rubric text not null,
    at text not null,
    primary key (text_key, what, rater, rubric)
) without rowid;

create table seals (
    rater text not null,
    text_key integer not null,
    primary key (rater, text_key)
) without rowid;

create table marks (
    mark text not null,
    rater text not null,
    rubric text not null,
    case_id text not null,
    answer_hash text not null,
    note text not null,
    primary key (mark, rater, rubric, case_id, answer_hash)
) without rowid;

create table drafts (
    rater text not null,
    rubric text not null,
    version text not null,
    source text not null,
    primary key (rater, rubric, version)
);

create table goals (
    rater text not null,
    run integer not null references runs on delete cascade,
    labels integer not null,
    unsealed integer not null,
    primary key (rater, run)
);

create table judges_tried (
    outputs text not null,
    rubric text not null,
    judge text not null,
    attempt integer not null,
    at text not null,
    primary key (outputs, rubric, judge, attempt)
);

create table trials (
    rubric text not null,
    version text not null,
    judge_key text not null,
    judge text not null,
    labels integer not null,
    kappa real,
    low real,
    high real,
    tried text,
    primary key (rubric, version, judge_key)
);

create table disputes (
    rubric text not null,
    case_id text not null,
    answer_hash text not null,
    criterion text not null,
    cause text,
    note text not null default '',
    created text not null,
    primary key (rubric, case_id, answer_hash, criterion)
);

create table reviews (
    id integer primary key,
    case_id text not null,
    answer_hash text not null,
    rater text not null,
    created text not null,
    edits text not null,
    unique (case_id, answer_hash, rater)
);

create table notes (
    review integer not null references reviews on delete cascade,
    turn integer not null,
    text text not null,
    modes text,
    primary key (review, turn)
) without rowid;

create table modes (name text primary key, description text not null) without rowid;

alter table runs add column clustered_by text;
