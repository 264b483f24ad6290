"""Labels. They are only ever appended; the latest of a rater is the one in force."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any

from sqlite_utils import Database

from workbench.model.case import AnswerKey, Case
from workbench.model.judgment import VerdictKind
from workbench.model.label import Label
from workbench.model.run import Run
from workbench.store.columns import pack, unpack
from workbench.store.outputs import cluster_sql

NAMES = (
    *("rater", "rubric", "case_id", "answer_hash", "verdict", "overall", "scores", "note"),
    *("origin", "blind", "created", "seconds", "sitting", "held_out", "home"),
)
STORED = ", ".join(NAMES)
COLUMNS = ", ".join(f"l.{name}" for name in NAMES)
SCORES = NAMES.index("scores")
SAME_CASE = "c.case_id = l.case_id and c.rubric = l.rubric"
SAME_ANSWER = f"{SAME_CASE} and c.answer_hash = l.answer_hash"

_values = attrgetter(*NAMES)


def to_row(label: Label) -> tuple[Any, ...]:
    row = _values(label)
    return (*row[:SCORES], pack(label.scores), *row[SCORES + 1 :])


def from_row(row: Sequence[Any]) -> Label:
    label = Label(*row)
    if row[SCORES]:
        label.scores = unpack(row[SCORES])
    return label


def append(db: Database, label: Label, text_key: int) -> None:
    values = [*to_row(label), text_key]
    blanks = ", ".join("?" * len(values))
    db.execute(f"insert into labels ({STORED}, text_key) values ({blanks})", values)


def of_case(db: Database, case: Case) -> list[Label]:
    """Oldest first."""
    rows = db.conn.execute(
        f"select {COLUMNS} from labels l where rubric = ? and case_id = ? and answer_hash = ?"
        " order by created, id",
        (case.rubric, *case.key),
    )
    return [from_row(row) for row in rows]


@dataclass(slots=True)
class LabelledCase:
    """A case of a run and its judgment in brief, with the labels on its answer."""

    row: int
    id: str
    rubric: str
    answer_hash: str
    draw: int
    text_key: int
    question_key: int
    cluster: int | None  # None where no two cases of the run are alike
    verdict: str | None
    overall: float | None
    example: bool
    details: str | None
    labels: list[Label] = field(default_factory=list)  # oldest first

    @property
    def identity(self) -> tuple[str, int, int]:
        """Cases with the same one are repeats of each other."""
        return self.rubric, self.text_key, self.question_key

    @property
    def has_verdict(self) -> bool:
        return self.verdict is not None or self.overall is not None

    @property
    def judgment_details(self) -> Any:
        return unpack(self.details)

    @property
    def criteria(self) -> dict[str, str]:
        """The judge's verdict on each criterion, where it was asked for them separately."""
        return self.judgment_details.get("criteria", {}) if self.details else {}


BRIEF_WIDTH = 12


def _in_brief(run: Run) -> str:
    return (
        f"c.id, c.case_id, c.rubric, c.answer_hash, c.draw, c.text_key, c.question_key,"
        f" {cluster_sql(run)}, j.verdict, j.overall, j.example, j.details"
    )


def _grouped(rows: Iterator[Any], kind: VerdictKind) -> Iterator[LabelledCase]:
    for _, group in groupby(rows, itemgetter(0)):
        found = list(group)
        case = LabelledCase(*found[0][:BRIEF_WIDTH])
        case.labels = [from_row(row[BRIEF_WIDTH:]) for row in found]
        for label in case.labels:
            # A label for a class that the rubric no longer has is as good as taken back.
            if label.verdict and label.verdict not in kind.classes:
                label.verdict = kind.named(label.verdict)
        yield case


def by_case(db: Database, run: Run, rubric: str, rater: str | None) -> Iterator[LabelledCase]:
    """The run's cases that have labels by this rater, or without one by anybody."""
    by_rater = "and l.rater = :rater" if rater else ""
    rows = db.execute(
        f"select {_in_brief(run)}, {COLUMNS} from labels l"
        f" cross join run_cases c on c.run = :run and {SAME_ANSWER}"
        " left join judgments j on j.case_row = c.id"
        f" where l.rubric = :rubric {by_rater} order by l.case_id, l.created, l.id",
        {"run": run.id, "rubric": rubric, "rater": rater},
    )
    return _grouped(rows, run.kind)


