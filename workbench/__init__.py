"""The Python API. docs/python.md shows it at work.

Names are imported on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench.model.errors import CannotDecide, Incomplete, WorkbenchError
    from workbench.views.report import report
    from workbench.workflows.calibrating import calibrate
    from workbench.workflows.comparing import compare
    from workbench.workflows.exporting import export
    from workbench.workflows.freezing import freeze
    from workbench.workflows.gating import gate
    from workbench.workflows.importing import import_files
    from workbench.workflows.labelling import LabelSession
    from workbench.workflows.probing import bias
    from workbench.workflows.project import Project
    from workbench.workflows.rechecking import recheck
    from workbench.workflows.running import dry_run, run
    from workbench.workflows.sampling import sample
    from workbench.workflows.staging import Reading
    from workbench.workflows.summarising import results
    from workbench.workflows.triaging import disputes, triage
    from workbench.workflows.tuning import tune

_HOMES = {
    "model.errors": "CannotDecide Incomplete WorkbenchError",
    "views.report": "report",
    "workflows.calibrating": "calibrate",
    "workflows.comparing": "compare",
    "workflows.exporting": "export",
    "workflows.freezing": "freeze",
    "workflows.gating": "gate",
    "workflows.importing": "import_files",
    "workflows.staging": "Reading",
    "workflows.labelling": "LabelSession",
    "workflows.probing": "bias",
    "workflows.project": "Project",
    "workflows.rechecking": "recheck",
    "workflows.running": "dry_run run",
    "workflows.sampling": "sample",
    "workflows.summarising": "results",
    "workflows.triaging": "disputes triage",
    "workflows.tuning": "tune",
}

__all__ = [
    "CannotDecide",
    "Incomplete",
    "LabelSession",
    "Project",
    "Reading",
    "WorkbenchError",
    "bias",
    "calibrate",
    "compare",
    "disputes",
    "dry_run",
    "export",
    "freeze",
    "gate",
    "import_files",
    "recheck",
    "report",
    "results",
    "run",
    "sample",
    "triage",
    "tune",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"workbench.{module}"), name)
    raise AttributeError(f"module 'workbench' has no attribute '{name}'")
