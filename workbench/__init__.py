"""The Python API. docs/python.md shows it at work.

Names are imported on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from workbench.model.printable import Printable

if TYPE_CHECKING:
    from workbench.model.errors import CannotDecide, Incomplete, WorkbenchError
    from workbench.views.report import report
    from workbench.workflows.decide.freeze import freeze
    from workbench.workflows.decide.gate import gate
    from workbench.workflows.decide.recheck import recheck
    from workbench.workflows.labels.disputes import disputes
    from workbench.workflows.labels.review_session import ReviewSession
    from workbench.workflows.labels.session import LabelSession
    from workbench.workflows.labels.sorting import describe_mode, rename_mode
    from workbench.workflows.labels.triage import triage
    from workbench.workflows.measure.bias import bias
    from workbench.workflows.measure.calibrate import calibrate
    from workbench.workflows.measure.compare import compare
    from workbench.workflows.measure.modes import modes
    from workbench.workflows.project import Project
    from workbench.workflows.reading import Reading
    from workbench.workflows.rubrics.from_modes import rubric_from_modes
    from workbench.workflows.rubrics.grouping import accept_groups, suggest_modes
    from workbench.workflows.rubrics.trial import tune
    from workbench.workflows.runs.run import dry_run, run
    from workbench.workflows.runs.summary import results
    from workbench.workflows.runs.tidy import delete_run, list_runs, rename_run
    from workbench.workflows.transfer.exports import export
    from workbench.workflows.transfer.imports import import_files
    from workbench.workflows.transfer.log_sample import sample
    from workbench.workflows.transfer.rows import rows

_HOMES = {
    "model.errors": "CannotDecide Incomplete WorkbenchError",
    "views.report": "report",
    "workflows.measure.calibrate": "calibrate",
    "workflows.measure.compare": "compare",
    "workflows.transfer.exports": "export",
    "workflows.decide.freeze": "freeze",
    "workflows.decide.gate": "gate",
    "workflows.transfer.imports": "import_files",
    "workflows.reading": "Reading",
    "workflows.labels.session": "LabelSession",
    "workflows.measure.bias": "bias",
    "workflows.project": "Project",
    "workflows.decide.recheck": "recheck",
    "workflows.runs.run": "dry_run run",
    "workflows.transfer.log_sample": "sample",
    "workflows.transfer.rows": "rows",
    "workflows.runs.summary": "results",
    "workflows.runs.tidy": "delete_run list_runs rename_run",
    "workflows.labels.disputes": "disputes",
    "workflows.labels.triage": "triage",
    "workflows.labels.review_session": "ReviewSession",
    "workflows.labels.sorting": "describe_mode rename_mode",
    "workflows.measure.modes": "modes",
    "workflows.rubrics.from_modes": "rubric_from_modes",
    "workflows.rubrics.grouping": "accept_groups suggest_modes",
    "workflows.rubrics.trial": "tune",
}

__all__ = [
    "CannotDecide",
    "Incomplete",
    "LabelSession",
    "Project",
    "Reading",
    "ReviewSession",
    "WorkbenchError",
    "accept_groups",
    "bias",
    "calibrate",
    "compare",
    "delete_run",
    "describe_mode",
    "disputes",
    "dry_run",
    "export",
    "freeze",
    "gate",
    "import_files",
    "list_runs",
    "modes",
    "recheck",
    "rename_mode",
    "rename_run",
    "report",
    "results",
    "rows",
    "rubric_from_modes",
    "run",
    "sample",
    "suggest_modes",
    "triage",
    "tune",
]


def _printed(result: object) -> str:
    from workbench.views.printing import printed

    return printed(result)


Printable.worded = _printed


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"workbench.{module}"), name)
    raise AttributeError(f"module 'workbench' has no attribute '{name}'")
