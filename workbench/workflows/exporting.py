"""A run as a file that `import` reads back."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from workbench.files import exports
from workbench.files.exports import Record
from workbench.model.run import Run
from workbench.store import cases, judgments, labels
from workbench.store.database import transaction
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
    with transaction(project.db, "deferred"):  # one snapshot, even while someone labels
        if as_table:
            columns = exports.ordered_columns({name: None for record in _records(project, found) for name in record})
            count = exports.write_csv(path, columns, _records(project, found))
        else:
            count = exports.write_jsonl(path, _records(project, found))
    return Exported(found.name, count, str(path))


def _records(project: Project, run: Run) -> Iterator[Record]:
    db, shared = project.db, exports.run_fields(run)
    examples, has_labels = judgments.example_rows(db, run.id), bool(labels.raters(db, run.id))
    for case, judgment in cases.each(db, run.id):
        history = labels.of_case(db, case) if has_labels else []
        yield exports.to_record(case, judgment, history, case.row in examples) | shared[case.rubric]
