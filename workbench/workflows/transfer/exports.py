"""A run as a file that `import` reads back."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from workbench.files import exports, review_cells
from workbench.files.exports import Record
from workbench.files.replacing import replacing
from workbench.judging.secrets import may_hold_a_secret, redact_all, remember_secrets
from workbench.judging.sharing import shareable, without_secrets
from workbench.model.run import Run
from workbench.store import cases, judgments, labels
from workbench.store.database import transaction
from workbench.workflows.labels.review_files import reviews_to_export
from workbench.workflows.labels.samples import judged, provenances
from workbench.workflows.project import Project


@dataclass
class Exported:
    run: str
    cases: int
    out: str


def export(
    project: Project, out: str | Path, run: str | Run | None = None, *, force: bool = False
) -> Exported:
    """Write cases, outputs, judgments, notes, and every label with its history, as JSONL or CSV.

    With `force`, it also replaces a file that is not an unchanged export.
    """
    path, found = Path(out), project.run(run)
    as_table = exports.check_format(path)
    remember_secrets(project.folder, *found.key_variables)
    # One snapshot, even while someone labels.
    with replacing(path, "export", force), transaction(project.db, "deferred"):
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
    db = project.db
    shared = {
        name: exports.run_fields(run, name, judged(project, run, name)) for name in run.rubrics
    }
    examples, has_labels = judgments.example_rows(db, run.id), bool(labels.raters(db, run.id))
    provenance_of, reviews_of = provenances(project, run), reviews_to_export(project, run)
    for case, judgment in cases.each(db, run.id):
        history = labels.of_case(db, case) if has_labels else []
        is_example = case.row in examples
        if judgment and run.judge_config:  # errors from elsewhere came in a file already
            judgment = shareable(judgment)
        about_it = judgment, history, is_example, provenance_of(case)
        beside_it = review_cells.to_cells(reviews_of(case), history) | shared[case.rubric]
        record = exports.to_record(case, *about_it) | beside_it
        if may_hold_a_secret(record):
            record = exports.to_record(without_secrets(case), *about_it) | beside_it
            record = redact_all(record)
        yield record
