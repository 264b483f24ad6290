"""A result of the Python API as plain text, for print and for notebooks."""

from collections.abc import Callable, Iterable
from typing import Any

from workbench.views import bias, calibration, comparison, decisions, modes, rubrics, runs, terminal
from workbench.views.blocks import Block
from workbench.workflows.decide.freeze import Freezing
from workbench.workflows.decide.gate import Gate
from workbench.workflows.decide.recheck import Recheck
from workbench.workflows.measure.bias import Bias
from workbench.workflows.measure.calibrate import Calibration
from workbench.workflows.measure.compare import Comparison
from workbench.workflows.measure.modes import Modes
from workbench.workflows.rubrics.grouping import Suggestions
from workbench.workflows.rubrics.trial import Trial
from workbench.workflows.runs.spending import Forecast
from workbench.workflows.runs.summary import Summary

WIDTH = 100

VIEWS: dict[type, Callable[[Any], Iterable[Block]]] = {
    Summary: runs.summary_view,
    Forecast: runs.forecast_view,
    Calibration: calibration.calibration_view,
    Bias: bias.bias_view,
    Comparison: comparison.comparison_view,
    Modes: modes.modes_view,
    Suggestions: modes.suggestions_view,
    Trial: rubrics.trial_view,
    Freezing: decisions.freezing_view,
    Recheck: decisions.recheck_view,
    Gate: decisions.gate_view,
}


def printed(result: Any) -> str:
    lines = terminal.lines(VIEWS[type(result)](result), WIDTH)
    return "\n".join("".join(span.text for span in line) for line in lines)
