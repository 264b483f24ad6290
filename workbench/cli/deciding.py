"""The commands whose exit code is a decision."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import workbench as api
from workbench.cli.options import (
    cost_options,
    endpoint_options,
    finite,
    force_option,
    only_rubric,
    rater_option,
    run_argument,
)
from workbench.cli.output import Outcome, forecast_outcome
from workbench.cli.progress import progress_line
from workbench.cli.root import command
from workbench.model.errors import CannotDecide

if TYPE_CHECKING:
    from workbench.workflows.project import Project

max_age = click.option(
    "--max-age-days", type=float, callback=finite, metavar="D", help="An older calibration expires."
)


@command("freeze")
@run_argument
@click.option("--min-kappa", type=float, metavar="K", help="The bar for kappa.")
@click.option(
    "--min-recall", type=float, metavar="R", help="The bar for the share of failures caught."
)
@only_rubric
@click.option("--criterion", metavar="NAME", help="Freeze this criterion alone.")
@max_age
@rater_option
def freeze(project: Project, run: str | None, **options: Any) -> Outcome:
    """Certify rubric and judge, and lock them for git.

    Exits 0 if certified, 1 if the judge falls short of the bar, and 3 if more labels are needed.
    """
    from workbench.views.decisions import freezing_view

    freezing = api.freeze(project, run, **options)
    return Outcome(freezing, freezing_view(freezing), freezing.exit_code)


@command("recheck")
@run_argument
@only_rubric
@click.option(
    "--judge", metavar="J", help="The frozen judge. Default: the lock's, if that is a model."
)
@endpoint_options
@cost_options
def recheck(project: Project, run: str | None, **options: Any) -> Outcome:
    """Ask a frozen judge again, and tell drift from noise.

    The test cases are looked for in RUN, which may be an export; without it, in all runs.
    Drift exits 3, and is noted in the lock. A command, function, server or key variable is never
    taken from the lock: name it as you did for the run.
    """
    from workbench.views.decisions import recheck_view

    result = api.recheck(project, run, progress=progress_line().saying("Re-checking"), **options)
    if options["dry_run"]:
        return forecast_outcome(result)
    return Outcome(result, recheck_view(result), CannotDecide.exit_code if result.drifted else 0)


@command("gate")
@run_argument
@click.option("--min-pass-rate", type=float, metavar="P", help="From 0 to 1.")
@click.option("--baseline", metavar="RUN|FILE", help="Fail if the run is worse than this one.")
@click.option("--uncalibrated", is_flag=True, default=None, help="Do without a frozen calibration.")
@click.option("--strict", is_flag=True, default=None, help="An inconclusive comparison exits 3.")
@click.option(
    "--require-recheck", is_flag=True, default=None, help="Demand a recent `workbench recheck`."
)
@click.option("--max-error-rate", type=float, metavar="P", help="Of the judge. Default: 0.05.")
@click.option(
    "--margin", type=float, metavar="M", help="The drop that would matter. Default: 0.05."
)
@max_age
@only_rubric
@click.option("--junit", type=Path, metavar="FILE", help="Also write JUnit XML.")
@click.option(
    "--markdown", type=Path, metavar="FILE", help="Also write a summary for a pull request."
)
@force_option
def gate(
    project: Project,
    run: str | None,
    junit: Path | None,
    markdown: Path | None,
    force: bool,
    **options: Any,
) -> Outcome:
    """Decide for CI whether a run may ship.

    Exits 0 if it passed, 1 if it failed, 3 if it cannot decide, and 4 if the run is incomplete.
    """
    from workbench.files.replacing import replacing
    from workbench.files.text import write_text
    from workbench.views import decisions
    from workbench.views.markdown import markdown as as_markdown

    if junit and markdown and junit.resolve() == markdown.resolve():
        raise click.UsageError("--junit and --markdown name the same file.")
    with (
        replacing(junit, "JUnit file", force) if junit else nullcontext(),
        replacing(markdown, "summary of the gate", force) if markdown else nullcontext(),
    ):
        result = api.gate(project, run, **options)
        if junit:
            write_text(junit, decisions.junit(result))
        if markdown:
            write_text(markdown, as_markdown(decisions.gate_view(result, most_cases=None)))
    return Outcome(result, decisions.gate_view(result), result.exit_code)
