"""Triage: saying why a label and a verdict differ. Each cause has its remedy."""

from workbench.model.case import Case
from workbench.model.errors import WorkbenchError
from workbench.model.run import Run
from workbench.store import cases, marks, tuning
from workbench.store.database import transaction
from workbench.store.tuning import Cause, DisputeKey
from workbench.workflows.labels.disputes import WHOLE_VERDICT, disputes_in
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.project import Project, login_name

__all__ = ["REMEDIES", "Cause", "case_named", "set_cause", "triage"]

NO_CAUSE = "none"
REMEDIES = {
    "judge": "Make the case a worked example, or try another judge on the labelled cases.",
    "rubric": "Say in the rubric what it left open, then try it on the labelled cases.",
    "label": "The case comes back in your queue, mixed in among others, for a second look.",
    "taste": (
        "Split the criterion: one part that can be decided, "
        "and one for taste, which decides nothing."
    ),
    NO_CAUSE: "The dispute has no cause again.",
}
MOST_CANDIDATES = 5


def case_named(project: Project, run: Run, case_id: str) -> Case:
    """The case with this id, or else the only one whose id starts so."""
    db = project.db
    row = cases.row_of(db, run.id, case_id)
    if row is None and case_id:
        ids = cases.ids_starting(db, run.id, case_id, MOST_CANDIDATES)
        if len(ids) > 1:
            raise WorkbenchError(
                f"Several ids start with '{case_id}', such as {', '.join(ids)}. Give more of it."
            )
        row = cases.row_of(db, run.id, ids[0]) if ids else None
    if row is None:
        raise WorkbenchError(
            f"Run {run.name} has no case '{case_id}'. `workbench disputes` lists the ids."
        )
    return cases.get(db, row)[0]


def triage(
    project: Project,
    case_id: str,
    cause: str,
    run: str | Run | None = None,
    *,
    note: str = "",
    rater: str | None = None,
    criterion: str | None = None,
) -> str:
    """Record why label and verdict differ, and return the remedy. "none" takes a cause back.

    Without a `criterion`, the cause is that of each dispute on the case.
    """
    if cause not in REMEDIES:
        raise WorkbenchError(f"A cause is one of {', '.join(REMEDIES)}.")
    run, rater = project.run(run), rater or login_name()
    case = case_named(project, run, case_id)
    found = disputes_in(Evidence(project, run, case.rubric), rater)
    disputed = [dispute.criterion for dispute in found if dispute.row == case.row]
    rubric = project.rubric_then(run, case.rubric)
    if criterion and not (rubric and rubric.only(criterion)):
        raise WorkbenchError(
            f"No criterion '{criterion}' of case '{case.id}' is judged on its own."
        )
    # A label that answers no single criterion, or the only one, is disputed as a whole.
    if criterion and WHOLE_VERDICT not in disputed:
        disputed = [criterion]
    given = Cause(None if cause == NO_CAUSE else cause, note)
    with transaction(project.db):
        for name in disputed or [WHOLE_VERDICT]:
            set_cause(project, case, name, given, rater)
    return REMEDIES[cause]


def set_cause(project: Project, case: Case, criterion: str, cause: Cause, rater: str) -> None:
    """Store the cause of one dispute. A wrong label brings its case back into the rater's queue."""
    db = project.db
    with transaction(db):
        tuning.set_cause(db, DisputeKey(case.rubric, *case.key, criterion), cause)
        if cause.name == "label":
            marks.add(db, rater, "review", case)
        elif not any(other.name == "label" for other in tuning.causes_on(db, case)):
            marks.remove(db, rater, "review", case)
