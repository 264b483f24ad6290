"""The commands for writing rubrics."""

from __future__ import annotations

from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Any

import click

from workbench.cli.options import cost_options, endpoint_options, rater_option, run_argument
from workbench.cli.output import Outcome, forecast_outcome
from workbench.cli.root import command, main
from workbench.views.reading_options import reading_options

if TYPE_CHECKING:
    from workbench.workflows.project import Project
    from workbench.workflows.reading import Reading


@command("init")
def init(project: Project) -> Outcome:
    """Leave a commented workbench.toml and a rubric to edit."""
    from workbench.workflows.rubrics import library

    created = [str(path) for path in library.init(project)]
    done = (
        f"Wrote {' and '.join(created)}."
        if created
        else "Both files exist already, and stay as they are."
    )
    advice = f"Edit the rubric, then try it: workbench rubric check {library.STARTER}"
    return Outcome({"created": created}, f"{done}\n{advice}")


@main.group()
def rubric() -> None:
    """List, start, show, check and restore rubrics."""


@command("list", rubric)
def list_rubrics(project: Project) -> Outcome:
    """List the shipped rubrics and those in rubrics/."""
    from workbench.views.rubrics import list_view
    from workbench.workflows.rubrics.library import listed

    found = listed(project)
    return Outcome({"rubrics": found}, list_view(found))


@command("new", rubric)
@click.argument("name")
@click.option("--like", metavar="RUBRIC", help="Start from a copy of this one.")
@click.option(
    "--from-prompt",
    type=Path,
    metavar="FILE",
    help="Start from a judge prompt of your own, word for word.",
)
@click.option(
    "--from-modes", metavar="A,B", help="Draft a criterion for each of these failure modes."
)
@click.option("--run", metavar="RUN", help="Whose reviews. Default: the latest with those modes.")
def new(
    project: Project,
    name: str,
    like: str | None,
    from_prompt: Path | None,
    from_modes: str | None,
    run: str | None,
) -> Outcome:
    """Start a rubric in rubrics/."""
    from workbench.workflows.rubrics.library import new_rubric, rubric_from_prompt

    if sum(start is not None for start in (like, from_prompt, from_modes)) > 1:
        raise click.UsageError("Give only one of --like, --from-prompt and --from-modes.")
    if from_modes is not None:
        return _from_modes(project, name, from_modes, run)
    if run:
        raise click.UsageError("--run needs --from-modes.")
    if from_prompt:
        path, to_check = rubric_from_prompt(project, name, from_prompt)
    else:
        path, to_check = new_rubric(project, name, like), []
    advice = f"Wrote {path}. Edit it, then run `workbench rubric check`."
    result = {"rubric": name, "path": str(path), "notes": to_check}
    return Outcome(result, "\n".join([advice, *to_check]))


def _from_modes(project: Project, name: str, modes: str, run: str | None) -> Outcome:
    from workbench.views.modes import drafted_sentences
    from workbench.workflows.rubrics.from_modes import rubric_from_modes

    drafted = rubric_from_modes(project, name, modes, run)
    advice = f"Edit it, then judge: workbench run {quote(drafted.run)} --rubric {quote(name)}"
    return Outcome(drafted, "\n".join([*drafted_sentences(drafted), advice]))


@command("show", rubric)
@click.argument("name", metavar="NAME|PATH")
@click.argument("run", metavar="[FILE|RUN]", required=False)
@click.option(
    "--case",
    metavar="ID",
    help="Default: the first of FILE or RUN, or else the rubric's first example.",
)
@reading_options
def show(
    project: Project, name: str, run: str | None, case: str | None, reading: Reading
) -> Outcome:
    """Print the prompt as it would be sent for a case."""
    from workbench.workflows.rubrics.library import case_to_show, prompts

    found = project.rubric(name).rubric
    calls = [
        {"system": system, "user": user}
        for system, user in prompts(found, case_to_show(project, run, case, reading))
    ]
    text = "\n\n".join(
        f"── {role} ──\n{message}" for call in calls for role, message in call.items() if message
    )
    return Outcome({"rubric": found.name, "version": found.version, "prompts": calls}, text)


@command("check", rubric)
@click.argument("name", metavar="NAME|PATH")
@click.option(
    "--judge", default="fake:fair", metavar="J", help="For the examples. Default: fake:fair."
)
@endpoint_options
@cost_options
def check(project: Project, name: str, judge: str, **options: Any) -> Outcome:
    """Name a rubric's mistakes, and judge its own examples.

    Exits 2 if it does not load, and 1 if it is doubtful or an example gets another verdict than it expects.
    """
    from workbench.views.rubrics import check_view
    from workbench.workflows.rubrics.library import check_rubric
    from workbench.workflows.runs.run import judge_from

    spending = {name: options.pop(name) for name in ("max_cost", "dry_run", "confirm")}
    asked = judge_from(project, judge, **options)
    result = check_rubric(project, project.rubric(name), asked, **spending)
    if spending["dry_run"]:
        return forecast_outcome(result)
    return Outcome(result, check_view(result), 0 if result.ok else 1)


@command("versions", rubric)
@click.argument("name")
def list_versions(project: Project, name: str) -> Outcome:
    """List a rubric's versions with their diffs and figures."""
    from workbench.views.rubrics import version_view
    from workbench.workflows.rubrics.library import versions

    found = versions(project, name)
    return Outcome(
        {"rubric": name, "versions": found},
        [block for version in found for block in version_view(version)],
    )


@command("restore", rubric)
@click.argument("name")
@click.argument("version")
def restore_version(project: Project, name: str, version: str) -> Outcome:
    """Go back to an earlier version. The current one stays in the list."""
    from workbench.workflows.rubrics.library import restore

    file = restore(project, name, version)
    result = {"rubric": name, "version": file.rubric.version, "path": str(file.path)}
    return Outcome(result, f"{file.path} is version {file.rubric.version} again.")


@command("promote", rubric)
@click.argument("case")
@run_argument
@click.option(
    "--reason", default="", metavar="TEXT", help="Why the label is right. Default: its note."
)
@rater_option
def promote_case(
    project: Project, case: str, run: str | None, reason: str, rater: str | None
) -> Outcome:
    """Make a labelled case a worked example in the prompt."""
    from workbench.workflows.project import login_name
    from workbench.workflows.rubrics.library import promote

    file = promote(project, project.run(run), case, rater or login_name(), reason)
    result = {"rubric": file.rubric.name, "version": file.rubric.version, "path": str(file.path)}
    return Outcome(result, f"Added it to {file.path}. Under this version it counts in no figure.")
