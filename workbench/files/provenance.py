"""What an export tells of a case beside its labels: whether it was drawn, skipped or compared."""

from datetime import datetime
from typing import Any

from workbench.files import values
from workbench.files.fields import EVIDENCE, EXPORT_MARK
from workbench.files.verdicts import validated
from workbench.model.clock import stamp
from workbench.model.digest import draw
from workbench.model.label import Label, Provenance, Source

SOURCES_IN_FORMAT_1: dict[str, Source] = {"queue": "queue", "imported": "file", "key": "key"}


def to_cell(provenance: Provenance) -> dict[str, Any]:
    cell: dict[str, Any] = {}
    if provenance.drawn:
        cell |= {"outputs": provenance.outputs, "size": provenance.size, "drawn": provenance.drawn}
    if provenance.stratum != "all":
        cell["stratum"] = provenance.stratum
    if provenance.drawn_before:
        cell["drawn_before"] = provenance.drawn_before
    if provenance.skipped:
        cell["skipped"] = True
    if provenance.compared:
        cell["compared"] = provenance.compared
    return cell


def from_row(case_id: str, fields: dict[str, Any], labels: list[Label]) -> Provenance | None:
    if EVIDENCE in fields:
        found: Provenance = validated(Provenance, values.structured(fields[EVIDENCE]), EVIDENCE)
    elif "labels" in fields and values.number(fields.get(EXPORT_MARK)) == 1:
        found = _from_format_1(case_id, values.structured(fields["labels"]), labels)
    else:
        return None
    if found.compared:
        found.compared = stamp(validated(datetime, found.compared, EVIDENCE))
    if found.drawn_before:
        found.drawn_before = stamp(validated(datetime, found.drawn_before, EVIDENCE))
    return found


def _from_format_1(case_id: str, history: list[dict[str, Any]], labels: list[Label]) -> Provenance:
    """Format 1 said with each label whether it was carried over, and when it was first compared."""
    found, compared = Provenance(), []
    for told, label in zip(history, labels, strict=False):
        is_carried_over = told.get("answers_run") == 0
        if label.origin in SOURCES_IN_FORMAT_1 and not is_carried_over:
            found.drawn[SOURCES_IN_FORMAT_1[label.origin]] = draw(case_id)
        if told.get("held_at"):
            label.held_out = False
            if label.origin != "key":
                compared.append(str(told["held_at"]))
    found.compared = min(compared, default=None)
    return found
