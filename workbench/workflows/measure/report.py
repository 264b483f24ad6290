"""Everything that a report says about a run."""

from contextlib import suppress
from dataclasses import dataclass

from workbench.files.replacing import replacing
from workbench.files.text import write_text
from workbench.judging.secrets import redact_all, remember_secrets
from workbench.judging.sharing import shareable
from workbench.model.errors import WorkbenchError
from workbench.model.run import Run
from workbench.workflows.labels.browser import Entry, entry_of
from workbench.workflows.labels.disputes import Dispute, read_disputes
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.labels.reviews import Reviews
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.measure.bias import Bias, free_bias
from workbench.workflows.measure.calibrate import Calibration
from workbench.workflows.measure.modes import Modes, modes_of
from workbench.workflows.measure.overview import RunStatus, status_of, trend
from workbench.workflows.measure.standing import Standing
from workbench.workflows.project import Project
from workbench.workflows.rubrics.library import Version, versions
from workbench.workflows.runs.summary import Summary, summarise

__all__ = ["Dossier", "dossier", "replacing", "write_text"]

SHOWN_IN_FULL = 3


@dataclass
class Dossier:
    run: Run
    summary: Summary
    modes: Modes
    calibration: Calibration | None
    standings: list[Standing]
    trend: list[RunStatus]
    bias: Bias | None
    disputes: list[Dispute]
    examples: list[tuple[Dispute, Entry]]
    versions: dict[str, list[Version]]


def dossier(project: Project, run: Run) -> Dossier:
    evidence = Evidence(project, run)
    status = status_of(project, run, evidence)
    viewer = Viewer(project, run, keeps_seals=False)
    disputes = read_disputes(viewer, evidence, rater="").shown
    history = {}
    for name in run.rubrics:
        with suppress(
            WorkbenchError
        ):  # recorded verdicts have no rubric here, and an edit may not load
            history[name] = versions(project, name)
    by_case = {dispute.row: dispute for dispute in disputes[:SHOWN_IN_FULL] if not dispute.settled}
    listed = by_case.values()
    examples = [(dispute, entry_of(evidence, dispute.row, "")) for dispute in listed]
    for _, entry in examples:
        entry.judgment = entry.judgment and shareable(entry.judgment)
    whole = Dossier(
        run=run,
        summary=summarise(project, run),
        modes=modes_of(Reviews(project, run), viewer),
        calibration=status.calibration,
        standings=status.standings,
        trend=trend(project, run),
        bias=free_bias(project, run),
        disputes=disputes,
        examples=examples,
        versions=history,
    )
    remember_secrets(project.folder, *run.key_variables)
    return redact_all(whole)
