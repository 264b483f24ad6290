"""Writing a run as JSONL or CSV that `import` reads back whole."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from workbench.files import provenance
from workbench.files.fields import (
    CASE_NOTES,
    EVIDENCE,
    EXPORT_MARK,
    EXPORTED,
    JSON_CELLS,
    JUDGED,
    RATER_PREFIX,
    TRUE_ID,
    is_label,
)
from workbench.files.reader import EXPORT_FORMAT
from workbench.files.tables import guarded
from workbench.files.text import writing
from workbench.model.case import NOTES, Case
from workbench.model.clock import stamp
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import Judgment
from workbench.model.label import Judged, Label, Provenance
from workbench.model.names import SYNONYMS, field_of
from workbench.model.run import Run

Record = dict[str, Any]

LABEL_FIELDS = (
    *("rater", "verdict", "overall", "scores", "note", "origin", "blind", "created"),
    *("seconds", "sitting", "held_out", "home"),
)
FIRST_COLUMNS = (
    "id",
    "input",
    "reference",
    "context",
    "output",
    "output_b",
    "verdict",
    "verdict_swapped",
    "reason",
)
COLUMN_ORDER = (
    *FIRST_COLUMNS,
    "note",
    "failure_modes",
    "error",
    "scores",
    "overall",
    "outcome",
    *SYNONYMS,
    *EXPORTED,
)


def is_reserved(column: str) -> bool:
    return column in SYNONYMS or column in EXPORTED or column.startswith(RATER_PREFIX)


def _can_be_column(name: str, value: Any) -> bool:
    """Whether a piece of metadata would come back from a column of its own."""
    is_plain = re.fullmatch(r"[^\t\r\n;|]+", name) and name == name.strip()
    return bool(is_plain) and not (is_reserved(name) or is_label(name)) and value not in ("", None)


def run_fields(run: Run, rubric: str, judged: Judged | None) -> Record:
    """What every row of a rubric says about its run, so that the file can serve as a baseline."""
    use = run.rubrics[rubric]
    record = {
        "rubric_used": rubric,
        "rubric_version": use.version,
        "rubric_kind": use.kind.name,
        "rubric_classes": use.kind.name == "classes" and use.kind.classes,
        "rubric_failing": use.kind.name == "classes" and use.kind.failing,
        "scale": None if use.low is None else [use.low, use.high],
        "judge": run.judge,
        "judge_key": run.judge_key,
        "models": run.models,
        "sent": run.sent,
        "app": run.app,
        "app_version": run.app_version,
        "app_model": run.app_model,
        EXPORT_MARK: EXPORT_FORMAT,
        JUDGED: judged
        and {"outputs": judged.outputs, "since": stamp(judged.since), "judges": judged.judges},
    }
    return {name: value for name, value in record.items() if value}


def to_record(
    case: Case, judgment: Judgment | None, labels: list[Label], is_example: bool, told: Provenance
) -> Record:
    record = case.as_record()
    if notes := {name: value for name, value in case.details.items() if name in NOTES}:
        record[CASE_NOTES] = notes
    if judgment:
        details: Record = dict(judgment.details)
        record |= {"verdict": judgment.verdict, "reason": judgment.reason, "error": judgment.error}
        details.pop("counts_as", None)
        if orders := details.pop("orders", None):
            record["verdict"], record["verdict_swapped"] = orders
        if judgment.overall is not None:
            record["overall"] = judgment.overall
        record |= (
            details | {"outcome": judgment.outcome} | ({"example": True} if is_example else {})
        )
    for label in labels:
        if not label.held_out:
            record[RATER_PREFIX + label.rater] = label.verdict or label.overall
    if labels:
        record["labels"] = [_label_record(label) for label in labels]
    evidence = provenance.to_cell(told)
    if evidence:
        record[EVIDENCE] = evidence
    if case.answer_hash and not case.has_text:
        record["answer_hash"] = case.answer_hash
    for name, value in case.details.get("metadata", {}).items():
        (record if _can_be_column(name, value) else record.setdefault("metadata", {}))[name] = value
    return record


def _label_record(label: Label) -> Record:
    record = {
        name: value for name in LABEL_FIELDS if (value := getattr(label, name)) not in (None, "")
    }
    return record | {"blind": bool(label.blind), "held_out": bool(label.held_out)}


def check_format(path: Path) -> bool:
    """Whether the path asks for a table."""
    if path.suffix.lower() not in (".jsonl", ".csv"):
        raise WorkbenchError(f"{path}: unknown format. Name a .jsonl or .csv file.")
    return path.suffix.lower() == ".csv"


def write_jsonl(path: Path, records: Iterable[Record]) -> int:
    count = 0
    with writing(path) as file:
        for record in records:
            file.write(to_json(record, inf_nan_mode="null").decode() + "\n")
            count += 1
    return count


def with_true_id(record: Record) -> Record:
    """A spreadsheet saves 007 as 7, and 1-2 as a date. Such an id stands once more, in a form that it leaves alone."""
    is_at_risk = re.fullmatch(r"[\d\s.,:/+%eE-]+", record["id"]) and not re.fullmatch(
        r"0|[1-9]\d{0,10}", record["id"]
    )
    return record | {TRUE_ID: f"#{record['id']}"} if is_at_risk else record


def ordered_columns(names: Iterable[str]) -> list[str]:
    """What people read comes first: the case, the verdict and the labels. Then their metadata, then ours."""
    names = list(names)
    ours = [name for name in dict.fromkeys(COLUMN_ORDER) if name in names]
    split = sum(name in ours for name in COLUMN_ORDER[: COLUMN_ORDER.index("outcome") + 1])
    return [
        *ours[:split],
        *sorted((n for n in names if n not in ours), key=lambda n: not is_reserved(n)),
        *ours[split:],
    ]


def write_csv(path: Path, columns: list[str], records: Iterable[Record]) -> int:
    count = 0
    # Excel takes a file for UTF-8 only if it starts with the byte-order mark.
    with writing(path, "utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow([*map(guarded, columns), JSON_CELLS])
        # A blank output is an empty one, so a missing one has to be marked.
        outputs = [column for column in columns if field_of(column) in ("output", "output_b")]
        for record in records:
            as_json = [name for name, value in record.items() if not isinstance(value, str | None)]
            as_json += [name for name in outputs if record.get(name) is None]
            writer.writerow(
                [*(_cell(record.get(column)) for column in columns), _cell(as_json or None)]
            )
            count += 1
    return count


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return guarded(value)
    return to_json(value, inf_nan_mode="null").decode().replace(";", r"\u003b")  # see INNER_FORMULA
