"""Which column of a file holds which field."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from shlex import quote

from workbench.model.errors import WorkbenchError
from workbench.model.names import FIELD_OF, SYNONYMS, field_of, normalised

# Columns that only our exports and the readers of other tools give. Elsewhere they are metadata.
EXPORT_MARK = "workbench_format"
JSON_CELLS = "workbench_json"  # in a CSV that we wrote: the row's cells that hold JSON, not text
TRUE_ID = "workbench_id"  # and there, after a #, an id that a spreadsheet would rewrite
EVIDENCE = "workbench_evidence"  # whether the case was drawn, skipped or compared
JUDGED = "workbench_judged"  # since when its judge knows the outputs, and how many others do
CASE_NOTES = "workbench_case"  # how the case was read or answered
REVIEWS = "workbench_reviews"  # each rater's notes, with their turns and failure modes
EXPORTED = (
    *("error", "outcome", "checks", "criteria", "flags", "example", "metadata", "labels"),
    *("answer_hash", "rubric_used", "rubric_version", "rubric_kind", "rubric_classes"),
    *("rubric_failing", "scale", "judge", "judge_key", "models", "sent"),
    *("app", "app_version", "app_model"),
    *(EXPORT_MARK, JSON_CELLS, TRUE_ID, EVIDENCE, JUDGED, CASE_NOTES, REVIEWS),
)
# Columns that a reader adds to the records of any file.
APP_CRASH = "workbench_crash"  # what the app's error was
SKIPPED = "workbench_skipped"  # the row's rater passed the case over
FAILED_CHECKS = "workbench_failed"
ADDED = (APP_CRASH, SKIPPED, FAILED_CHECKS)

RATER_PREFIX = "label_"
NO_COLUMN = "-"  # --map label=- says that the column of that name means something else


def is_label(column: str) -> bool:
    return field_of(column) == "label" or normalised(column).startswith(RATER_PREFIX)


def is_known(column: str) -> bool:
    name = normalised(column)
    return name in FIELD_OF or name.startswith(RATER_PREFIX)


@dataclass
class Columns:
    fields: dict[str, str] = field(default_factory=dict)  # field -> column or dotted path
    raters: dict[str, str] = field(default_factory=dict)  # rater -> column
    metadata: list[str] = field(default_factory=list)


def check_mapping(chosen: Mapping[str, str]) -> None:
    for name in chosen:
        if name not in SYNONYMS and not name.startswith(RATER_PREFIX):
            raise WorkbenchError(
                f"--map: there is no field '{name}'. Use {', '.join(SYNONYMS)} or label_NAME."
            )


def assign(
    columns: Iterable[str], chosen: Mapping[str, str], is_export: bool, is_tools: bool
) -> Columns:
    """`chosen` is the user's --map. In exports and other tools' results only our own names count."""
    columns = list(columns)
    by_name = {normalised(column): column for column in columns}
    found = {
        name: path if path in columns else by_name.get(normalised(path) or path, path)
        for name, path in chosen.items()
    }
    candidates: dict[str, list[str]] = {}
    for column in columns:
        # But people add their labels to an export, under any of the usual names.
        exact = is_tools or (
            is_export and (column.startswith(RATER_PREFIX) or not is_label(column))
        )
        name = column if exact else normalised(column)
        if column in found.values():
            continue
        if name in SYNONYMS or name in ADDED or (exact and name in EXPORTED):
            candidates.setdefault(name, []).append(column)
        elif name.startswith(RATER_PREFIX):
            rater = (
                column
                if exact
                else re.sub(r"(?i)^[\W_]*label[\s_-]*", RATER_PREFIX, column.strip()).lower()
            )
            candidates.setdefault(rater, []).append(column)
        elif name in FIELD_OF and not exact and FIELD_OF[name] not in by_name:
            candidates.setdefault(FIELD_OF[name], []).append(column)
    if "label" not in found and "label" not in candidates:
        candidates.pop("rater", None)  # it is of no use, and stays metadata
    for name, options in candidates.items():
        if name not in found and len(options) > 1:
            raise WorkbenchError(
                f"the columns {' and '.join(map(repr, options))} could each be the {name}. "
                f"Choose with --map {quote(f'{name}={options[0].strip()}')}."
            )
        found.setdefault(name, options[0])
    found = {name: path for name, path in found.items() if path != NO_COLUMN}
    raters = {
        name.removeprefix(RATER_PREFIX): found.pop(name)
        for name in list(found)
        if name.startswith(RATER_PREFIX)
    }
    used = {*found.values(), *raters.values()}
    return Columns(found, raters, [column for column in columns if column not in used])
