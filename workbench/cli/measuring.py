"""The commands that print figures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import workbench as api
from workbench.cli.options import (
    cost_options,
    endpoint_options,
    force_option,
    only_rubric,
    run_argument,
)
from workbench.cli.output import Outcome, forecast_outcome, print_blocks
from workbench.cli.progress import progress_line
from workbench.cli.root import command
from workbench.views.reading_options import reading_options

if TYPE_CHECKING:
    from workbench.workflows.project import Project
    from workbench.workflows.runs.spending import Forecast

PROBES = ("position", "length", "style", "injection", "stability")


@command("calibrate")
@run_argument
@click.option(
    "--by", metavar="COLUMN", help="Break down by rubric, criterion, kind, tag or any column."
)
@click.option(
    "--rater", metavar="NAME", help="Only this rater's labels. Default: the majority of all."
)
@only_rubric
@reading_options
def calibrate(project: Project, run: str | None, **options: Any) -> Outcome:
    """Hold the judge against people's labels.

    RUN may be a file of labels and recorded verdicts, which leaves no database.
    Without verdicts, it shows how well the raters agree.
    """
    from workbench.views.calibration import calibration_view

    calibration = api.calibrate(project, run, **options)
    return Outcome(calibration, calibration_view(calibration))


@command("bias")
@run_argument
@click.option("--judge", metavar="J", help="Default: the run's own.")
@click.option(
    "--sample",
    type=click.IntRange(1),
    default=200,
    metavar="N",
    help="Cases to probe. Default: 200.",
)
@click.option(
    "--probe",
    "probes",
    type=click.Choice(PROBES),
    multiple=True,
    default=PROBES,
    help="Only this one.",
)
@click.option("--rubric", metavar="NAME|PATH", help="The rubric for a file's cases.")
@endpoint_options
@cost_options
@reading_options
def bias(project: Project, run: str | None, **options: Any) -> Outcome:
    """Probe for position, length, style and injection bias.

    RUN may be a file. Pairs with recorded verdicts in both orders need no call.
    """
    from workbench.views.bias import bias_view
    from workbench.views.runs import forecast_view

    def announce(forecast: Forecast) -> None:
        print_blocks(forecast_view(forecast), to_stderr=True)

    found = api.bias(
        project, run, announce=announce, progress=progress_line().saying("Probing"), **options
    )
    return forecast_outcome(found) if options["dry_run"] else Outcome(found, bias_view(found))


@command("compare")
@click.argument("old")
@click.argument("new")
@only_rubric
@click.option(
    "--margin", type=float, metavar="M", help="The drop that would matter. Default: 0.05."
)
@reading_options
def compare(project: Project, old: str, new: str, **options: Any) -> Outcome:
    """Test whether one run is worse than another.

    Cases pair by id, or else by input and reference. OLD and NEW may be files of recorded verdicts.
    """
    from workbench.views.comparison import comparison_view

    comparison = api.compare(project, old, new, **options)
    return Outcome(comparison, comparison_view(comparison))


@command("report")
@run_argument
@click.option("--out", required=True, metavar="FILE", help="An .html or .md file.")
@force_option
def report(project: Project, run: str | None, out: str, force: bool) -> Outcome:
    """Write one self-contained page about a run."""
    written = api.report(project, out, run, force=force)
    return Outcome(written, f"Wrote the report on {written.run} to {written.out}.")
