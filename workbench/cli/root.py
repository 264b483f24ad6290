"""The `workbench` command, and what all of its subcommands share."""

from __future__ import annotations

import errno
import functools
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import Any

import click

from workbench.cli.output import Outcome, complain, show
from workbench.cli.progress import progress_line
from workbench.cli.screens import open_screens
from workbench.model import signals
from workbench.model.errors import Incomplete, WorkbenchError
from workbench.model.waiting import listening

SECTIONS = {
    "Start here": ("demo", "run", "label"),
    "Find what goes wrong": ("review", "modes"),
    "Measure the judge": ("calibrate", "bias", "report"),
    "Improve it": ("disputes", "triage", "rubric", "tune"),
    "Rely on it": ("freeze", "recheck", "compare", "gate"),
    "Files and set-up": ("init", "runs", "import", "export", "sample", "fake-server"),
}

CLOSED_PIPE = 141  # the exit code that a shell gives any other program for it

db_option = click.option(
    "--db", metavar="PATH", help="The database. Default: $WORKBENCH_DB, or ./workbench.db."
)


class Command(click.Command):
    """An option that is given twice is an error, since keeping the last would drop the first."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if given.count(option) > 1 and not option.multiple:
                raise click.UsageError(_twice(option.opts[-1]), ctx)
        return super().parse_args(ctx, args)


def _twice(option: str) -> str:
    return f"{option} is given twice. Give it once."


class Group(Command, click.Group):
    command_class = Command


class Root(Group):
    group_class = Group

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(n.ljust(11), self.commands[n].get_short_help_str(64)) for n in names]
                )
        click.Command.format_options(self, ctx, formatter)

    def invoke(self, ctx: click.Context) -> Any:
        _use_utf_8()
        line = progress_line()
        try:
            with signals.handled(), listening(line.wait):
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except (KeyboardInterrupt, click.Abort):
            error: WorkbenchError = Incomplete(
                "Stopped. What was done is stored; the same command goes on from there."
            )
        except WorkbenchError as raised:
            error = raised
        except BaseException as raised:  # a user's code may call sys.exit(1)
            if _is_a_closed_pipe(raised):
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                raise click.exceptions.Exit(CLOSED_PIPE) from None
            from workbench.workflows.errors import explanation

            error = explanation(raised)
        with suppress(OSError):  # it may be the output that failed
            line.clear()
            complain(error, as_json=ctx.meta.get("json", False))
        raise click.exceptions.Exit(error.exit_code)


def _is_a_closed_pipe(error: BaseException) -> bool:
    """Whether the reader has seen enough, as after `| head`."""
    if sys.platform == "win32" and isinstance(error, OSError):
        return error.errno in (errno.EPIPE, errno.EINVAL) and not error.filename
    return isinstance(error, BrokenPipeError)


def _use_utf_8() -> None:
    """Pipes and files get UTF-8, also on Windows. A terminal without κ still gets figures."""
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")


@click.group(
    cls=Root,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit codes: 0 done, 1 failed, 2 wrong usage or input, 3 cannot decide, 4 incomplete, "
    "5 unforeseen error.",
)
@db_option
@click.version_option(package_name="judge-workbench")
@click.pass_context
def main(context: click.Context, db: str | None) -> None:
    """Find out whether your LLM judge can be trusted. Without a command, the screens open."""
    context.meta["db"] = db
    if not context.invoked_subcommand:
        from workbench.workflows.project import Project

        with Project(db) as project, project.explaining():
            open_screens(project)


def command(
    name: str, group: click.Group = main, prints: bool = True, has_subcommands: bool = False
) -> Callable[[Callable[..., Outcome | None]], click.Command]:
    """The function gets the project first, and returns what is to be printed."""

    def register(function: Callable[..., Outcome | None]) -> click.Command:
        @functools.wraps(function)
        def invoke(db: str | None, as_json: bool = False, **options: Any) -> None:
            from workbench.workflows.project import Project

            context = click.get_current_context()
            if db and context.meta["db"]:
                raise click.UsageError(_twice("--db"))
            context.meta["db"] = db or context.meta["db"]
            as_json = context.meta["json"] = as_json or context.meta.get("json", False)
            if context.invoked_subcommand:
                return
            with Project(context.meta["db"]) as project, project.explaining():
                # What the user's own functions print is no part of the JSON.
                with redirect_stdout(sys.stderr if as_json else sys.stdout):
                    outcome = function(project, **options)
                progress_line().clear()
                if outcome:
                    show(outcome, as_json)
            context.exit(outcome.exit_code if outcome else 0)

        made: click.Command
        if has_subcommands:
            made = db_option(group.group(name, invoke_without_command=True)(invoke))
        else:
            made = db_option(group.command(name)(invoke))
        if prints:
            click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead.")(
                made
            )
        return made

    return register
