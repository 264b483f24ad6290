"""A run as flat rows, from which a data frame is made in one call."""

from typing import Any

from workbench.files.fields import RATER_PREFIX
from workbench.files.review_cells import plain_cells
from workbench.model.case import TEXT_FIELDS, Case
from workbench.model.judgment import Judgment
from workbench.model.label import Label
from workbench.model.run import Run
from workbench.store import cases
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.labels.opinion import after_review, in_force, opinion
from workbench.workflows.labels.reviews import Reviews
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.project import Project

FlatRow = dict[str, Any]


def rows(project: Project, run: str | Run | None = None) -> list[FlatRow]:
    """One dict for each case, with the same keys: its texts, verdict, labels, notes and columns.

    `label` is what the raters say together. The rows show where it differs from the verdict, so
    these labels are tuning labels from then on.
    """
    found = project.run(run)
    evidence = Evidence(project, found)
    labelled = {case.row: case.labels for case in evidence.cases}
    raters = {label.rater for history in labelled.values() for label in in_force(history)}
    reviewed = Reviews(project, found).by_row
    flat = []
    for case, judgment in cases.each(project.db, found.id):
        history = labelled.get(case.row, [])
        row = _flat(case, judgment, history, has_one_rater=len(raters) == 1)
        flat.append(row | plain_cells(reviewed.get(case.row, []), history))
    Viewer(project, found, keeps_seals=False).record(compared=evidence.cases)
    empty = {name: None for row in flat for name in row}
    return [empty | row for row in flat]


def _flat(
    case: Case, judgment: Judgment | None, history: list[Label], has_one_rater: bool
) -> FlatRow:
    row: FlatRow = {"id": case.id} | case.texts_for(TEXT_FIELDS)
    said = judgment or Judgment()
    row |= {"verdict": said.verdict, "reason": said.reason or None, "error": said.error}
    row["outcome"] = judgment.outcome if judgment else None
    failed = [name for name, why in said.details.get("checks", {}).items() if why]
    row["failed_checks"] = "|".join(failed) or None
    if said.overall is not None:
        row["score"] = said.overall
    row |= {f"score_{name}": score for name, score in said.details.get("scores", {}).items()}
    together = opinion(given) if (given := after_review(history)) else None
    row["label"] = together and (together.verdict or together.overall)
    for label in in_force(history):
        if has_one_rater:
            row["rater"] = label.rater
        else:
            row[RATER_PREFIX + label.rater] = label.verdict or label.overall
    for name, value in case.as_record().items():
        if name not in TEXT_FIELDS:
            row[name] = "|".join(value) if isinstance(value, list) else value
    return row | {
        name: v for name, v in case.details.get("metadata", {}).items() if name not in row
    }
