"""The commands. Each imports its workflow only when it runs, which keeps start-up short."""

import gc

from workbench.cli import (
    deciding,
    measuring,
    moving,
    opening,
    rubrics,
    running,
    serving,
    tidying,
    tuning,
)
from workbench.cli.root import main

__all__ = [
    "deciding",
    "main",
    "measuring",
    "moving",
    "opening",
    "rubrics",
    "running",
    "serving",
    "start",
    "tidying",
    "tuning",
]


def start() -> None:
    """The entry point of the process."""
    # Most objects here belong to libraries and live to the end. Searching them for cycles, every 700 new
    # objects and once more on exit, would take a fifth of a short command's time.
    gc.set_threshold(50_000, 20, 100)
    try:
        main(prog_name="workbench")
    finally:
        gc.freeze()