def under_other_ids(db: Database, run: Run, rubric: str) -> Iterator[LabelledCase]:
    """The run's cases whose answers were labelled under an id that the run does not have."""
    own_case = f"select 1 from run_cases c where c.run = :run and {SAME_ANSWER}"
    same_answer = (
        "select c.id from run_cases c indexed by cases_by_text where c.run = :run"
        " and c.text_key = l.text_key and c.answer_hash = l.answer_hash and c.rubric = l.rubric"
    )
    rows = db.execute(
        f"select {_in_brief(run)}, {COLUMNS} from labels l"
        f" cross join run_cases c on c.id = iif(exists ({own_case}), null, ({same_answer}))"
        " left join judgments j on j.case_row = c.id where l.rubric = :rubric"
        " order by c.id, l.created, l.id",
        {"run": run.id, "rubric": rubric},
    )
    return _grouped(rows, run.kind)


def without_labels(db: Database, run: Run, case_id: str) -> LabelledCase:
    """One of the run's cases in brief."""
    row = db.execute(
        f"select {_in_brief(run)} from run_cases c left join judgments j on j.case_row = c.id"
        " where c.run = ? and c.case_id = ?",
        [run.id, case_id],
    )
    return LabelledCase(*row.fetchone())


def on_other_answers(db: Database, run_id: int, rubric: str) -> set[int]:
    """The rows of the cases that were labelled when their answer was another."""
    rows = db.execute(
        f"select c.id from labels l cross join run_cases c on c.run = ? and {SAME_CASE}"
        " where l.rubric = ? and c.answer_hash not in (l.answer_hash, '')",
        [run_id, rubric],
    )
    return {row for (row,) in rows}


def raters(db: Database, run_id: int) -> dict[str, bool]:
    """Who has labelled answers of this run, and whether it is the answer key."""
    names = [name for (name,) in db.execute("select distinct rater from labels")]
    found = {}
    for name in names:
        row = db.execute(
            "select l.origin = 'key' from labels l"
            f" cross join run_cases c on c.run = ?1 and {SAME_ANSWER} where l.rater = ?2"
            " and l.rubric in (select name from run_rubrics where run = ?1) limit 1",
            [run_id, name],
        ).fetchone()
        if row:
            found[name] = bool(row[0])
    return found


def held_out(db: Database) -> set[tuple[str, AnswerKey]]:
    """The rater and the answer of each label that is held out."""
    rows = db.execute("select rater, case_id, answer_hash from labels where held_out")
    return {(rater, (case_id, answer_hash)) for rater, case_id, answer_hash in rows}


def any_note(db: Database) -> bool:
    return bool(db.execute("select 1 from labels where note != '' limit 1").fetchone())


def any_under(db: Database, rubric: str) -> bool:
    return bool(db.execute("select 1 from labels where rubric = ? limit 1", [rubric]).fetchone())


def release(db: Database, run_id: int, rubric: str) -> None:
    """Stop hiding the held-out labels on a run's answers."""
    db.execute(
        "update labels set held_out = 0 where id in (select l.id from labels l"
        f" cross join run_cases c on c.run = ? and {SAME_ANSWER}"
        " where l.rubric = ? and l.held_out)",
        [run_id, rubric],
    )


# Labels on the run's answers under another rubric name, which this rubric does not have yet.
WAITING = (
    "from labels l cross join run_cases c on c.run = :run and c.case_id = l.case_id"
    " and c.answer_hash = l.answer_hash and c.rubric = :rubric where l.rubric = :old"
    " and not exists (select 1 from labels o indexed by labels_by_case where o.rubric = :rubric"
    "  and o.case_id = l.case_id and o.rater = l.rater and o.created = l.created)"
)


def waiting(db: Database, run_id: int, old: str, rubric: str) -> int:
    """How many of the run's cases have people's labels under the old name alone."""
    query = f"select count(distinct c.id) {WAITING} and l.origin != 'key'"
    return int(db.execute(query, {"run": run_id, "old": old, "rubric": rubric}).fetchone()[0])


def copy(db: Database, run_id: int, old: str, rubric: str, unclaimed_files_only: bool) -> int:
    """Copy the labels on the run's answers from another rubric's name. Returns how many."""
    chosen = WAITING
    if unclaimed_files_only:
        chosen += " and l.origin in ('imported', 'key') and not l.adopted"
    values = {"run": run_id, "old": old, "rubric": rubric}
    ids = pack([number for (number,) in db.execute(f"select l.id {chosen}", values)])
    these = "id in (select value from json_each(:ids))"
    columns = COLUMNS.replace("l.rubric", ":rubric")
    db.execute(f"update labels set adopted = 1 where {these}", {"ids": ids})
    return db.execute(
        f"insert into labels ({STORED}, text_key)"
        f" select {columns}, text_key from labels l where {these} order by id",
        {"ids": ids, "rubric": rubric},
    ).rowcount


def latest_of(db: Database, rater: str, count: int) -> list[Label]:
    """Those given by hand, the newest first."""
    rows = db.execute(
        f"select {COLUMNS} from labels l where rater = ? and sitting is not null"
        " order by created desc limit ?",
        [rater, count],
    )
    return [from_row(row) for row in rows]
