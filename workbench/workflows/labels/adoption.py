"""Labels that were stored under one rubric name, for a run that is judged under another.

A label answers the question that its rater was asked. Those from a file that named no rubric go
to the first run that they suit. Any others stay where they are, unless the user says that the
two ask the same.
"""

from typing import get_args

from workbench.model.label import Source, is_placeholder
from workbench.model.run import Run
from workbench.store import labels, marks, samples
from workbench.workflows.project import Project


def adopt(project: Project, run: Run, old: str, rubric: str, same_question: bool) -> int:
    """Copy the labels on the run's answers, with their samples. Returns how many that were."""
    db = project.db
    if not (same_question or is_placeholder(old)):
        return 0
    adopted = labels.copy(db, run.id, old, rubric, unclaimed_files_only=not same_question)
    if same_question:
        marks.copy(db, run.id, old, rubric)
        samples.copy(db, run, old, rubric, get_args(Source))
    elif labels.raters(db, run.id):
        samples.copy(db, run, old, rubric, ("file", "declared", "key"))
    return adopted


def left_behind(project: Project, run: Run, old: str, rubric: str) -> int:
    """How many of the run's cases have labels under the old name that this rubric lacks."""
    return labels.waiting(project.db, run.id, old, rubric)
