"""Imports pass through temporary tables.

So memory stays flat, and the project is locked only while they are copied in.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from sqlite_utils import Database

from workbench.model.case import NOTES, AnswerKey, Case
from workbench.model.clock import now
from workbench.model.judgment import Error
from workbench.model.label import Label, Provenance
from workbench.model.review import CaseReviews
from workbench.model.row import Row
from workbench.store import cases, judgments, labels, outputs, runs, texts
from workbench.store.columns import pack, unpack
from workbench.store.database import transaction
from workbench.store.samples import Draw

NO_JUDGMENT = (None,) * 10
BATCH = 200
TWIN = "run_cases c indexed by cases_by_id on c.run = :run and c.case_id = s.case_id"
JUDGMENT_COLUMNS = judgments.STORED.replace("details", "judgment_details")
RUBRIC_OF_LABEL = "iif(l.rubric = '', s.rubric, l.rubric)"


def _own_details(table: str) -> str:
    """SQL for a case's details, without the notes on how it was read."""
    notes = ", ".join(f"'$.{name}'" for name in NOTES)
    return f"json_remove(coalesce({table}.details, '{{}}'), {notes})"


def contradiction(db: Database, since: str) -> tuple[str, str] | None:
    """A case and a rater for which several files have just brought different labels."""
    row = db.execute(
        "select case_id, rater from labels where created >= ? and origin = 'imported'"
        " group by rubric, case_id, answer_hash, rater having count(*) > 1",
        [since],
    ).fetchone()
    return (row[0], row[1]) if row else None


def is_new_label_file(db: Database, name: str) -> bool:
    """Whether no file of this name has brought labels before. From now on, one has."""
    return bool(db.execute("insert or ignore into label_files values (?)", [name]).rowcount)


def overruled(db: Database, rater: str, since: str) -> str | None:
    """A case on which a label that has just come in replaces an earlier one by this rater."""
    row = db.execute(
        "select case_id from labels where rater = ?1 group by rubric, case_id, answer_hash"
        " having min(created) < ?2 and max(created) >= ?2",
        [rater, since],
    ).fetchone()
    return str(row[0]) if row else None


class Labelled(NamedTuple):
    """A case of a run that a file has a label for."""

    rubric: str  # that the label answers
    rubric_in_run: str
    is_key: bool
    draw: Draw


class Reviewed(NamedTuple):
    key: AnswerKey
    draw: Draw | None  # None where the run has another answer
    told: CaseReviews | None


class Repeated(NamedTuple):
    """An id that stands twice, and its two lines."""

    case_id: str
    first: int
    again: int
    is_same_answer: bool


