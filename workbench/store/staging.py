"""Imports pass through temporary tables: memory stays flat, and the project is locked only to copy them in."""

from collections.abc import Iterable, Mapping
from itertools import islice

from workbench.model.case import Case
from workbench.model.clock import now
from workbench.model.judgment import Error, Judgment
from workbench.model.label import CARRIED_OVER, Label
from workbench.store import cases, judgments, labels, runs
from workbench.store.database import Database, pack, transaction

NO_JUDGMENT = (None,) * 10
BATCH = 200
TWIN = "cases c indexed by cases_by_id on c.run = :run and c.case_id = s.case_id"


def contradiction(db: Database, since: str) -> tuple[str, str] | None:
    """A case and a rater for which several files have just brought different labels."""
    query = "select case_id, rater from labels where created >= ? and origin = 'imported'"
    row = db.execute(
        f"{query} group by rubric, case_id, answer_hash, rater having count(*) > 1", [since]
    ).fetchone()
    return (row[0], row[1]) if row else None


def is_new_label_file(db: Database, name: str) -> bool:
    """Whether no file of this name has brought labels before. From now on, one has."""
    return bool(db.execute("insert or ignore into label_files values (?)", [name]).rowcount)


def overruled(db: Database, rater: str, since: str) -> str | None:
    """A case on which a label that has just come in takes the place of an earlier one by this rater."""
    row = db.execute(
        "select case_id from labels where rater = ?1 group by rubric, case_id, answer_hash"
        " having min(created) < ?2 and max(created) >= ?2",
        [rater, since],
    ).fetchone()
    return str(row[0]) if row else None


