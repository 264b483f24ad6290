"""A run as a file that `import` reads back."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from workbench.files import exports
from workbench.files.exports import Record
from workbench.files.fields import EXPORT_MARK
from workbench.files.text import refuse_to_replace
from workbench.model.digest import draw
from workbench.model.label import CARRIED_OVER
from workbench.model.run import Run
from workbench.store import cases, judgments, labels
from workbench.store.database import transaction
from workbench.workflows.labels.opinion import Panel
from workbench.workflows.measure.corrected_rate import Correction
from workbench.workflows.project import Project


@dataclass
class Exported:
    run: str
    cases: int
    out: str


def export(project: Project, out: str | Path, run: str | Run | None = None) -> Exported:
    """As JSONL or CSV, by the file's suffix: cases, outputs, judgments, and every label with its history."""
    path, found = Path(out), project.run(run)
    as_table = exports.check_format(path)
    refuse_to_replace(path, unless=EXPORT_MARK, kind="export")
    with transaction(project.db, "deferred"):  # one snapshot, even while someone labels
        if as_table:
            names = {
                name: None
                for record in _records(project, found)
                for name in exports.with_true_id(record)
            }
            rows = map(exports.with_true_id, _records(project, found))
            count = exports.write_csv(path, exports.ordered_columns(names), rows)
        else:
            count = exports.write_jsonl(path, _records(project, found))
    return Exported(found.name, count, str(path))


def _records(project: Project, run: Run) -> Iterator[Record]:
    db, shared = project.db, exports.run_fields(run)
    examples, has_labels = judgments.example_rows(db, run.id), bool(labels.raters(db, run.id))
    correction = Correction.of(Panel(project, run), list(run.rubrics))
    for case, judgment in cases.each(db, run.id):
        history = labels.of_case(db, case) if has_labels else []
        for label in history:
            # The labels on answers that have changed stay behind, so the file must tell which ones are biased.
            if not correction.is_fair(label, draw(case.id)):
                label.answers_run = CARRIED_OVER
        yield exports.to_record(case, judgment, history, case.row in examples) | shared[case.rubric]