class Stage:
    """One file's worth of cases, on their way into a run."""

    def __init__(self, db: Database, number: int) -> None:
        self.db = db
        self.cases = f"staged_cases_{number}"
        self.labels = f"staged_labels_{number}"
        self.texts = f"staged_texts_{number}"
        self.reviews = f"staged_reviews_{number}"
        self.count = 0
        self.drop()
        # The columns of a case's texts hold their hashes.
        case_columns = cases.STORED.replace("case_id", "case_id text")
        db.execute(
            f"create temp table {self.cases}"
            f" (n integer primary key, line, has_id, provenance, {case_columns}, {JUDGMENT_COLUMNS})"
        )
        db.execute(f"create temp table {self.labels} (n, has_history, {labels.STORED})")
        db.execute(f"create temp table {self.texts} (hash, text)")
        db.execute(f"create temp table {self.reviews} (n integer, told)")

    def drop(self) -> None:
        for table in (self.cases, self.labels, self.texts, self.reviews):
            self.db.execute(f"drop table if exists temp.{table}")

    def fill(self, rows: Iterable[Row]) -> None:
        rows = iter(rows)
        with transaction(self.db, "deferred"):
            while batch := dict(enumerate(islice(rows, BATCH), self.count + 1)):
                self.count += len(batch)
                self._add_cases(batch)
                self._add_labels([(n, label) for n, row in batch.items() for label in row.labels])
                self.db.conn.executemany(
                    f"insert into {self.reviews} values (?, ?)",
                    [(n, pack(row.reviews)) for n, row in batch.items() if row.reviews],
                )

    def _add_cases(self, batch: dict[int, Row]) -> None:
        hashes: dict[str, bytes] = {}
        values = []
        for number, row in batch.items():
            own_texts = cases.texts_of(row.case)
            for text in own_texts:
                if text is not None and text not in hashes:
                    hashes[text] = texts.hash_of(text)
            place = number, row.line, row.has_id, pack(row.provenance)
            hashed = [None if text is None else hashes[text] for text in own_texts]
            judgment = judgments.to_row(row.judgment) if row.judgment else NO_JUDGMENT
            values.append((*place, *cases.own_values(row.case), *hashed, *judgment))
        blanks = ", ".join("?" * len(values[0]))
        self.db.conn.executemany(f"insert into {self.cases} values ({blanks})", values)
        self.db.conn.executemany(f"insert into {self.texts} values (?2, ?1)", hashes.items())

    def _add_labels(self, given: list[tuple[int, Label]]) -> None:
        self.db.conn.executemany(
            f"insert into {self.labels} values (?, 1, {', '.join('?' * len(labels.NAMES))})",
            [(n, *labels.to_row(label)) for n, label in given if label.created],
        )
        # A label from a plain cell has few values, and binding the others would take most time.
        self.db.conn.executemany(
            f"insert into {self.labels}"
            " (n, rater, rubric, verdict, overall, scores, note, origin, has_history, blind,"
            " held_out) values (?, ?, ?, ?, ?, ?, ?, ?, 0, 1, 0)",
            [
                (n, x.rater, x.rubric, x.verdict, x.overall, pack(x.scores), x.note, x.origin)
                for n, x in given
                if not x.created
            ],
        )

    def number_equal_rows(self) -> None:
        """Rows without an id that ask the same get -2, -3 and so on after their shared one."""
        self.db.execute(f"create index temp.{self.cases}_by_id on {self.cases} (case_id, has_id)")
        repeated = f"select case_id from {self.cases} group by 1 having count(*) > 1"
        new_id = "case_id || '-' || place"
        has_text = "coalesce(input, reference, context, output, output_b) is not null"
        self.db.execute(
            f"update {self.cases} as s set case_id = {new_id}, draw = draw({new_id}),"
            f" text_key = iif({has_text}, text_key, draw({new_id} || ' ' || answer_hash))"
            " from (select n, row_number() over (partition by case_id order by n) place"
            f"  from {self.cases} where not has_id and case_id in ({repeated})) r"
            " where r.n = s.n and place > 1"
        )

    def repeated_id(self) -> Repeated | None:
        query = f"select case_id from {self.cases} group by 1 having count(*) > 1"
        twice = self.db.execute(query).fetchone()
        if not twice:
            return None
        query = f"select line, answer_hash from {self.cases} where case_id = ? order by n"
        (first, answer), (again, other_answer) = self.db.execute(query, twice).fetchmany(2)
        return Repeated(twice[0], first, again, answer == other_answer)

    def has_id(self, case_id: str) -> bool:
        query = f"select 1 from {self.cases} where case_id = ?"
        return bool(self.db.execute(query, [case_id]).fetchone())

    def count_repeated_answers(self) -> int:
        query = (
            f"select count(*) - count(distinct answer_hash) from {self.cases} where output not null"
        )
        return int(self.db.execute(query).fetchone()[0])

    def blanks_are_errors(self) -> None:
        self.db.execute(
            f"update {self.cases} set outcome = iif(checks_passed = 0, 'fail', 'error'), error = ?,"
            " flagged = 0, example = 0, replies = '', reason = coalesce(reason, '')"
            " where verdict is null and overall is null and error is null",
            [Error.RECORDED],
        )

    def hash_of_verdicts(self) -> str:
        query = f"select case_id, verdict, overall + 0.0 from {self.cases} order by n"
        return outputs.hash_of_rows(self.db.execute(query))

    def clash(self, run_id: int, judged: bool) -> str | None:
        """The id of a case that the run holds with other content, or with another verdict."""
        differs = "c.answer_hash != s.answer_hash"
        if judged:
            differs += (
                " or (j.outcome is not null"
                " and (j.verdict, j.error, j.overall) is not (s.verdict, s.error, s.overall))"
            )
        row = self.db.execute(
            f"select s.case_id from {self.cases} s cross join {TWIN}"
            f" left join judgments j on j.case_row = c.id where {differs} limit 1",
            {"run": run_id},
        ).fetchone()
        return str(row[0]) if row else None

    def unknown_id(self, run_id: int) -> str | None:
        """The id of a case that the run does not hold."""
        row = self.db.execute(
            f"select s.case_id from {self.cases} s left join {TWIN} where c.id is null limit 1",
            {"run": run_id},
        ).fetchone()
        return str(row[0]) if row else None

    def passes_beside(self, run_id: int) -> list[tuple[float, float]]:
        """For the first labels: whether each is a pass, and whether the run's verdict is."""
        query = (
            f"select l.verdict = 'pass', j.verdict = 'pass' from {self.labels} l"
            f" cross join {self.cases} s on s.n = l.n cross join {TWIN}"
            " join judgments j on j.case_row = c.id"
            " where l.verdict in ('pass', 'fail') and j.verdict in ('pass', 'fail') limit 1000"
        )
        return list(self.db.execute(query, {"run": run_id}))

    def same_details(self, run_id: int) -> bool:
        """Whether the cases also have the run's keywords, tags and the like."""
        query = (
            f"select 1 from {self.cases} s cross join {TWIN}"
            f" where (s.tags, {_own_details('s')}) is not (c.tags, {_own_details('c')})"
            " or s.messages is not (select hash from texts where id = c.messages)"
        )
        return not self.db.execute(query, {"run": run_id}).fetchone()

    def copy_cases(
        self, run_id: int, judged: bool, renamed: Mapping[str, str] | None = None
    ) -> None:
        """Copy in the cases and judgments that the run lacks. `renamed` is for their rubrics."""
        self.db.execute(f"insert or ignore into texts (hash, text) select * from {self.texts}")
        columns = {name: f"s.{name}" for name in cases.OWN}
        columns["rubric"] = (
            "coalesce((select value from json_each(:renamed) where key = s.rubric), s.rubric)"
        )
        for name in texts.CASE_COLUMNS:
            columns[name] = f"(select id from texts where hash = s.{name})"
        is_new = not self.db.execute("select 1 from run_cases where run = ?", [run_id]).fetchone()
        lacking = (
            "1" if is_new else "case_id not in (select case_id from run_cases where run = :run)"
        )
        self.db.execute(
            f"insert into run_cases (run, {', '.join(columns)})"
            f" select :run, {', '.join(columns.values())} from {self.cases} s"
            f" where {lacking} order by n",
            {"run": run_id, "renamed": pack(renamed) or "{}"},
        )
        if judged:
            self.db.execute(
                f"insert or ignore into judgments (case_row, run, rubric, {judgments.STORED})"
                f" select c.id, :run, c.rubric, {JUDGMENT_COLUMNS}"
                f" from {self.cases} s cross join {TWIN} where s.outcome is not null",
                {"run": run_id},
            )

    def mark_examples(self, run_id: int, examples: Iterable[tuple[str, str]]) -> None:
        """Each example is a rubric's name and an answer's hash."""
        self.db.conn.executemany(
            "update judgments set example = 1 where case_row in"
            " (select id from run_cases where run = ? and rubric = ? and answer_hash = ?)",
            [(run_id, *example) for example in examples],
        )

    def take_answers_from(self, run_id: int) -> None:
        """The file's labels are for the run's answers, under the run's rubrics."""
        self.db.execute(
            f"update {self.cases} as s set (answer_hash, text_key, rubric) ="
            f" (select answer_hash, text_key, rubric from {TWIN.replace(' on ', ' where ')})",
            {"run": run_id},
        )

    def tell_namesakes_apart(self) -> list[str]:
        """Two people who log in as "student" on two machines are two raters. Returns new names."""
        renamed = []
        query = f"select distinct rater, home from {self.labels} where home is not null"
        for rater, home in self.db.execute(query).fetchall():
            known = "select distinct home from labels where rater = ? and home is not null"
            homes = {other for (other,) in self.db.execute(known, [rater])}
            suffix = f"@{home[:6]}"
            if rater.endswith(suffix) and home == runs.home(self.db):
                name = rater.removesuffix(suffix)
            elif homes and home not in homes:
                name = rater + suffix
                renamed.append(name)
            else:
                continue
            self.db.execute(
                f"update {self.labels} set rater = ? where rater = ? and home = ?",
                [name, rater, home],
            )
        return renamed

    def raters(self) -> list[str]:
        return [name for (name,) in self.db.execute(f"select distinct rater from {self.labels}")]

    def rubrics_of_labels(self) -> list[str]:
        """The rubric names that the labels bring along themselves, as an export's do."""
        query = f"select distinct rubric from {self.labels} where rubric != ''"
        return [name for (name,) in self.db.execute(query)]

    def rename_raters(self, name: str) -> None:
        self.db.execute(f"update {self.labels} set rater = ?, home = null", [name])

    def copy_labels(self, hold_out: float = 0) -> int:
        """Copy in the labels that the project does not hold yet. Returns how many those were."""
        # The index is spelled out, or SQLite walks a rubric's labels for each one that comes in.
        earlier = (
            f"from labels o indexed by labels_by_case where o.rubric = {RUBRIC_OF_LABEL}"
            " and o.case_id = s.case_id and o.answer_hash = s.answer_hash and o.rater = l.rater"
        )
        known_from_history = (
            f"select 1 {earlier}"
            " and (o.created = l.created or (o.origin = 'key' and l.origin = 'key'))"
        )
        known_from_cell = (
            f"select (o.verdict, o.overall, o.scores) is (l.verdict, l.overall, l.scores) {earlier}"
            " and o.origin in ('imported', 'key') order by o.created desc limit 1"
        )
        # A cell is a second look if its dispute was read, or if it replaces a label from the queue.
        was_read = "select 1 from shown where text_key = s.text_key and what = 'comparison'"
        was_read += f" union all select 1 {earlier} and o.origin = 'queue'"
        columns = {name: f"l.{name}" for name in labels.NAMES} | {
            "rubric": RUBRIC_OF_LABEL,
            "case_id": "s.case_id",
            "answer_hash": "s.answer_hash",
            "text_key": "s.text_key",
            "created": "iif(l.has_history, l.created, :now)",
            "blind": f"iif(l.has_history, l.blind, not exists ({was_read}))",
        }
        if hold_out:
            # Drawn apart from the queue, so that the hidden labels are not its first or last.
            columns["held_out"] = "l.held_out or draw('hold out ' || s.case_id) < :hold_out"
        (last,) = self.db.execute("select coalesce(max(id), 0) from labels").fetchone()
        for has_history, known in ((1, known_from_history), (0, known_from_cell)):
            self.db.execute(
                f"insert into labels ({', '.join(columns)}) select {', '.join(columns.values())}"
                f" from {self.labels} l cross join {self.cases} s on s.n = l.n"
                f" where l.has_history = {has_history} and not coalesce(({known}), 0)"
                " order by l.rowid",
                {"now": now(), "hold_out": hold_out * 2**48},
            )
        # A file's label that says nothing stands for a case that its rater passed over.
        is_a_skip = "origin = 'imported' and coalesce(verdict, overall) is null"
        query = f"select count(*) from labels where id > ? and not ({is_a_skip})"
        return int(self.db.execute(query, [last]).fetchone()[0])

    def corrected_since(self) -> int:
        """How many of an export's labels were replaced by a cell that this file does not have."""
        (number,) = self.db.execute(
            "select count(*) from (select n, rater, rubric, max(created) as created, verdict"
            f"  from {self.labels} group by n, rater having min(has_history)) l"
            f" cross join {self.cases} s on s.n = l.n where ("
            "  select o.origin = 'imported' and o.created > l.created and o.verdict is not l.verdict"
            f"  from labels o indexed by labels_by_case where o.rubric = {RUBRIC_OF_LABEL}"
            "  and o.case_id = s.case_id and o.answer_hash = s.answer_hash and o.rater = l.rater"
            "  order by o.created desc limit 1)"
        ).fetchone()
        return int(number)

    def labelled(self, run_id: int, with_history: bool) -> Iterator[Labelled]:
        """The run's answers that have a label in a cell, or in an export's history of cells."""
        rows = self.db.execute(
            f"select distinct {RUBRIC_OF_LABEL}, c.rubric, l.origin = 'key',"
            " c.case_id, c.text_key, c.question_key"
            f" from {self.labels} l cross join {self.cases} s on s.n = l.n cross join {TWIN}"
            " where c.answer_hash = s.answer_hash and c.answer_hash != ''"
            " and (not l.has_history or (:with_history and l.origin = 'imported'))"
            " order by c.draw",
            {"run": run_id, "with_history": with_history},
        )
        for rubric, rubric_in_run, is_key, *draw in rows:
            yield Labelled(rubric, rubric_in_run, is_key, Draw(*draw))

    def provenances(self, run_id: int) -> Iterator[tuple[Case, Draw, Provenance]]:
        """What an export tells of its cases: each in brief, and as it would be drawn."""
        rows: Iterable[Any] = self.db.execute(
            "select s.case_id, s.answer_hash, c.rubric, s.text_key, s.question_key, s.provenance"
            f" from {self.cases} s cross join {TWIN} where s.provenance is not null",
            {"run": run_id},
        )
        for case_id, answer_hash, rubric, text_key, question_key, provenance in rows:
            case = Case(case_id, answer_hash=answer_hash, rubric=rubric)
            yield case, Draw(case_id, text_key, question_key), Provenance(**unpack(provenance))

    def answered(self, run_id: int) -> dict[str, int]:
        """How many answers the file has, by the rubric that their cases have in the run."""
        rows = self.db.execute(
            f"select c.rubric, count(*) from {self.cases} s cross join {TWIN}"
            " where s.answer_hash != '' group by c.rubric",
            {"run": run_id},
        )
        return dict(rows)

    def reviewed(self, run_id: int) -> Iterator[Reviewed]:
        """Each of the file's answers, with any reviews that the file has of it."""
        rows = self.db.execute(
            "select s.case_id, s.answer_hash, c.text_key, c.question_key, r.told"
            f" from {self.cases} s left join {TWIN} and c.answer_hash = s.answer_hash"
            f" left join {self.reviews} r on r.n = s.n where s.answer_hash != '' order by s.n",
            {"run": run_id},
        )
        for case_id, answer_hash, text_key, question_key, told in rows:
            draw = None if text_key is None else Draw(case_id, text_key, question_key)
            yield Reviewed((case_id, answer_hash), draw, told and _reviews().validate_json(told))


@cache
def _reviews() -> TypeAdapter[CaseReviews]:
    return TypeAdapter(CaseReviews)
