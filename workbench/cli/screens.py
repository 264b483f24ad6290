"""Handing the terminal over to the screens."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from workbench.model.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.workflows.project import Project


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def is_interactive() -> bool:
    """Whether a person is there to look and to answer: a terminal, and no --json."""
    return has_terminal() and not click.get_current_context().meta["json"]


def require_a_terminal() -> None:
    if not has_terminal():
        raise WorkbenchError(
            "The screens need a terminal (over SSH, use ssh -t). `workbench --help` lists the commands."
        )


def open_screens(project: Project, **options: Any) -> None:
    require_a_terminal()
    from workbench.tui.app import Workbench

    app = Workbench(project, **options)
    app.run()
    if app.failure:
        raise app.failure
