"""Listing, renaming and deleting runs."""

from contextlib import ExitStack
from dataclasses import dataclass
from shlex import quote

from workbench.model.errors import WorkbenchError
from workbench.model.run import Run
from workbench.stats.estimate import Estimate
from workbench.store import replies, runs, texts
from workbench.store.database import give_space_back, size_of, transaction, without_foreign_keys
from workbench.workflows.project import Project
from workbench.workflows.runs.summary import counts_of


@dataclass
class ListedRun:
    name: str
    status: str
    created: str
    cases: int
    errors: int
    pass_rate: Estimate | None  # for pairs, A's win rate
    rubrics: list[str]
    judge: str | None
    app: str | None
    demo: bool


def list_runs(project: Project) -> list[ListedRun]:
    """The latest first."""
    found = []
    for run in project.runs():
        counts = counts_of(project, run)
        listed = ListedRun(
            name=run.name,
            status=run.status,
            created=run.created,
            cases=counts.cases,
            errors=counts.all_errors,
            pass_rate=None if counts.pending else counts.pass_rate_interval or counts.win_rate,
            rubrics=list(run.rubrics),
            judge=run.judge,
            app=run.app,
            demo=run.demo,
        )
        found.append(listed)
    return found


def rename_run(project: Project, run: str | Run, name: str) -> Run:
    found, name = project.run(run), name.strip()
    if not name:
        raise WorkbenchError("A run needs a name.")
    with transaction(project.db):
        holder = project.find_run(name)
        if holder and holder.id != found.id:
            raise WorkbenchError(f"There is a run '{name}' already. Choose another name.")
        runs.update(project.db, found.id, name=name)
    return project.run(found)


def delete_run(project: Project, run: str | Run) -> int:
    """Delete a run's cases, verdicts and replies, but no label. Returns the bytes that it freed."""
    found = project.run(run)
    before = size_of(project.db)
    delete_runs(project, [found])
    free_space(project)
    return max(0, before - size_of(project.db))


def delete_runs(project: Project, doomed: list[Run]) -> None:
    db = project.db
    with ExitStack() as held:
        for run in doomed:
            held.enter_context(project.working_on(run))
            if replies.open_batches(db, run.id):
                raise WorkbenchError(
                    f"A batch for {run.name} is under way, and is being paid for. "
                    f"Collect it first: `workbench run {quote(run.name)} --batch`."
                )
        with transaction(db):
            for run in doomed:
                runs.delete(db, run.id)


def free_space(project: Project) -> None:
    """Remove the replies and texts that only deleted runs needed, and shrink the file."""
    db = project.db
    with without_foreign_keys(db), transaction(db):
        replies.remove_unused(db)
        texts.remove_unused(db)
    give_space_back(db)
