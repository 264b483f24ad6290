"""The commands. Each imports its workflow only when it runs, which keeps start-up short."""

import gc
import sys

from workbench.cli import (
    deciding,
    measuring,
    moving,
    opening,
    reviewing,
    rubrics,
    running,
    serving,
    tidying,
    tuning,
)
from workbench.cli.root import main
from workbench.model.errors import Unforeseen

__all__ = [
    "deciding",
    "main",
    "measuring",
    "moving",
    "opening",
    "reviewing",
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
    except Exception as error:  # one that could not even be explained, as in a broken install
        print(f"workbench: {type(error).__name__}: {error}", file=sys.stderr)
        sys.exit(Unforeseen.exit_code)
    finally:
        gc.freeze()