class Stage:
    """One file's worth of cases, on their way into a run."""

    def __init__(self, db: Database, number: int) -> None:
        self.db = db
        self.cases, self.labels = f"staged_cases_{number}", f"staged_labels_{number}"
        self.count = 0
        self.drop()
        db.execute(
            f"create temp table {self.cases}"
            f" (n integer primary key, line, has_id, {cases.STORED.replace('case_id', 'case_id text')},"
            f" {judgments.STORED.replace('details', 'judgment_details')})"
        )
        db.execute(f"create temp table {self.labels} (n, has_history, {labels.STORED})")

    def drop(self) -> None:
        for table in (self.cases, self.labels):
            self.db.execute(f"drop table if exists temp.{table}")

    def fill(self, rows: Iterable[tuple[int, bool, Case, Judgment | None, list[Label]]]) -> None:
        """Each row is a line number, whether the file gave the id, and what the line holds."""
        rows = iter(rows)
        with transaction(self.db, "deferred"):
            while batch := list(enumerate(islice(rows, BATCH), self.count + 1)):
                self.count += len(batch)
                self.db.conn.executemany(
                    f"insert into {self.cases} values ({', '.join('?' * 23)})",
                    [
                        (
                            n,
                            line,
                            has_id,
                            *cases.to_row(case),
                            *(judgments.to_row(j) if j else NO_JUDGMENT),
                        )
                        for n, (line, has_id, case, j, _) in batch
                    ],
                )
                self._add_labels([(n, label) for n, row in batch for label in row[-1]])
            self._number_equal_rows()

    def _add_labels(self, given: list[tuple[int, Label]]) -> None:
        self.db.conn.executemany(
            f"insert into {self.labels} values (?, 1, {', '.join('?' * len(labels.NAMES))})",
            [(n, *labels.to_row(label)) for n, label in given if label.created],
        )
        # A label from a plain cell has few values of its own, and binding the others would take most of the time.
        self.db.conn.executemany(
            f"insert into {self.labels} (n, rater, rubric, verdict, overall, scores, note, origin, has_history, blind,"
            " held_out) values (?, ?, ?, ?, ?, ?, ?, ?, 0, 1, 0)",
            [
                (n, x.rater, x.rubric, x.verdict, x.overall, pack(x.scores), x.note, x.origin)
                for n, x in given
                if not x.created
            ],
        )

    def _number_equal_rows(self) -> None:
        self.db.execute(f"create index temp.{self.cases}_by_id on {self.cases} (case_id, has_id)")
        self.db.execute(
            f"update {self.cases} as s set case_id = case_id || '-' || place from"
            f" (select n, row_number() over (partition by case_id order by n) place from {self.cases}"
            f"  where not has_id and case_id in (select case_id from {self.cases} group by 1 having count(*) > 1)) r"
            " where r.n = s.n and place > 1"
        )

    def repeated_id(self) -> tuple[str, int, int] | None:
        """An id that stands twice, and its two lines."""
        twice = self.db.execute(
            f"select case_id from {self.cases} group by 1 having count(*) > 1"
        ).fetchone()
        if not twice:
            return None
        lines = self.db.execute(
            f"select line from {self.cases} where case_id = ? order by n", twice
        ).fetchmany(2)
        return twice[0], lines[0][0], lines[1][0]

    def blanks_are_errors(self) -> None:
        self.db.execute(
            f"update {self.cases} set outcome = iif(checks_passed = 0, 'fail', 'error'), error = ?, flagged = 0,"
            " example = 0, replies = '', reason = coalesce(reason, '')"
            " where verdict is null and overall is null and error is null",
            [Error.RECORDED],
        )

    def _values(self, run_id: int) -> dict[str, int | str]:
        return {"run": run_id, "now": now()}

    def clash(self, run_id: int, judged: bool) -> str | None:
        """The id of a case that the run holds with other content, or with another verdict."""
        verdicts = "or (j.outcome is not null and (j.verdict, j.error, j.overall) is not (s.verdict, s.error, s.overall))"
        row = self.db.execute(
            f"select s.case_id from {self.cases} s cross join {TWIN} left join judgments j on j.case_row = c.id"
            f" where c.answer_hash != s.answer_hash {verdicts if judged else ''} limit 1",
            self._values(run_id),
        ).fetchone()
        return str(row[0]) if row else None

    def unknown_id(self, run_id: int) -> str | None:
        """The id of a case that the run does not hold."""
        row = self.db.execute(
            f"select s.case_id from {self.cases} s left join {TWIN} where c.id is null limit 1",
            self._values(run_id),
        ).fetchone()
        return str(row[0]) if row else None

    def same_details(self, run_id: int) -> bool:
        """Whether the cases also have the run's keywords, tags and the like."""
        differs = "(s.tags, json_remove(s.details, '$.metadata')) is not (c.tags, json_remove(c.details, '$.metadata'))"
        query = f"select 1 from {self.cases} s cross join {TWIN} where s.details is not c.details and {differs}"
        return not self.db.execute(query, self._values(run_id)).fetchone()

    def copy_cases(
        self, run_id: int, judged: bool, renamed: Mapping[str, str] | None = None
    ) -> None:
        """Those that the run does not hold yet, and any judgments that it lacks. `renamed` is for their rubrics."""
        is_new = not self.db.execute("select 1 from cases where run = ?", [run_id]).fetchone()
        known = (
            "" if is_new else "where case_id not in (select case_id from cases where run = :run)"
        )
        rubric = "coalesce((select value from json_each(:renamed) where key = rubric), rubric)"
        self.db.execute(
            f"insert into cases (run, draw, {cases.STORED})"
            f" select :run, draw(case_id), {cases.STORED.replace('rubric', rubric)} from {self.cases} {known}"
            " order by n",
            self._values(run_id) | {"renamed": pack(renamed) or "{}"},
        )
        if judged:
            staged = judgments.STORED.replace("details", "judgment_details")
            self.db.execute(
                f"insert or ignore into judgments (case_row, run, rubric, {judgments.STORED})"
                f" select c.id, :run, c.rubric, {staged} from {self.cases} s cross join {TWIN}"
                " where s.outcome is not null",
                self._values(run_id),
            )

    def mark_examples(self, run_id: int, examples: Iterable[tuple[str, str]]) -> None:
        """Each example is a rubric's name and an answer's hash."""
        self.db.conn.executemany(
            "update judgments set example = 1 where case_row in"
            " (select id from cases where run = ? and rubric = ? and answer_hash = ?)",
            [(run_id, *example) for example in examples],
        )

    def take_answers_from(self, run_id: int) -> None:
        """The file's labels are for the run's answers, under the run's rubrics."""
        self.db.execute(
            f"update {self.cases} as s set (answer_hash, rubric) ="
            " (select answer_hash, rubric from cases where run = :run and case_id = s.case_id)",
            self._values(run_id),
        )

    def tell_namesakes_apart(self) -> list[str]:
        """Two people who log in as "student" on two machines are two raters. Returns the new names."""
        renamed = []
        for rater, home in self.db.execute(
            f"select distinct rater, home from {self.labels} where home is not null"
        ).fetchall():
            homes = {
                h
                for (h,) in self.db.execute(
                    "select distinct home from labels where rater = ?", [rater]
                )
                if h
            }
            suffix = f"@{home[:6]}"
            if rater.endswith(suffix) and home == runs.home(self.db):
                name = rater.removesuffix(suffix)
            elif homes and home not in homes:
                renamed.append(name := rater + suffix)
            else:
                continue
            self.db.execute(
                f"update {self.labels} set rater = ? where rater = ? and home = ?",
                [name, rater, home],
            )
        return renamed

    def raters(self) -> list[str]:
        return [name for (name,) in self.db.execute(f"select distinct rater from {self.labels}")]

    def rename_raters(self, name: str) -> None:
        self.db.execute(f"update {self.labels} set rater = ?, home = null", [name])

    def copy_labels(self, run_id: int, hold_out: float = 0) -> int:
        """Those that the project does not hold yet. Returns how many that were."""
        rubric = "iif(l.rubric = '', s.rubric, l.rubric)"
        # Spelled out, or SQLite walks all of a rubric's labels for each one that comes in.
        same = (
            f"from labels o indexed by labels_by_case where o.rubric = {rubric} and o.case_id = s.case_id"
            " and o.answer_hash = s.answer_hash and o.rater = l.rater"
        )
        own_answers = "select answers_run from runs where id = :run"
        changed = {
            "rubric": rubric,
            "case_id": "s.case_id",
            "answer_hash": "s.answer_hash",
            "created": "iif(l.has_history, l.created, :now)",
            "blind": f"l.blind and (l.has_history or not exists (select 1 {same} and o.held_at is not null))",
            # Drawn apart from the queue, so that the hidden labels are not simply its first or last.
            "held_out": "l.held_out or draw('hold out ' || s.case_id) < :hold_out"
            if hold_out
            else "l.held_out",
            "answers_run": f"iif(l.answers_run = {CARRIED_OVER}, l.answers_run, ({own_answers}))",
        }
        added = 0
        for has_history, known in (
            (1, f"select 1 {same} and (o.created = l.created or (o.origin = 'key' and l.origin = 'key'))"),
            (0, f"select (o.verdict, o.overall, o.scores) is (l.verdict, l.overall, l.scores) {same}"
                " and o.origin in ('imported', 'key') order by o.created desc limit 1"),
        ):  # fmt: skip
            added += self.db.execute(
                f"insert into labels ({labels.STORED})"
                f" select {', '.join(changed.get(name, f'l.{name}') for name in labels.NAMES)}"
                f" from {self.labels} l cross join {self.cases} s on s.n = l.n"
                f" where l.has_history = {has_history} and not coalesce(({known}), 0) order by l.rowid",
                self._values(run_id) | {"hold_out": hold_out * 2**48},
            ).rowcount
        return added
