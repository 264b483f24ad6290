"""Reading files up to the point where they can be copied into a project."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from workbench.files import advice, datasets
from workbench.files.events import read_events
from workbench.files.forms import QUESTION, read_form
from workbench.files.label_studio import read_tasks
from workbench.files.memory import Origin
from workbench.files.options import Reading
from workbench.files.reader import CaseReader
from workbench.files.rubrics import RubricFile
from workbench.files.source import Source
from workbench.files.sources import open_sources
from workbench.files.spans import read_spans
from workbench.files.text import naming
from workbench.files.values import items
from workbench.files.words import WordRead
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import storable
from workbench.model.row import Row
from workbench.model.run import ONE_FILE, RECORDED, THRESHOLD, key_of_name
from workbench.store import cases, rater_rows
from workbench.store.staging import Stage
from workbench.workflows.project import Project

__all__ = ["FileRead", "Progress", "Reading", "Staged", "WordRead", "staging"]

# Told how much is done and how much there is, if known. It may raise to stop the work.
Progress = Callable[[int, int | None], None]


@dataclass
class FileRead:
    """How a file was read."""

    file: str
    encoding: str | None = None  # None where the format has none to choose
    written_by: str | None = None  # the tool, if it was recognised
    columns: dict[str, str] = field(default_factory=dict)  # field -> column
    metadata: list[str] = field(default_factory=list)
    words: list[WordRead] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    unmapped: str = ""  # options for the columns that look like fields


@dataclass
class Staged:
    """A file that was read without a mistake, and is ready to be copied in."""

    origin: Origin
    reader: CaseReader
    stage: Stage

    @property
    def name(self) -> str:
        is_packed = self.origin.name.lower().endswith(".gz")
        stem = self.origin.stem.rpartition(".")[0] if is_packed else self.origin.stem
        return self.named(storable(stem))  # a file's name need not be UTF-8

    def named(self, name: str) -> str:
        return "-".join(filter(None, (name, self.reader.source.suffix)))

    @property
    def judged(self) -> bool:
        return self.reader.verdicts.has_verdicts

    def account(self) -> FileRead:
        reader, source = self.reader, self.reader.source
        read = FileRead(storable(self.origin.name), source.encoding, notices=list(source.notices))
        read.written_by = "workbench" if reader.is_export else source.tool
        if source.layout.is_headless:
            read.notices.append("It has no header, so its first row is a case.")
        if read.written_by:
            return read
        read.columns = reader.mapping | reader.texts.system_column
        if source.metrics:
            read.columns["score"] = " or ".join(source.metrics)
        used = {*read.columns.values(), *source.metrics}
        read.metadata = [name for name in reader.columns_seen if name not in used]
        read.words = reader.cells.words.tally(reader.cells.columns)
        read.unmapped = reader.advice()
        if reader.has_a_row_for_each_rater and self.stage.count_repeated_answers():
            read.notices.append(
                "Some rows repeat an answer under another id, and are cases of their own. "
                "If the id only counts the rows, add --map id=-"
            )
        return read

    def columns(self, judge: str | None) -> dict[str, Any]:
        """What the file tells about its run."""
        reader = self.reader
        told: dict[str, Any] = {"judge": reader.source.judge, "app": reader.source.app}
        if reader.is_export:
            told = reader.first
        about_the_app = ("app", "app_version", "app_model")
        columns: dict[str, Any] = {
            name: str(told[name]) for name in about_the_app if told.get(name)
        }
        if self.judged:
            columns |= {name: items(told[name]) for name in ("models", "sent") if name in told}
            columns["judge"] = str(judge or told.get("judge") or RECORDED)
            columns["judge_key"] = self._judge_key(judge, told)
            threshold = reader.cells.reading.threshold
            if threshold is not None:
                direction = " or lower" if reader.cells.turned else ""
                columns["sent"] = [f"{THRESHOLD}{threshold:g}{direction}"]
        return columns

    def _judge_key(self, named: str | None, told: dict[str, Any]) -> str:
        """Only the user can say that two files of verdicts are by the same judge."""
        exported_key = str(told.get("judge_key", ""))
        is_as_exported = exported_key and named in (None, told.get("judge"))
        if named and not (is_as_exported and not exported_key.startswith(ONE_FILE)):
            return key_of_name(named)
        if is_as_exported and exported_key != key_of_name(RECORDED):
            return exported_key
        return ONE_FILE + self.stage.hash_of_verdicts()


@contextmanager
def staging(
    project: Project,
    origins: Sequence[Origin],
    reading: Reading,
    rubric: RubricFile | None,
    progress: Progress | None,
    keep_judgments: bool = True,
) -> Iterator[list[Staged]]:
    staged: list[Staged] = []
    asked = rubric.rubric if rubric else None

    @cache
    def is_known_id(case_id: str) -> bool:
        is_staged = any(part.stage.has_id(case_id) for part in staged)
        return is_staged or cases.is_in_any_run(project.db, case_id)

    try:
        for origin in origins:
            with naming(origin):
                for source in _sources(origin, reading, keep_judgments, is_known_id):
                    reader = CaseReader(source, reading, asked, origin, keep_judgments)
                    staged.append(Staged(origin, reader, Stage(project.db, len(staged))))
                    _fill(staged[-1], progress, reading.rater)
        yield staged
    finally:
        for part in staged:
            part.stage.drop()


def _sources(
    origin: Origin, reading: Reading, keep_judgments: bool, is_known_id: Callable[[str], bool]
) -> list[Source]:
    """One for each run that the file holds, with its records in the shape of a case file."""

    def opened() -> list[Source]:
        sources = open_sources(origin, reading)
        for source in sources:
            read_tasks(source, reading.where)
            where, first = dict(reading.where), source.ahead(1)
            is_a_column = first and QUESTION in first[0]
            question = None if is_a_column else where.pop(QUESTION, None)
            if where:
                source.records = datasets.only(source.records, where)
            read_spans(source)
            read_events(source)
            read_form(source, is_known_id, question, origin.stem)
            datasets.adapt(source)
        return sources

    sources = opened()
    judge, metrics = datasets.metrics_in(sources[0]) if keep_judgments else (None, [])
    if metrics:
        sources += [opened()[0] for _ in metrics[1:]]
        datasets.take_metrics(sources, judge, metrics)
    return sources


def _fill(part: Staged, progress: Progress | None, rater: str | None) -> None:
    def watched(report: Progress) -> Iterator[Row]:
        for number, row in enumerate(part.reader.rows()):
            if not number % 2000:
                report(number, None)
            yield row

    reader, stage = part.reader, part.stage
    stage.fill(watched(progress) if progress else reader.rows())
    if reader.has_a_row_for_each_rater:
        rater_rows.merge(stage)
    stage.number_equal_rows()
    _refuse_repeated_ids(part)
    if part.judged and reader.verdicts.keep_judgments and not reader.is_export:
        stage.blanks_are_errors()
    if rater and len(stage.raters()) == 1:
        stage.rename_raters(rater)


def _refuse_repeated_ids(part: Staged) -> None:
    repeated = part.stage.repeated_id()
    if not repeated:
        return
    reader = part.reader
    remedy = "Give each case its own, or add --map id=- to do without."
    if repeated.is_same_answer and "label" in reader.mapping:
        guessed = {"rater": "COLUMN"} | reader.guess_at_rater()
        remedy = (
            f"If each row is one rater's label, name the rater's column: {advice.as_options(guessed)}"
            "\nIf they are different cases, join the columns that tell them apart: --map id=A+B"
        )
    raise WorkbenchError(
        f"row {repeated.again}: the id '{repeated.case_id}' is already in row {repeated.first}. "
        + remedy
    )
