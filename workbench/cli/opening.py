"""The commands that open the screens."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from workbench.cli.options import only_rubric, rater_option, run_argument
from workbench.cli.output import Outcome
from workbench.cli.root import command
from workbench.cli.screens import has_terminal, open_screens

if TYPE_CHECKING:
    from workbench.workflows.project import Project


@command("demo")
@click.option("--labelled", is_flag=True, help="Load the answer key, which is model-labelled.")
@click.option("--reset", is_flag=True, help="Start the demo afresh. Your own runs and labels stay.")
@rater_option
def demo(project: Project, labelled: bool, reset: bool, rater: str | None) -> Outcome | None:
    """Open a sample project, judged offline. Labels given there are kept."""
    from workbench.views.runs import summary_view
    from workbench.workflows.runs.summary import summarise
    from workbench.workflows.teaching.demo import start_demo

    run = start_demo(project, labelled=labelled, reset=reset)
    if has_terminal() and not click.get_current_context().meta["json"]:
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
def label(
    project: Project, run: str | None, rater: str | None, rubric: str | None, high_risk: bool
) -> None:
    """Label cases blind, and watch kappa move."""
    from workbench.workflows.project import rubrics_in

    found = project.run(run)
    rubrics_in(found, rubric := project.name_of_rubric(found, rubric))
    open_screens(project, run=found, rater=rater, rubric=rubric, page="label", high_risk=high_risk)
