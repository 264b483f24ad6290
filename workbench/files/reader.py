"""From a file's records to cases, recorded judgments and labels."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from workbench.files import advice, provenance, values
from workbench.files.cells import Cells, Sampled
from workbench.files.fields import (
    ADDED,
    CASE_NOTES,
    EXPORT_MARK,
    NO_COLUMN,
    RATER_PREFIX,
    TRUE_ID,
    Columns,
    assign,
)
from workbench.files.memory import Origin, digest_of
from workbench.files.options import Reading
from workbench.files.review_cells import ReviewReader
from workbench.files.source import Record, Source
from workbench.files.traces import Texts, find_conversation
from workbench.files.verdicts import VerdictReader, cells_by_rater, name_in, validated
from workbench.model.case import TEXT_FIELDS, Case, Notes
from workbench.model.digest import digest
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.judgment import is_app_error
from workbench.model.names import composed, field_of
from workbench.model.paths import MISSING, dig
from workbench.model.row import Row
from workbench.model.rubric import Rubric

EXPORT_FORMAT = 2
READABLE_FORMATS = (1, 2)
TOTALS = ("total", "totals", "sum", "average", "summe", "gesamt", "mittelwert", "durchschnitt")


class Split(NamedTuple):
    """A record's cells by what they hold. What is absent or blank is left out."""

    fields: Record
    raters: Record
    metadata: Record
    columns: Columns


