"""Freezing a calibration, and telling whether a frozen one still holds."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date

from workbench.files.settings import read_lock, write_lock
from workbench.model.case import AnswerKey
from workbench.model.config import Bar
from workbench.model.digest import digest
from workbench.model.errors import CannotDecide, Incomplete, WorkbenchError
from workbench.model.frozen import Frozen, Lock
from workbench.model.label import Label
from workbench.model.run import Run
from workbench.stats import agreement as stats
from workbench.stats.certification import LOOKS, certify, last_look
from workbench.store import labels, runs, tuning
from workbench.store.labels import CaseLabels
from workbench.workflows.labels.agreement import Agreement, Pairs
from workbench.workflows.labels.evidence import Blindness, spent_rows
from workbench.workflows.labels.opinion import Opinion, in_force, opinion
from workbench.workflows.project import Project, login_name, overridden, rubrics_in

RECHECK_CASES = 200
AFTER_DRIFT = "Judge the run anew with `workbench run RUN --fresh`, freeze, and re-check."
EXIT_CODES = {"certified": 0, "rejected": 1, "undecided": 3}


@dataclass
class Certificate:
    rubric: str
    version: str
    decision: str  # certified, rejected or undecided
    certifying: int  # labels that could not have shaped this rubric version and judge
    tuning: int
    assumed_blind: int
    used: int = 0  # how many of them the decision looked at
    agreement: Agreement | None = None
    confidence: float | None = None
    more_labels: int | None = None
    unlabelled: int = 0  # cases that are left to label


@dataclass
class Freezing:
    run: str
    judge: str
    bar: dict[str, float]
    file: str
    frozen: bool
    exit_code: int
    rubrics: list[Certificate]
    simulated: bool


def fingerprint(key: AnswerKey) -> str:
    return digest(*key, length=10)


def certifying(case: CaseLabels) -> list[Label]:
    """Each rater's last blind answer from the queue."""
    blind = [
        label for label in case.labels if label.answer_hash == case.answer_hash and label.blind
    ]
    return in_force(blind, ("queue", "imported"))


def freeze(
    project: Project,
    run: str | Run | None = None,
    *,
    min_kappa: float | None = None,
    min_recall: float | None = None,
    rubric: str | None = None,
    max_age_days: float | None = None,
    rater: str | None = None,
) -> Freezing:
    """Write each rubric that clears the bar to workbench.lock. `rater` is asked for any labels that are lacking."""
    run = project.run(run)
    bar = overridden(project.config.freeze, min_kappa=min_kappa, min_recall=min_recall)
    if bar.min_kappa is None and bar.min_recall is None:
        raise WorkbenchError(
            "Set the bar before you look: --min-kappa 0.6, --min-recall 0.8, or both."
        )
    if run.is_pairs and bar.min_recall is not None:
        raise WorkbenchError("Pairs have no failures to catch. Set the bar with --min-kappa alone.")
    if run.status in ("unjudged", "incomplete"):
        raise Incomplete(
            f"Run {run.name} is not fully judged. Finish it with `workbench run` first."
        )
    entries, certificates = dict(read_lock(project.lock_path).rubrics), []
    before = dict(entries)
    for name in rubrics_in(run, project.name_of_rubric(run, rubric)):
        if (current := project.rubric_now(run, name)) and _is_edited(
            current.rubric.version, run, name
        ):
            raise WorkbenchError(
                f"{name} was edited after {run.name} was judged. Judge it again (`workbench run {run.name}`, "
                f"or a on the Rubric screen), or restore version {run.rubrics[name].version}."
            )
        if (
            drift := _drifted_at(project, run.rubrics[name].version, str(run.judge_key))
        ) > run.created:
            raise CannotDecide(
                f"The judge drifted after {run.name} was judged ({drift[:10]}). {AFTER_DRIFT}"
            )
        certificate, frozen = _certify(project, run, name, bar, max_age_days)
        certificates.append(certificate)
        if frozen and (old := entries.get(name)) and _evidence(old) == _evidence(frozen):
            entries[name] = frozen.model_copy(
                update={"date": old.date}
            )  # the same labels make it no younger
        elif frozen:
            entries[name] = frozen
        elif (
            certificate.decision == "rejected"
            and name in entries
            and not mismatches(entries[name], run, name)
        ):
            del entries[name]  # the same judge has now failed on more evidence
    if entries != before:
        write_lock(project.lock_path, Lock(rubrics=entries))
    if lacking := next((c for c in certificates if c.more_labels), None):
        only = lacking.rubric if len(run.rubrics) > 1 else None
        Blindness(project, run, rater or login_name()).ask_for(
            min(lacking.more_labels or 0, LOOKS[-1]), only
        )
    codes = {EXIT_CODES[certificate.decision] for certificate in certificates}
    code = 1 if 1 in codes else max(codes)
    limits = bar.model_dump(exclude_none=True)
    return Freezing(
        run.name,
        str(run.judge),
        limits,
        str(project.lock_path),
        code == 0,
        code,
        certificates,
        run.simulated,
    )


def _drifted_at(project: Project, version: str, judge_key: str) -> str:
    """When the latest re-check found drift, or "" if it did not."""
    last = tuning.last_recheck(project.db, version, judge_key)
    return last[1] if last and last[0] else ""


def _evidence(frozen: Frozen) -> object:
    return frozen.version, frozen.judge_key, frozen.labels, frozen.verdicts


def _is_edited(current_version: str, run: Run, name: str) -> bool:
    return run.rubrics[name].version not in (current_version, "recorded")


