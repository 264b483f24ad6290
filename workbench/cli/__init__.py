"""The commands. Each imports its workflow only when it runs, which keeps start-up short."""

from workbench.cli import deciding, measuring, moving, opening, rubrics, running, serving, tuning
from workbench.cli.root import main

__all__ = ["deciding", "main", "measuring", "moving", "opening", "rubrics", "running", "serving", "tuning"]