class CaseReader:
    """Reads one source. What it learns about the whole is complete once `rows` is exhausted."""

    def __init__(
        self,
        source: Source,
        reading: Reading,
        rubric: Rubric | None,
        origin: Origin,
        keep_judgments: bool,
    ) -> None:
        self.source, self.file_digest = source, digest_of(origin)
        self.mapping: dict[str, str] = {}  # field -> column, as found
        self.columns_seen: dict[str, None] = {}
        self.has_text = False
        self._wanted = {name: path for name, path in source.mapping.items() if path != NO_COLUMN}
        self._by_hand = {
            path: name
            for name, path in self._wanted.items()
            if name in TEXT_FIELDS and name in reading.map and field_of(path) != name
        }
        self._assigned: dict[tuple[str, ...], Columns] = {}
        self._paths_found: set[str] = set()
        self._ahead = source.ahead()
        if not self._ahead:
            raise WorkbenchError("it holds no cases. It needs a header and at least one row.")
        self.is_export = EXPORT_MARK in self._ahead[0]
        self._format = _format_of(self._ahead[0]) if self.is_export else None
        # Our own files say which cells hold JSON. In other tables, that shows only in the cell.
        self._in_table = source.is_table and not self.is_export
        self.texts = Texts(self._in_table, self.is_export)
        sample = [self._split(record) for record in self._ahead]
        self.first = sample[0].fields
        self._needs_text = self._in_table and any("input" in row.fields for row in sample)
        if source.lower_is_better is not None:
            reading = replace(reading, lower_is_better=source.lower_is_better)
        sampled = [
            Sampled(row.fields, list(cells_by_rater(row.fields, row.raters, "").values()))
            for row in sample
        ]
        self.cells = Cells(reading, rubric, sampled, self._columns_by_side(), keep_judgments)
        if not source.tool:
            self.cells.check_doubts()
        if notice := self.cells.notice_of_turning():
            source.notices.append(notice)
        self.verdicts = VerdictReader(self.cells)
        self.reviews = ReviewReader(origin, reading, self.is_export)

    def _columns_by_side(self) -> dict[str, str]:
        raters = [path for name, path in self.mapping.items() if name.startswith(RATER_PREFIX)]
        asked = {"label": self.source.question} if self.source.question else {}
        return {"label": ", ".join(raters)} | self.mapping | asked

    @property
    def has_a_row_for_each_rater(self) -> bool:
        return "rater" in self.mapping

    def rows(self) -> Iterator[Row]:
        self._check_that_cases_are_told_apart()
        for line, record in self.source.records:
            try:
                yield self._row(line, record)
            except WorkbenchError as error:
                raise WorkbenchError(f"row {line}: {error}") from None
        self.cells.check_for_strays()
        columns = ", ".join(islice(self.columns_seen, 20))
        for name, path in self._wanted.items():
            if name not in self._paths_found:
                raise WorkbenchError(
                    f"--map {name}={path}: there is no such column. It has {columns}."
                )
        has_opinions = self.verdicts.has_verdicts or self.verdicts.has_labels
        has_notes = self.reviews.has_reviews and "id" in self.mapping
        if not (self.has_text or has_opinions or has_notes):
            raise WorkbenchError(
                f"no column holds an input, output, label or verdict. It has {columns}. "
                + self._how_to_name_columns()
            )

    def advice(self) -> str:
        """The options for columns that look like fields which the file seems to lack."""
        return advice.options_for(self._ahead, self._settled())

    def _settled(self) -> dict[str, str]:
        return {name: name for name in self.source.mapping} | self.mapping

    def guess_at_rater(self) -> dict[str, str]:
        """The column in which the rows of one id differ, and whose values recur."""
        ids = [name_in(record.get(self.mapping.get("id", ""))) for record in self._ahead]
        for column in self.columns_seen:
            cells = [name_in(record.get(column)) for record in self._ahead]
            differs = len(set(zip(ids, cells, strict=True))) == len(cells)
            if column not in self.mapping.values() and differs and len(set(cells)) < len(cells):
                return {"rater": column}
        return {}

    def _how_to_name_columns(self) -> str:
        first = list(self._ahead[0])
        numbers = [place for place, name in enumerate(first, 1) if values.number(name) is not None]
        if self.source.is_table and numbers and first[0] != "0":
            return f"If it has no header, name them by number, as in --map label={numbers[-1]}"
        if options := self.advice():
            return f"Name them, perhaps so: {options}"
        return "Name them, by name or number, with --map input=COLUMN --map output=COLUMN."

    def _check_that_cases_are_told_apart(self) -> None:
        """Else each rater's row would count as a case of its own."""
        told_apart = {"id", *TEXT_FIELDS} & {*self.mapping, *self.source.mapping}
        others = [name for name in self.columns_seen if name not in self.mapping.values()]
        if self.has_a_row_for_each_rater and others and not told_apart:
            guessed = advice.mapping_for(self._ahead, self._settled())
            if not guessed.keys() & set(TEXT_FIELDS):
                guessed = {"id": next((name for name in others if "id" in name.lower()), others[0])}
            raise WorkbenchError(
                "each row is one rater's label, but no column tells which case it is for. "
                f"Name it, perhaps so: {advice.as_options(guessed)}"
            )

    def _columns(self, record: Record) -> Columns:
        names = tuple(record)
        if names not in self._assigned:
            if len(self._assigned) > 1000:
                self._assigned.clear()
            columns = assign(names, self.source.mapping, self.is_export, bool(self.source.tool))
            if not (self.is_export or self.source.tool or "input" in self.source.mapping):
                find_conversation(record, columns, self._in_table)
            self._assigned[names] = columns
            found = columns.fields | {RATER_PREFIX + n: path for n, path in columns.raters.items()}
            self.mapping |= {n: path for n, path in found.items() if n not in ADDED}
            shown = [name for name in names if name not in ADDED]
            self.columns_seen |= dict.fromkeys(shown[: max(0, 100 - len(self.columns_seen))])
        return self._assigned[names]

    def _split(self, record: Record) -> Split:
        columns, blank = self._columns(record), "" if self.source.is_table else None
        if self._wanted:
            record = record | self._chosen_values(record, columns)
        fields = {}
        for name, column in columns.fields.items():
            cell = record.get(column)
            # An empty output is still an output.
            if not values.is_absent(cell) and (cell != blank or "output" in name):
                fields[name] = cell
        raters = {name: record.get(column) for name, column in columns.raters.items()}
        metadata = {
            name: record[name] for name in columns.metadata if record[name] not in (blank, None)
        }
        return Split(fields, raters, metadata, columns)

    def _chosen_values(self, record: Record, columns: Columns) -> Record:
        found = {}
        for name in self._wanted:
            path = columns.fields.get(name) or columns.raters[name.removeprefix(RATER_PREFIX)]
            value = self._at(record, path)
            if value is MISSING and name == "id" and "+" in path:
                pieces = [self._at(record, piece) for piece in path.split("+")]
                value = MISSING if MISSING in pieces else " ".join(map(name_in, pieces))
            if value is not MISSING:
                found[path] = value
                self._paths_found.add(name)
        return found

    def _at(self, record: Record, path: str) -> Any:
        value = dig(record, path)
        if value is not MISSING:
            return value
        column, _, inner = path.partition(".")  # a cell may hold JSON as text
        return dig(values.structured(record.get(column)), inner)

    def _row(self, line: int, record: Record) -> Row:
        fields, raters, metadata, columns = self._split(record)
        case = Case()
        if self.verdicts.kind.name != "pair" and fields.get("output_b") == "":
            del fields["output_b"]  # the unused column of a template
        self.texts.read(case, fields, metadata, columns.fields.get("input", ""))
        has_more = case.output or case.output_b or case.reference or case.context
        if self._needs_text and not has_more:
            _refuse_totals(case)
        self._read_details(case, fields, metadata)
        self._read_notes(case, fields)
        if given_id := name_in(fields.get("id", "")):
            case.id = as_text(fields.get(TRUE_ID, "")).removeprefix("#") or given_id
        else:
            case.id = _id_of(case, is_a_split_log="output" not in fields)
        judgment, labels = self.verdicts.read(case, fields, raters)
        if judgment and is_app_error(judgment.error):
            case.output = None
        elif case.output is not None or case.has_text:
            case.find_answer_hash()
            self.has_text = True
        else:
            # Nothing tells such a case from its namesake in another file, so the file itself must.
            case.answer_hash = str(fields.get("answer_hash") or digest(self.file_digest, length=20))
        told = provenance.from_row(case.id, fields, labels) if self.is_export else None
        if told:
            told.rubric = self.verdicts.rubric_of_labels(case, fields)
        reviews = self.reviews.read(fields, labels, "failure_modes" in self.mapping)
        return Row(line, bool(given_id), case, judgment, labels, told, reviews)

    def _read_details(self, case: Case, fields: Record, metadata: Record) -> None:
        details = case.details
        if "keywords" in fields and (keywords := values.keywords(fields["keywords"])):
            details["keywords"] = keywords
        if "tags" in fields:
            case.tags = tuple(map(composed, values.items(fields["tags"])))
        if "rubric" in fields and (rubric := as_text(fields["rubric"]).strip()):
            details["rubric"] = rubric
        if "thresholds" in fields and values.word(fields["thresholds"]) not in ("", "{}"):
            details["thresholds"] = values.named_numbers(fields["thresholds"], "thresholds")
        if "kind" in fields and (kind := as_text(fields["kind"]).strip()):
            details["kind"] = kind
        if "high_risk" in fields and values.flag(fields["high_risk"], "high_risk"):
            details["high_risk"] = True
        if "must_pass" in fields and values.flag(fields["must_pass"], "must_pass"):
            details["must_pass"] = True
        packed = values.structured(fields["metadata"]) if "metadata" in fields else None
        if isinstance(packed, dict):
            metadata |= packed
        if "rater" in fields and "label" not in self.mapping:
            metadata["rater"] = fields["rater"]
        if metadata:
            details["metadata"] = metadata
        case.rubric = details.get("rubric") or self.verdicts.rubric_for(fields)

    def _read_notes(self, case: Case, fields: Record) -> None:
        if self._by_hand:
            case.details["columns"] = self._by_hand
        if CASE_NOTES in fields:
            notes = validated(Notes, values.structured(fields[CASE_NOTES]), CASE_NOTES)
            case.details.update(notes)
            if "replaced_context" in notes and case.context is None:
                case.context = as_text(fields.get("context", ""))  # the app found nothing
        if self._format == 1 and "app" not in fields and case.was_split_by_format_1():
            case.details["whole_log"] = True


def _format_of(first: Record) -> float:
    version = values.number(first[EXPORT_MARK])
    if version is None:
        raise WorkbenchError(f"{EXPORT_MARK} was changed. Put {EXPORT_FORMAT} there again.")
    if version not in READABLE_FORMATS:
        raise WorkbenchError(
            "it was exported by a newer release of judge-workbench. Upgrade to read it."
        )
    return version


def _id_of(case: Case, is_a_split_log: bool) -> str:
    """A hash of what an app would be asked."""
    asked = case.without_its_answer() if is_a_split_log and "whole_log" in case.details else case
    return digest(asked.input, case.reference, case.context, length=12)


def _refuse_totals(case: Case) -> None:
    """A row of sums under a table would pass for a case with very high scores."""
    if values.word(case.input).removesuffix(":") in ("", *TOTALS):
        raise WorkbenchError(
            "it holds no case, as in a row of totals. Remove it, or give it an input and an output."
        )
