"""Freezing a calibration: a judge that clears the bar is written to workbench.lock."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime

from workbench.files.settings import read_lock, write_lock
from workbench.model.config import Bar
from workbench.model.errors import CannotDecide, Incomplete, WorkbenchError
from workbench.model.frozen import Frozen, Lock
from workbench.model.printable import Printable
from workbench.model.run import Run
from workbench.store import labels
from workbench.store.database import transaction
from workbench.workflows.decide.certificate import Certificate, certificate_for
from workbench.workflows.labels.evidence import Drawn, Evidence
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.measure.standing import (
    AFTER_DRIFT,
    Subject,
    criteria_of,
    drift_of,
    edited_version,
    fingerprint,
    frozen_verdicts,
    is_another_file,
    mismatches,
    whole_rubric,
)
from workbench.workflows.project import Project, overridden, rubrics_in

RECHECK_CASES = 200
EXIT_CODES = {"rejected": 1, "undecided": 3, "certified": 0}  # in order of precedence


@dataclass
class Freezing(Printable):
    run: str
    judge: str
    bar: dict[str, float]
    file: str
    frozen: bool
    exit_code: int
    rubrics: list[Certificate]
    simulated: bool


def freeze(
    project: Project,
    run: str | Run | None = None,
    *,
    min_kappa: float | None = None,
    min_recall: float | None = None,
    rubric: str | None = None,
    criterion: str | None = None,
    max_age_days: float | None = None,
    rater: str | None = None,
) -> Freezing:
    """Lock each rubric that clears the bar, or one `criterion` alone.

    `rater` is asked for any labels that are lacking.
    """
    run = project.run(run)
    bar = overridden(project.config.freeze, min_kappa=min_kappa, min_recall=min_recall)
    _check_bar(run, bar)
    before = read_lock(project.lock_path).rubrics
    entries, certificates = dict(before), []
    for subject in _subjects(project, run, project.name_of_rubric(run, rubric), criterion):
        name, old = subject.rubric, before.get(subject.name)
        drift = drift_of(project, subject.version, str(run.judge_key), old)
        _check_verdicts_are_current(project, run, name, drift)
        evidence = Evidence(project, run, name, criterion=subject.criterion)
        certificate, used = certificate_for(evidence, bar)
        certificate.version, certificate.criterion = subject.version, subject.criterion
        certificates.append(certificate)
        if used and evidence.held_out:
            with transaction(project.db):
                labels.release(project.db, run.id, name)
        if certificate.decision == "certified":
            entry = _entry(project, run, certificate, used, bar)
            kept = {"max_age_days": max_age_days, "drift": drift}
            entries[subject.name] = entry.model_copy(update=kept | {"date": _date_of(entry, old)})
        elif certificate.decision == "rejected":
            # The same judge has now failed on more evidence. A rubric falls with its criterion.
            for refuted in {subject, whole_rubric(run, name)}:
                if refuted.name in entries and _covers(project, before[refuted.name], run, refuted):
                    del entries[refuted.name]
    if entries != before:
        write_lock(project.lock_path, Lock(rubrics=entries))
    _ask_for_labels(Viewer(project, run, rater), certificates)
    decisions = {certificate.decision for certificate in certificates}
    code = next(code for decision, code in EXIT_CODES.items() if decision in decisions)
    return Freezing(
        run=run.name,
        judge=str(run.judge),
        bar=bar.model_dump(exclude_none=True),
        file=str(project.lock_path),
        frozen=code == 0,
        exit_code=code,
        rubrics=certificates,
        simulated=run.simulated,
    )


def _subjects(
    project: Project, run: Run, rubric: str | None, criterion: str | None
) -> list[Subject]:
    names = rubrics_in(run, rubric)
    if not criterion:
        return [whole_rubric(run, name) for name in names]
    known = [subject for name in names for subject in criteria_of(project, run, name)]
    if not known:
        raise WorkbenchError(
            f"No criterion of {run.name} has a pass or fail of its own. "
            "Set separately = true in the rubric, and judge the run again."
        )
    chosen = [subject for subject in known if subject.criterion == criterion]
    if not chosen:
        others = ", ".join(dict.fromkeys(str(subject.criterion) for subject in known))
        raise WorkbenchError(f"There is no criterion '{criterion}'. Use one of {others}.")
    return chosen


def _check_bar(run: Run, bar: Bar) -> None:
    if bar.min_kappa is None and bar.min_recall is None:
        raise WorkbenchError(
            "Set the bar before you look: --min-kappa 0.6, --min-recall 0.8, or both."
        )
    if not run.kind.failing and bar.min_recall is not None:
        what = "Pairs" if run.is_pairs else "These classes"
        raise WorkbenchError(
            f"{what} have no failures to catch. Set the bar with --min-kappa alone."
        )


def _check_verdicts_are_current(
    project: Project, run: Run, name: str, drift: datetime | None
) -> None:
    if run.status in ("unjudged", "incomplete"):
        raise Incomplete(
            f"Run {run.name} is not fully judged. Finish it with `workbench run` first."
        )
    if edited_version(project, run, name):
        raise WorkbenchError(
            f"{name} was edited after {run.name} was judged. Judge it again "
            f"(`workbench run {run.name}`, or a on the Rubric screen), "
            f"or restore version {run.rubrics[name].version}."
        )
    # An export that was imported after the drift still holds the verdicts from before it.
    judged = run.created if run.judge_config else run.made[name]
    if drift and drift > datetime.fromisoformat(judged):
        raise CannotDecide(
            f"The judge drifted after {run.name} was judged ({drift.date()}). {AFTER_DRIFT}"
        )


def _covers(project: Project, frozen: Frozen, run: Run, subject: Subject) -> bool:
    if mismatches(frozen, run, subject.version):
        return False
    return not is_another_file(project, frozen, run, subject.rubric)


def _entry(
    project: Project, run: Run, certificate: Certificate, used: list[Drawn], bar: Bar
) -> Frozen:
    assert certificate.agreement
    kappa = certificate.agreement.kappa
    verdicts = defaultdict(list)
    for drawn in used[:RECHECK_CASES]:
        if drawn.case.verdict:
            verdicts[drawn.case.verdict].append(
                fingerprint((drawn.case.id, drawn.case.answer_hash))
            )
    return Frozen(
        version=certificate.version,
        criterion=certificate.criterion,
        date=date.today(),
        judge=str(run.judge),
        judge_key=str(run.judge_key),
        models=run.models,
        sent=run.sent,
        app_model=run.app_model,
        labels=certificate.used,
        labels_from_file=certificate.assumed_blind,
        judges_tried=certificate.judges_tried,
        outputs=run.outputs[certificate.rubric],
        confusion=certificate.agreement.matrix,
        kappa=(round(kappa.value, 4), round(kappa.low, 4), round(kappa.high, 4)),
        bar=bar,
        judge_config=project.judge_config_of(run),
        verdicts={verdict: " ".join(prints) for verdict, prints in verdicts.items()},
    )


def _date_of(entry: Frozen, old: Frozen | None) -> date:
    """Freezing again on the same labels makes a calibration no younger."""
    if not old or (old.version, old.judge, old.labels) != (
        entry.version,
        entry.judge,
        entry.labels,
    ):
        return entry.date
    return old.date if frozen_verdicts(old) == frozen_verdicts(entry) else entry.date


def _ask_for_labels(viewer: Viewer, certificates: list[Certificate]) -> None:
    for certificate in certificates:
        if certificate.more_labels:
            only = certificate.rubric if len(viewer.run.rubrics) > 1 else None
            # The queue first leads through what only others have labelled, which adds no case.
            sample = Evidence(viewer.project, viewer.run, certificate.rubric).sample
            queued = {drawn.case.row for drawn in sample if drawn.source == "queue" and drawn.given}
            by_others = queued - viewer.labelled(certificate.rubric, None)
            viewer.ask_for(certificate.more_labels + len(by_others), only)
            return
