"""`workbench runs`: listing, renaming and deleting."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

import workbench as api
from workbench.cli.output import Outcome
from workbench.cli.root import command
from workbench.cli.screens import has_terminal
from workbench.model.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.workflows.project import Project


@command("runs", has_subcommands=True)
def runs(project: Project) -> Outcome:
    """List the runs, or rename or delete one."""
    from workbench.views.runs import list_view

    found = api.list_runs(project)
    return Outcome({"runs": found}, list_view(found))


assert isinstance(runs, click.Group)


@command("rename", runs)
@click.argument("old")
@click.argument("new")
def rename(project: Project, old: str, new: str) -> Outcome:
    """Give a run another name."""
    name = api.rename_run(project, old, new).name
    return Outcome({"old": old, "run": name}, f"{old} is now called {name}.")


@command("delete", runs)
@click.argument("run")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def delete(project: Project, run: str, yes: bool) -> Outcome:
    """Delete a run and give its space back. Every label is kept."""
    from workbench.views.runs import deleted, deletion_question
    from workbench.views.words import visible

    found = project.run(run)
    if not (yes or has_terminal()):
        raise WorkbenchError(f"There is no terminal to ask on. To delete {run}, add --yes.")
    if not (yes or click.confirm(visible(deletion_question(run)), err=True)):
        return Outcome({"run": run, "deleted": False}, "Nothing was deleted.")
    freed = api.delete_run(project, found)
    return Outcome({"run": run, "deleted": True, "freed_bytes": freed}, deleted(run, freed))
