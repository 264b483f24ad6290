"""The commands that lead from a dispute to a better judge."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import workbench as api
from workbench.cli.options import (
    cost_options,
    endpoint_options,
    rater_option,
    run_argument,
)
from workbench.cli.output import Outcome, forecast_outcome
from workbench.cli.progress import progress_line
from workbench.cli.root import command

if TYPE_CHECKING:
    from workbench.workflows.project import Project


@command("disputes")
@run_argument
@rater_option
@click.option(
    "-n",
    "most",
    type=click.IntRange(1),
    default=50,
    metavar="N",
    help="Rows to print. Default: 50.",
)
def disputes(project: Project, run: str | None, rater: str | None, most: int) -> Outcome:
    """List where label and verdict differ, with both reasons."""
    from workbench.views.disputes import disputes_view

    found = api.disputes(project, run, rater=rater)
    return Outcome({"run": project.run(run).name, "disputes": found}, disputes_view(found, most))


@command("triage")
@click.argument("case")
@click.argument("cause", type=click.Choice(["judge", "rubric", "label", "taste", "none"]))
@run_argument
@click.option("--note", default="", metavar="TEXT", help="Such as what the rubric should say.")
@click.option("--criterion", metavar="NAME", help="Default: each one that is disputed.")
@rater_option
def triage(project: Project, case: str, cause: str, run: str | None, **options: Any) -> Outcome:
    """Record the cause of a dispute.

    The judge is wrong, the rubric is unclear, the label was wrong, or it is a matter of taste;
    none takes a cause back. CASE is an id, or its first characters.
    """
    from workbench.workflows.labels.triage import case_named

    case = case_named(project, project.run(run), case).id
    remedy = api.triage(project, case, cause, run, **options)
    result = {"case": case, "cause": cause, "remedy": remedy}
    return Outcome(result, f"Noted for {case}. {remedy}")


@command("tune")
@run_argument
@click.option(
    "--rubric", metavar="NAME|PATH", help="Default: the run's main rubric, as it now stands."
)
@click.option("--judge", metavar="J", help="Default: the run's own.")
@endpoint_options
@cost_options
def tune(project: Project, run: str | None, **options: Any) -> Outcome:
    """Try a rubric edit or another judge on the labelled cases."""
    from workbench.views.rubrics import trial_view

    trial = api.tune(project, run, progress=progress_line().saying("Judging"), **options)
    return forecast_outcome(trial) if options["dry_run"] else Outcome(trial, trial_view(trial))
