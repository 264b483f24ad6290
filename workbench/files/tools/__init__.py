"""Readers for the result files of other evaluation tools."""

from typing import Any

from workbench.files.tools import deepeval, inspect_ai, promptfoo
from workbench.files.tools.inspect_ai import read_inspect_archive
from workbench.files.tools.part import Part

__all__ = ["Part", "read_inspect_archive", "recognise"]


def recognise(document: Any) -> tuple[str, list[Part]] | None:
    """The tool that wrote this parsed JSON, and the runs in it. None when it is no tool's result file."""
    if not isinstance(document, dict):
        return None
    if promptfoo.wrote(document):
        return "promptfoo", promptfoo.read(document)
    if inspect_ai.wrote(document):
        return "Inspect", inspect_ai.read(document)
    if deepeval.wrote(document):
        return "DeepEval", deepeval.read(document)
    return None
