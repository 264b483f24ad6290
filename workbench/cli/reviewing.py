"""The commands that come before any rubric: reading cases, and counting what goes wrong."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import workbench as api
from workbench.cli.options import cost_options, endpoint_options, rater_option, run_argument
from workbench.cli.output import Outcome, forecast_outcome, print_blocks
from workbench.cli.progress import progress_line
from workbench.cli.root import command
from workbench.cli.screens import is_interactive, open_screens, require_a_terminal
from workbench.views.reading_options import reading_options

if TYPE_CHECKING:
    from workbench.workflows.project import Project
    from workbench.workflows.reading import Reading
    from workbench.workflows.rubrics.grouping import Group, Suggestions


@command("review", prints=False)
@click.argument("source", metavar="[FILE|RUN]", required=False)
@rater_option
@reading_options
def review(project: Project, source: str | None, rater: str | None, reading: Reading) -> None:
    """Read a sample of cases, and note what goes wrong.

    It needs no rubric, reference or judge. A FILE is imported first.
    """
    from workbench.views.runs import summary_view
    from workbench.workflows.transfer.targets import is_file

    require_a_terminal()
    if source and is_file(project, source):
        progress = progress_line()
        reading_now = progress.saying("Reading")
        summary = api.import_files(project, source, reading=reading, progress=reading_now)
        progress.clear()
        print_blocks(summary_view(summary, with_advice=False), to_stderr=True)
        source = summary.run
    open_screens(project, run=project.run(source), rater=rater, page="review")


@command("modes")
@run_argument
@click.option("--suggest", is_flag=True, help="Have a model propose modes for the unsorted notes.")
@click.option("--judge", metavar="J", help="The model for --suggest. Default: fake.")
@click.option("--yes", is_flag=True, help="Accept every proposal without being asked.")
@endpoint_options
@cost_options
@reading_options
def modes(
    project: Project, run: str | None, suggest: bool, yes: bool, reading: Reading, **asking: Any
) -> Outcome:
    """List the failure modes, the commonest first.

    RUN may be a file with the column failure_modes, which leaves no database.
    """
    from workbench.views.modes import modes_view

    if suggest:
        return _suggest(project, run, yes, reading, asking)
    if yes or any(value for name, value in asking.items() if name != "confirm"):
        raise click.UsageError("--judge, --yes and the options of a judge need --suggest.")
    found = api.modes(project, run, reading=reading)
    return Outcome(found, modes_view(found))


def _suggest(
    project: Project, run: str | None, yes: bool, reading: Reading, asking: dict[str, Any]
) -> Outcome:
    from workbench.views.blocks import Para
    from workbench.views.modes import modes_view, suggestions_view
    from workbench.workflows.transfer.targets import opened

    asking["judge"] = asking["judge"] or "fake"
    with opened(project, run, reading) as (home, found):
        if yes and home.is_scratch:
            raise click.UsageError("Modes are kept in a project. Import the file first.")
        proposed = api.suggest_modes(home, found, **asking)
        if asking["dry_run"]:
            return forecast_outcome(proposed)
        is_asked = is_interactive() and not (yes or home.is_scratch)
        accepted = proposed.groups if yes else []
        if is_asked:
            accepted = _chosen(proposed)
        if accepted:
            api.accept_groups(home, accepted)
        counted = api.modes(home, found)
    view = [] if is_asked else [*suggestions_view(proposed)]
    if accepted:
        view += modes_view(counted)
    elif proposed.groups:
        view.append(Para("Nothing was changed. A terminal asks about each group; --yes takes all."))
    names = [group.name for group in accepted]
    return Outcome(vars(counted) | vars(proposed) | {"accepted": names}, view)


def _chosen(proposed: Suggestions) -> list[Group]:
    """Show each group, and ask whether it is to be a mode."""
    from workbench.views.modes import group_view, proposal

    print_blocks(proposal(proposed))
    chosen = []
    for group in proposed.groups:
        click.echo()
        print_blocks(group_view(group))
        if click.confirm("Make it a failure mode?"):
            chosen.append(group)
    click.echo()
    return chosen
