"""Groups of options that several commands take."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import click

from workbench.cli.output import Outcome
from workbench.cli.progress import asker
from workbench.views.reading_options import stacked, two_numbers

Function = Callable[..., Any]

run_argument = click.argument("run", required=False)
only_rubric = click.option("--rubric", metavar="NAME", help="Only the cases under this rubric.")
rater_option = click.option(
    "--rater", metavar="NAME", help="Who you are. Default: your login name."
)
force_option = click.option(
    "--force", is_flag=True, help="Also replace a file that was edited, or not written here."
)


def finite(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and not (math.isfinite(value) and value >= 0):
        raise click.BadParameter("it needs a number from 0 up.")
    return value


def endpoint_options(function: Function) -> Function:
    """They override what workbench.toml says of a judge."""
    modes = click.Choice(["schema", "tool", "json"])
    return stacked(
        function,
        click.option(
            "--base-url",
            metavar="URL",
            help="An OpenAI-compatible server. Default: $OPENAI_BASE_URL, or OpenAI.",
        ),
        click.option(
            "--key-env",
            metavar="VAR",
            help="The environment variable that holds that server's key.",
        ),
        click.option(
            "--concurrency",
            type=int,
            metavar="N",
            help="Calls at once. Default: 8, or 1 of your own code.",
        ),
        click.option(
            "--timeout", type=float, metavar="S", help="Seconds for one call. Default: 120."
        ),
        click.option(
            "--reply-mode",
            type=modes,
            help="How a model is held to the reply format. Default: schema.",
        ),
        click.option(
            "--price",
            metavar="IN,OUT",
            callback=two_numbers(",", "0.15,0.6"),
            help="Dollars for a million tokens.",
        ),
    )


def cost_options(function: Callable[..., Outcome]) -> Function:
    """For each command that may pay for calls. It also gets `confirm`, by which it asks."""

    @functools.wraps(function)
    def asking(*arguments: Any, **options: Any) -> Outcome:
        return function(*arguments, confirm=asker(), **options)

    return stacked(
        asking,
        click.option("--dry-run", is_flag=True, help="Estimate calls and cost, and do nothing."),
        click.option(
            "--max-cost",
            type=float,
            callback=finite,
            metavar="USD",
            help="Never spend more than this. Default: ask before passing $5.",
        ),
    )