def _certify(
    project: Project, run: Run, name: str, bar: Bar, max_age_days: float | None
) -> tuple[Certificate, Frozen | None]:
    db, use = project.db, run.rubrics[name]
    spent = spent_rows(project, run, name)
    evidence: list[tuple[str, int, Opinion, str, AnswerKey]] = []
    imports: Counter[str] = Counter()  # how many came in at each moment
    result = Certificate(
        name, use.version, "undecided", 0, 0, 0, unlabelled=runs.case_counts(db, run.id)[name]
    )
    for case in labels.by_case(db, run.id, name):
        by_people = [
            x for x in case.labels if x.answer_hash == case.answer_hash and x.origin != "key"
        ]
        result.unlabelled -= bool(in_force(by_people))
        if case.row in spent or not (given := certifying(case)):
            result.tuning += bool(in_force(by_people))
        elif case.verdict and not case.example and (person := opinion(given)).verdict:
            evidence.append(
                (min(x.created for x in given), case.draw, person, case.verdict, given[0].key)
            )
            if all(label.origin == "imported" for label in given):
                imports[evidence[-1][0]] += 1
        elif case.overall is not None and not case.verdict:
            raise WorkbenchError(
                "Scores without a pass mark cannot be frozen. Import them with --threshold."
            )
    result.certifying, result.assumed_blind = len(evidence), imports.total()
    # Labels that trickle in are looked at only at fixed counts; a set that came in whole is looked at once.
    largest_set = max(imports.values(), default=0)
    result.used = max(last_look(len(evidence)), largest_set if largest_set >= LOOKS[0] else 0)
    if not result.used:
        result.more_labels = LOOKS[0] - len(evidence)
        return result, None

    labels.hold_against_verdicts(db, run.id, held_out=name)
    evidence, pairs = sorted(evidence)[: result.used], Pairs()
    for _, _, person, verdict, _ in evidence:
        pairs.add(person, verdict, None)
    result.agreement = figures = pairs.figures(use)
    bars = {stats.kappa: bar.min_kappa, stats.failure_recall: bar.min_recall}
    outcome = certify(
        figures.matrix, {formula: least for formula, least in bars.items() if least is not None}
    )
    result.decision, result.confidence = outcome.decision, outcome.confidence
    if outcome.decision == "undecided" and result.used < LOOKS[-1]:
        result.more_labels = max(
            1,
            min(outcome.labels_needed or last_look(result.used) + LOOKS[0], LOOKS[-1])
            - result.certifying,
        )
    if outcome.decision != "certified":
        return result, None

    verdicts = defaultdict(list)
    for *_, verdict, key in evidence[:RECHECK_CASES]:
        verdicts[verdict].append(fingerprint(key))
    return result, Frozen(
        version=use.version,
        date=date.today(),
        max_age_days=max_age_days,
        judge=str(run.judge),
        judge_key=str(run.judge_key),
        models=run.models,
        sent=run.sent,
        app_model=run.app_model,
        labels=result.used,
        confusion=figures.matrix,
        kappa=(
            round(figures.kappa.value, 4),
            round(figures.kappa.low, 4),
            round(figures.kappa.high, 4),
        ),
        bar=bar,
        judge_config=project.judge_config_of(run),
        verdicts={verdict: " ".join(prints) for verdict, prints in verdicts.items()},
    )


def mismatches(frozen: Frozen, run: Run, name: str) -> list[str]:
    """How the run differs from what was frozen."""
    found = []
    if (version := run.rubrics[name].version) != frozen.version:
        found.append(f"the rubric changed (frozen {frozen.version}, judged with {version})")
    if run.judge_key != frozen.judge_key:
        same_name = run.judge == frozen.judge
        found.append(
            "the judge's settings changed"
            if same_name
            else f"the judge is {run.judge}, not {frozen.judge}"
        )
    elif others := set(run.models) - set(frozen.models):
        found.append(f"{min(others)} answered, not {' or '.join(frozen.models)}")
    elif others := set(run.sent) - set(frozen.sent):
        found.append(f"the server took other settings ({min(others)})")
    if run.app_model != frozen.app_model:
        found.append(
            f"the app's model is {run.app_model or 'not declared'}, and was {frozen.app_model or 'not declared'}"
        )
    return found


@dataclass
class Standing:
    rubric: str
    state: str  # valid, missing or expired
    reasons: list[str] = field(default_factory=list)
    frozen: Frozen | None = None
    remedy: str = ""


def standings(
    project: Project, run: Run, rubric: str | None = None, max_age_days: float | None = None
) -> list[Standing]:
    """For each of the run's rubrics, whether a frozen calibration covers it."""
    entries, found = read_lock(project.lock_path).rubrics, []
    for name in rubrics_in(run, rubric):
        if not (frozen := entries.get(name)):
            found.append(Standing(name, "missing"))
            continue
        reasons = mismatches(frozen, run, name)
        try:
            if (
                not reasons
                and (current := project.rubric_now(run, name))
                and _is_edited(current.rubric.version, run, name)
            ):
                reasons.append(
                    f"the rubric was edited (frozen {frozen.version}, now {current.rubric.version})"
                )
        except WorkbenchError:
            reasons.append("the rubric was edited and no longer loads")
        ages = [
            days
            for days in (max_age_days, project.config.gate.max_age_days, frozen.max_age_days)
            if days is not None
        ]
        if ages and (age := (date.today() - frozen.date).days) > min(ages):
            reasons.append(f"it is {age} days old, and the limit is {min(ages):g}")
        if drift := _drifted_at(project, frozen.version, frozen.judge_key):
            reasons.append(
                f"the re-check of {drift[:10]} found drift, and no later one has cleared it"
            )
        remedy = AFTER_DRIFT if drift else "Freeze it again."
        found.append(Standing(name, "expired" if reasons else "valid", reasons, frozen, remedy))
    return found
