"""Results go to stdout; progress and errors to stderr."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from workbench.model.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.views.blocks import Block

UNWRAPPED = 10_000  # in a pipe or a log, a sentence stays on one line
WIDEST = 110


class Outcome(NamedTuple):
    result: Any
    view: Iterable[Block] | str  # text is printed as it is, but for control characters
    exit_code: int = 0


def _plain(value: Any) -> Any:
    """Without what has a meaning only inside one database."""
    if names := getattr(value, "__dataclass_fields__", None):
        return {
            n: _plain(getattr(value, n))
            for n in names
            if not (n.startswith("_") or n.endswith("row"))
        }
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return _plain(value._asdict())
    return [_plain(inner) for inner in value] if isinstance(value, list) else value


def _print_json(document: dict[str, Any]) -> None:
    from pydantic_core import to_json

    click.echo(to_json(document, indent=2, ensure_ascii=True, inf_nan_mode="null").decode())


def print_blocks(blocks: Iterable[Block], to_stderr: bool = False) -> None:
    from workbench.views.terminal import STYLES, lines

    stream = sys.stderr if to_stderr else sys.stdout
    width = (
        min(WIDEST, os.get_terminal_size(stream.fileno()).columns or 80)
        if stream.isatty()
        else UNWRAPPED
    )
    text = "\n".join(
        "".join(STYLES[span.tone].render(span.text) for span in line)
        for line in lines(blocks, width)
    )
    click.echo(text, err=to_stderr, color=False if os.environ.get("NO_COLOR") else None)


def show(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        _print_json(_plain(outcome.result))
    elif isinstance(outcome.view, str):
        from workbench.views.words import visible

        click.echo(visible(outcome.view))
    else:
        print_blocks(outcome.view)


def complain(error: WorkbenchError, as_json: bool) -> None:
    from workbench.views.words import visible

    if as_json:
        _print_json(
            _plain(getattr(error, "summary", {}))
            | {"error": str(error), "exit_code": error.exit_code}
        )
    click.echo(f"workbench: {visible(str(error))}", err=True)


def forecast_outcome(forecast: Any) -> Outcome:
    """What a dry run prints."""
    from workbench.views.runs import forecast_view

    return Outcome(forecast, forecast_view(forecast))
