"""The commands that open the screens."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from workbench.cli.options import only_rubric, rater_option, run_argument
from workbench.cli.output import Outcome
from workbench.cli.root import command
from workbench.cli.screens import is_interactive, open_screens
from workbench.model.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.workflows.project import Project


@command("demo")
@click.option("--labelled", is_flag=True, help="Load the answer key, which is model-labelled.")
@click.option("--reset", is_flag=True, help="Start the demo afresh. Your own runs and labels stay.")
@click.option("--remove", is_flag=True, help="Remove the demo's runs, with the labels on them.")
@click.option("--yes", is_flag=True, help="Add the demo even to a project of your own.")
@rater_option
def demo(
    project: Project, labelled: bool, reset: bool, remove: bool, yes: bool, rater: str | None
) -> Outcome | None:
    """Open a sample project, judged offline. Labels given there are kept."""
    from workbench.views.runs import summary_view
    from workbench.workflows.runs.summary import summarise
    from workbench.workflows.teaching.demo import remove_demo, start_demo

    if remove:
        if labelled or reset:
            raise WorkbenchError("--remove takes the demo away, so it goes with no other option.")
        names = remove_demo(project)
        done = (
            f"Removed the demo's runs: {', '.join(names)}." if names else "There is no demo here."
        )
        return Outcome({"removed": names}, done)
    run = start_demo(project, labelled=labelled, reset=reset, join=yes)
    if is_interactive():
        open_screens(project, run=run, rater=rater)
        return None
    summary = summarise(project, run)
    summary.runs = [other.name for other in project.runs() if other.demo]
    summary.notes = [f"The demo's runs are in {project.path}: {', '.join(summary.runs)}."]
    return Outcome(summary, summary_view(summary))


@command("label", prints=False)
@run_argument
@rater_option
@only_rubric
@click.option(
    "--high-risk", is_flag=True, help="Only the high-risk cases that still need a person."
)
@click.option("--skipped", is_flag=True, help="Only the cases that were skipped.")
def label(
    project: Project,
    run: str | None,
    rater: str | None,
    rubric: str | None,
    high_risk: bool,
    skipped: bool,
) -> None:
    """Label cases blind, and watch kappa move."""
    from workbench.workflows.project import rubrics_in

    if high_risk and skipped:
        raise WorkbenchError("Use one of --high-risk and --skipped.")
    found = project.run(run)
    rubric = project.name_of_rubric(found, rubric)
    rubrics_in(found, rubric)
    only = {"high_risk": high_risk, "skipped": skipped}
    open_screens(project, run=found, rater=rater, rubric=rubric, page="label", **only)
