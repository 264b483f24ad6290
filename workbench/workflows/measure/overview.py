"""The project at a glance: its runs, how far each can be trusted, and the trend."""

from dataclasses import dataclass

from workbench.model.label import is_placeholder
from workbench.model.run import Run
from workbench.store import cases, runs
from workbench.workflows.labels.disputes import disputes_in
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.measure.calibrate import Calibration, calibration_of
from workbench.workflows.measure.compare import unlike
from workbench.workflows.measure.standing import Standing, standings
from workbench.workflows.project import Project
from workbench.workflows.runs.summary import Counts, Summary, counts_of, summarise

LONGEST_TREND = 12


@dataclass
class RunStatus:
    run: Run
    counts: Counts
    standings: list[Standing]
    calibration: Calibration | None = None  # takes longer, so it may come later


def status_of(project: Project, run: Run, evidence: Evidence | None = None) -> RunStatus:
    """With the run's evidence it includes the calibration."""
    status = RunStatus(run, counts_of(project, run), standings(project, run))
    if evidence and run.status != "unjudged":
        status.calibration = calibration_of(evidence)
    return status


def changes(project: Project) -> object:
    """A value that stays the same for as long as no figure can have changed."""
    files = [project.lock_path, *project.rubric_paths().values()]
    written = [path.stat().st_mtime_ns for path in files if path.exists()]
    return (runs.stamp_of_changes(project.db) if project.exists else None), written


def share_cases(project: Project, one: Run, other: Run) -> bool:
    first = next(cases.shuffled(project.db, one.id, one.main_rubric.name), None)
    if not first or (row := cases.row_of(project.db, other.id, first.case_id)) is None:
        return False
    return cases.get(project.db, row)[0].input == cases.get(project.db, first.row)[0].input


def comparable(project: Project, run: Run, among: list[Run]) -> list[Run]:
    """The finished runs of the same cases that were judged alike, this one included, the oldest first."""
    finished = [
        other for other in among if other.status in ("done", "recorded") and not other.is_pairs
    ]
    alike = [
        other for other in finished if not unlike(other, run) and share_cases(project, run, other)
    ]
    return sorted(alike, key=lambda other: (other.answers_run, other.id))


def trend(project: Project, run: Run) -> list[RunStatus]:
    alike = comparable(project, run, project.runs())[-LONGEST_TREND:]
    return (
        [RunStatus(other, counts_of(project, other), []) for other in alike]
        if len(alike) > 1
        else []
    )


def baseline_for(project: Project, run: Run) -> Run | None:
    """The latest earlier version of these outputs, by preference one that was judged alike."""
    others = [
        other
        for other in project.runs()
        if other.answers_run != run.answers_run
        and other.status in ("done", "recorded")
        and not other.is_pairs
    ]
    others.sort(
        key=lambda o: (o.answers_run < run.answers_run, not unlike(o, run), o.answers_run, o.id),
        reverse=True,
    )
    return next((other for other in others if share_cases(project, run, other)), None)


@dataclass
class Details:
    status: RunStatus
    summary: Summary
    trend: list[RunStatus]
    untriaged: int  # open disputes that have no cause yet
    wants_reading: bool  # nothing says yet what a good output is


def details_of(project: Project, run: Run, rater: str) -> Details:
    """Totals only, so looking at them costs no label."""
    evidence = Evidence(project, run)
    status, disputes = status_of(project, run, evidence), disputes_in(evidence, rater)
    untriaged = sum(not (dispute.settled or dispute.cause) for dispute in disputes)
    wants_reading = (
        run.status == "unjudged" and not evidence.cases and _has_no_yardstick(project, run)
    )
    return Details(status, summarise(project, run), trend(project, run), untriaged, wants_reading)


def _has_no_yardstick(project: Project, run: Run) -> bool:
    """Whether the outputs came with neither a rubric nor a reference, as those of a log do."""
    first = cases.first(project.db, run.id)
    has_a_reference = first.reference is not None or "keywords" in first.details
    return first.output is not None and is_placeholder(first.rubric) and not has_a_reference
