"""From a file's records to cases, recorded judgments and labels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from workbench.files import provenance, values
from workbench.files.fields import EXPORT_MARK, NO_COLUMN, TRUE_ID, Columns, assign
from workbench.files.limits import CELL_CHARACTERS, MB
from workbench.files.sources import Source
from workbench.files.verdicts import VerdictReader, VerdictRules
from workbench.model.case import TEXT_FIELDS, Case
from workbench.model.conversation import as_text, transcript
from workbench.model.digest import digest
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import Kind, is_app_error
from workbench.model.paths import MISSING, dig
from workbench.model.row import Row

EXPORT_FORMAT = 2
READABLE_FORMATS = (1, 2)
LOOK_AHEAD = 1000  # rows from which the kind of verdict is told
TOTALS = ("total", "totals", "sum", "average", "summe", "gesamt", "mittelwert", "durchschnitt")


def _refuse_totals(case: Case) -> None:
    """A row of sums under a table would pass for a case with very high scores."""
    if values.word(case.input).removesuffix(":") in ("", *TOTALS):
        raise WorkbenchError(
            "it holds no case, as in a row of totals. Remove it, or give it an input and an output."
        )


@dataclass
class CaseReader:
    """Reads one source. What it learns about the source as a whole is complete once `rows` is exhausted."""

    source: Source
    chosen: Mapping[str, str]  # the user's --map
    rules: VerdictRules
    file_digest: str
    mapping: dict[str, str] = field(default_factory=dict)
    columns_seen: dict[str, None] = field(default_factory=dict)
    has_text: bool = False
    first: dict[str, Any] = field(default_factory=dict)  # the fields of the first row

    def __post_init__(self) -> None:
        self.chosen = self.source.mapping | dict(self.chosen)
        self._wanted = {name: path for name, path in self.chosen.items() if path != NO_COLUMN}
        self._assigned: dict[tuple[str, ...], Columns] = {}
        self._paths_found: set[str] = set()
        ahead = list(islice(self.source.records, LOOK_AHEAD))
        if not ahead:
            raise WorkbenchError("it holds no cases. It needs a header and at least one row.")
        self.is_export = EXPORT_MARK in ahead[0][1]
        if (
            self.is_export
            and (version := values.number(ahead[0][1][EXPORT_MARK])) not in READABLE_FORMATS
        ):
            if version is None:
                raise WorkbenchError(
                    f"row {ahead[0][0]}: {EXPORT_MARK} was changed. Put {EXPORT_FORMAT} there again."
                )
            raise WorkbenchError(
                "it was exported by a newer release of judge-workbench. Upgrade to read it."
            )
        # Our own files say which cells hold JSON. In other tables, that shows only in the cell.
        self._cells_may_be_json = self.source.is_table and not self.is_export
        sample = [self._split(record) for _, record in ahead]
        self.first = sample[0][0]
        self._needs_text = self._cells_may_be_json and any(
            "input" in fields for fields, _, _ in sample
        )
        self.verdicts = VerdictReader(
            self.rules, [(fields, raters) for fields, raters, _ in sample]
        )
        self._records = chain(ahead, self.source.records)

    @property
    def kind(self) -> Kind:
        return self.verdicts.kind

    def rows(self) -> Iterator[Row]:
        for line, record in self._records:
            try:
                yield self._row(line, record)
            except WorkbenchError as error:
                raise WorkbenchError(f"row {line}: {error}") from None
        columns = ", ".join(islice(self.columns_seen, 20))
        for name, path in self._wanted.items():
            if name not in self._paths_found:
                raise WorkbenchError(
                    f"--map {name}={path}: there is no such column. It has {columns}."
                )
        if not (self.has_text or self.verdicts.has_verdicts or self.verdicts.has_labels):
            raise WorkbenchError(
                f"no column holds an input, output, label or verdict. It has {columns}. "
                "Name them with --map input=COLUMN --map output=COLUMN."
            )

    def _columns(self, record: dict[str, Any]) -> Columns:
        if (columns := self._assigned.get(names := tuple(record))) is None:
            if len(self._assigned) > 1000:
                self._assigned.clear()
            columns = self._assigned[names] = assign(
                names, self.chosen, self.is_export, bool(self.source.tool)
            )
            self.mapping |= columns.fields | {
                f"label_{name}": path for name, path in columns.raters.items()
            }
            self.columns_seen |= dict.fromkeys(names[: max(0, 100 - len(self.columns_seen))])
        return columns

    def _split(
        self, record: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        """A record's fields, its raters' cells, and the rest. What is absent or blank is left out."""
        columns, blank = self._columns(record), "" if self.source.is_table else None
        if self._wanted:
            record = record | self._chosen_values(record, columns)
        fields = {
            name: value
            for name, column in columns.fields.items()
            # An empty output is still an output. NaN, which pandas writes for a blank, differs from itself.
            if (value := record.get(column)) is not None
            and value == value
            and (value != blank or "output" in name)
        }
        raters = {name: record.get(column) for name, column in columns.raters.items()}
        metadata = {
            name: record[name] for name in columns.metadata if record[name] not in (blank, None)
        }
        return fields, raters, metadata

    def _chosen_values(self, record: dict[str, Any], columns: Columns) -> dict[str, Any]:
        found = {}
        for name in self._wanted:
            path = columns.fields.get(name) or columns.raters[name.partition("_")[2]]
            if (value := dig(record, path)) is MISSING and self.source.is_table:
                column, _, inner = path.partition(".")
                value = dig(values.structured(record.get(column)), inner)
                value = value if value is MISSING or value is None else as_text(value)
            if value is not MISSING:
                found[path] = value
                self._paths_found.add(name)
        return found

    def _row(self, line: int, record: dict[str, Any]) -> Row:
        fields, raters, metadata = self._split(record)
        case = Case()
        self._read_texts(case, fields)
        if self._needs_text and not (
            case.output or case.output_b or case.reference or case.context
        ):
            _refuse_totals(case)
        self._read_details(case, fields, metadata)
        if not isinstance(given_id := fields.get("id", ""), str):
            given_id = f"{given_id:.15g}" if isinstance(given_id, float) else as_text(given_id)
        case.id = given_id.strip() and (
            as_text(fields.get(TRUE_ID, "")).removeprefix("#") or given_id.strip()
        )
        if not (has_id := bool(case.id)):
            case.id = digest(case.input, case.reference, case.context, length=12)
        judgment, labels = self.verdicts.read(case, fields, raters)
        if judgment and is_app_error(judgment.error):
            case.output = None
        elif case.output is not None or case.has_text:
            case.answer_hash, self.has_text = case.hash_answer(), True
        else:
            # Nothing tells such a case from its namesake in another file, so the file itself must.
            case.answer_hash = str(fields.get("answer_hash") or digest(self.file_digest, length=20))
        told = provenance.from_row(case.id, fields, labels) if self.is_export else None
        if told:
            told.rubric = self.verdicts.rubric_of_labels(case, fields)
        return Row(line, has_id, case, judgment, labels, told)

    def _read_texts(self, case: Case, fields: dict[str, Any]) -> None:
        in_table = self._cells_may_be_json
        if self.kind != "pair" and fields.get("output_b") == "":
            del fields["output_b"]  # the unused column of a template
        if "output" not in fields and "verdict_swapped" not in fields and not self.is_export:
            # In a chat log the last assistant message is the output.
            chat = values.conversation(fields.get("input", ""), in_table)
            if chat and len(chat) > 1 and chat[-1]["role"] == "assistant":
                fields["input"], fields["output"] = chat[:-1], chat[-1:]
        for name in TEXT_FIELDS:
            if (value := fields.get(name)) is None:
                continue
            if not isinstance(value, str) or (in_table and value.startswith("[")):
                value = self._text_of(case, name, value)
            if len(value) > CELL_CHARACTERS:
                raise WorkbenchError(
                    f"the {name} is over the limit of {CELL_CHARACTERS // MB} MB. Shorten it."
                )
            if "output" in name or (value and not value.isspace()):
                setattr(case, name, value)

    def _text_of(self, case: Case, name: str, value: Any) -> str:
        in_table = self._cells_may_be_json
        if name in ("reference", "context"):
            separator = " | " if name == "reference" else "\n\n"
            return values.passages(value, in_table, separator)
        if messages := values.conversation(value, in_table):
            case.details.setdefault("messages", {})[name] = messages
            return transcript(messages)
        return as_text(value)

    def _read_details(self, case: Case, fields: dict[str, Any], metadata: dict[str, Any]) -> None:
        details = case.details
        if "keywords" in fields and (keywords := values.items(fields["keywords"])):
            details["keywords"] = keywords
        if "tags" in fields:
            case.tags = tuple(values.items(fields["tags"]))
        if "rubric" in fields and (rubric := as_text(fields["rubric"]).strip()):
            details["rubric"] = rubric
        if "thresholds" in fields and (
            limits := values.named_numbers(fields["thresholds"], "thresholds")
        ):
            details["thresholds"] = limits
        if "kind" in fields and (kind := as_text(fields["kind"]).strip()):
            details["kind"] = kind
        if "high_risk" in fields and values.flag(fields["high_risk"], "high_risk"):
            details["high_risk"] = True
        if "must_pass" in fields and values.flag(fields["must_pass"], "must_pass"):
            details["must_pass"] = True
        if "metadata" in fields and isinstance(
            packed := values.structured(fields["metadata"]), dict
        ):
            metadata |= packed
        if metadata:
            details["metadata"] = metadata
        case.rubric = details.get("rubric") or self.verdicts.rubric_for(fields)
