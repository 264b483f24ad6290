"""The options that say how to read a file, as they are typed: on a command line or in a form."""

from __future__ import annotations

import csv
import functools
import re
import shlex
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from workbench.model.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.workflows.reading import Reading

Function = Callable[..., Any]
NUMBER = r"(-?\d+(?:\.\d+)?|-?\.\d+)"

records_option = click.option(
    "--records", metavar="PATH", help="The list of cases inside a JSON file."
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="Such as cp1252. Default: detected."
)


def _names(_: click.Context, __: click.Parameter, text: str | None) -> tuple[str, ...]:
    """A name that holds a comma stands in double quotes, as in a CSV."""
    row = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True)) if text else []
    return tuple(name.strip() for name in row)


def _assignments(
    _: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    # A word may hold an =, as A=B does, and its meaning never.
    split = str.rpartition if option.name == "words" else str.partition
    parts = [split(text, "=") for text in given]
    if not all(name.strip() and value for name, _, value in parts):
        raise click.BadParameter(f"write it as {option.metavar}.")
    names = [name.strip() for name, _, _ in parts]
    for name in names:
        if names.count(name) > 1:
            raise click.BadParameter(f"{name} is given twice. Give it once.")
    return {name.strip(): value for name, _, value in parts}


def two_numbers(separator: str, example: str) -> Callable[..., tuple[float, float] | None]:
    def parse(
        _: click.Context, __: click.Parameter, text: str | None
    ) -> tuple[float, float] | None:
        if text is None:
            return None
        if not (match := re.fullmatch(f" *{NUMBER} *{separator} *{NUMBER} *", text)):
            raise click.BadParameter(f"write it as in {example}.")
        return float(match[1]), float(match[2])

    return parse


def stacked(function: Function, *options: Callable[[Function], Function]) -> Function:
    return functools.reduce(lambda inner, option: option(inner), reversed(options), function)


def reading_options(function: Function) -> Function:
    """The function gets them as one `reading`."""

    @functools.wraps(function)
    def with_reading(*arguments: Any, **options: Any) -> Any:
        from workbench.workflows.reading import Reading

        # --rater is an option of `import` itself.
        names = [field.name for field in fields(Reading) if field.name != "rater"]
        reading = Reading(**{name: options.pop(name) for name in names})
        return function(*arguments, reading=reading, **options)

    pairs: dict[str, Any] = {"multiple": True, "callback": _assignments}
    return stacked(
        with_reading,
        click.option(
            "--map",
            metavar="FIELD=COLUMN",
            help="A field's column, its number, or a dotted path. Repeatable.",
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
            callback=two_numbers("(?:-|–)", "1-5"),
            help="The scale of the scores.",
        ),
        click.option(
            "--threshold", type=float, metavar="N", help="Recorded scores from N up are passes."
        ),
        click.option(
            "--lower-is-better/--higher-is-better",
            default=None,
            help="Which end of the scores is the good one.",
        ),
        click.option(
            "--classes",
            metavar="A,B,C",
            callback=_names,
            help="The labels and verdicts are these named classes.",
        ),
        click.option(
            "--where", metavar="COLUMN=VALUE", help="Only these rows. Repeatable.", **pairs
        ),
        click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
        records_option,
        encoding_option,
        click.option(
            "--random-sample",
            is_flag=True,
            help="The labelled cases of a partly labelled file were drawn at random.",
        ),
    )


def reading_in(typed: str) -> Reading:
    """The options in a line of text, such as one that a message has named."""

    @click.command(add_help_option=False)
    @reading_options
    def parse(reading: Reading) -> Reading:
        return reading

    try:
        found: Reading = parse.main(shlex.split(typed), standalone_mode=False)
    except click.ClickException as error:
        raise WorkbenchError(error.format_message()) from None
    except ValueError:
        raise WorkbenchError("In the options, a quote is never closed.") from None
    return found
