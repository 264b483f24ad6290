"""Groups of options that several commands take."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable
from typing import Any

import click

Function = Callable[..., Any]
NUMBER = r"(-?\d+(?:\.\d+)?|-?\.\d+)"

run_argument = click.argument("run", required=False)
only_rubric = click.option("--rubric", metavar="NAME", help="Only the cases under this rubric.")
rater_option = click.option(
    "--rater", metavar="NAME", help="Who you are. Default: your login name."
)


def _assignments(
    _: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    parts = [text.partition("=") for text in given]
    if not all(name.strip() and value for name, _, value in parts):
        raise click.BadParameter(f"write it as {option.metavar}.")
    names = [name.strip() for name, _, _ in parts]
    for name in names:
        if names.count(name) > 1:
            raise click.BadParameter(f"{name} is given twice. Give it once.")
    return {name.strip(): value for name, _, value in parts}


def _two_numbers(separator: str, example: str) -> Callable[..., tuple[float, float] | None]:
    def parse(
        _: click.Context, __: click.Parameter, text: str | None
    ) -> tuple[float, float] | None:
        if text is None:
            return None
        if not (match := re.fullmatch(f" *{NUMBER} *{separator} *{NUMBER} *", text)):
            raise click.BadParameter(f"write it as in {example}.")
        return float(match[1]), float(match[2])

    return parse


def finite(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and not (math.isfinite(value) and value >= 0):
        raise click.BadParameter("it needs a number from 0 up.")
    return value


def _stacked(function: Function, *options: Callable[[Function], Function]) -> Function:
    return functools.reduce(lambda inner, option: option(inner), reversed(options), function)


def reading_options(function: Function) -> Function:
    """The function gets them as one `reading`."""

    @functools.wraps(function)
    def with_reading(*arguments: Any, **options: Any) -> Any:
        from workbench.workflows.reading import Reading

        names = ("map", "words", "where", "scale", "threshold", "sheet", "random_sample")
        return function(
            *arguments, reading=Reading(**{name: options.pop(name) for name in names}), **options
        )

    pairs: dict[str, Any] = {"multiple": True, "callback": _assignments}
    return _stacked(
        with_reading,
        click.option(
            "--map",
            metavar="FIELD=COLUMN",
            help="A field's column or dotted path. Repeatable.",
            **pairs,
        ),
        click.option(
            "--word",
            "words",
            metavar="WORD=VERDICT",
            help="A label word of your own. Repeatable.",
            **pairs,
        ),
        click.option(
            "--scale",
            metavar="1-5",
            callback=_two_numbers("(?:-|–)", "1-5"),
            help="The scale of the scores.",
        ),
        click.option(
            "--threshold", type=float, metavar="N", help="Recorded scores from N up are passes."
        ),
        click.option(
            "--where", metavar="COLUMN=VALUE", help="Only these rows. Repeatable.", **pairs
        ),
        click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
        click.option(
            "--random-sample",
            is_flag=True,
            help="The labelled cases of a partly labelled file were drawn at random.",
        ),
    )


def endpoint_options(function: Function) -> Function:
    """They override what workbench.toml says of a judge."""
    modes = click.Choice(["schema", "tool", "json"])
    return _stacked(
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
        click.option("--concurrency", type=int, metavar="N", help="Calls at once. Default: 8."),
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
            callback=_two_numbers(",", "0.15,0.6"),
            help="Dollars for a million tokens.",
        ),
    )
