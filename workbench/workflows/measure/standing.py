"""Whether a frozen calibration covers a run."""

from dataclasses import dataclass, field
from datetime import date, datetime

from workbench.files.settings import read_lock
from workbench.model.case import AnswerKey
from workbench.model.digest import digest
from workbench.model.errors import WorkbenchError
from workbench.model.frozen import Frozen
from workbench.model.run import ONE_FILE, RECORDED, THRESHOLD, Run, comparable_key
from workbench.store import judgments, tuning
from workbench.workflows.project import Project, rubrics_in

AFTER_DRIFT = "Judge the run anew with `workbench run RUN --fresh`, freeze, and re-check."
NAME_THE_JUDGE = (
    "If one judge gave both, import both files with --judge NAME, and freeze under that name."
)


@dataclass
class Standing:
    rubric: str
    state: str  # valid, missing or expired
    reasons: list[str] = field(default_factory=list)
    frozen: Frozen | None = None
    remedy: str = ""


def fingerprint(key: AnswerKey) -> str:
    return digest(*key, length=10)


def frozen_verdicts(frozen: Frozen) -> dict[str, str]:
    """The verdict that each test case got, by the case's fingerprint."""
    return {mark: verdict for verdict, marks in frozen.verdicts.items() for mark in marks.split()}


def drift_of(
    project: Project, version: str, judge_key: str, frozen: Frozen | None
) -> datetime | None:
    """When a re-check found drift that none has cleared since: by the lock, or by this database."""
    found = []
    if frozen and frozen.drift and (frozen.version, frozen.judge_key) == (version, judge_key):
        found.append(frozen.drift)
    last = tuning.last_recheck(project.db, version, judge_key) if project.exists else None
    if last and last.drifted:
        found.append(datetime.fromisoformat(last.at))
    return max(found, default=None)


def edited_version(project: Project, run: Run, name: str) -> str | None:
    """The rubric's version now, if that is not the one under which the run was judged."""
    current = project.rubric_now(run, name)
    if current and run.rubrics[name].version not in (current.rubric.version, RECORDED):
        return current.rubric.version
    return None


def mismatches(frozen: Frozen, run: Run, name: str) -> list[str]:
    """How the run's rubric, judge or app differs from what was frozen."""
    found = []
    version = run.rubrics[name].version
    if version != frozen.version:
        found.append(f"the rubric changed (frozen {frozen.version}, judged with {version})")
    other_models = set(run.models) - set(frozen.models)
    other_settings = set(run.sent) - set(frozen.sent)
    if not frozen.outputs:  # a lock of format 1 does not tell the threshold of recorded scores
        other_settings = {
            setting for setting in other_settings if not setting.startswith(THRESHOLD)
        }
    if comparable_key(run.judge, run.judge_key) != comparable_key(frozen.judge, frozen.judge_key):
        if run.judge == frozen.judge:
            found.append("the judge's settings changed")
        else:
            found.append(f"the judge is {run.judge}, not {frozen.judge}")
    elif other_models:
        found.append(f"{min(other_models)} answered, not {' or '.join(frozen.models)}")
    elif other_settings:
        found.append(f"it was judged with other settings ({min(other_settings)})")
    if run.app_model != frozen.app_model:
        now, then = (model or "not declared" for model in (run.app_model, frozen.app_model))
        found.append(f"the app's model is {now}, and was {then}")
    return found


def is_another_file(home: Project, frozen: Frozen, run: Run, name: str) -> bool:
    """A judge that nobody named is known only by its verdicts, so it vouches only for those."""
    if not any(str(key).startswith(ONE_FILE) for key in (run.judge_key, frozen.judge_key)):
        return False
    if frozen.outputs:
        return (frozen.judge_key, frozen.outputs) != (run.judge_key, run.outputs[name])
    # A lock of format 1 tells no more than the verdicts on its test cases.
    results = judgments.results(home.db, run.id, name)
    own = {fingerprint((case.case_id, case.answer_hash)): case.verdict for case in results}
    return not frozen_verdicts(frozen).items() <= own.items()


def standings(
    project: Project,
    run: Run,
    rubric: str | None = None,
    max_age_days: float | None = None,
    home: Project | None = None,
) -> list[Standing]:
    """One for each of the run's rubrics. `home` holds the run, if that stands in for a file."""
    entries, found = read_lock(project.lock_path).rubrics, []
    for name in rubrics_in(run, rubric):
        frozen = entries.get(name)
        if not frozen:
            found.append(Standing(name, "missing"))
            continue
        reasons, remedy = mismatches(frozen, run, name), "Freeze it again."
        if not reasons and is_another_file(home or project, frozen, run, name):
            reasons, remedy = ["it was frozen on another file of verdicts"], NAME_THE_JUDGE
        if not reasons:
            reasons = _edits(home or project, frozen, run, name)
        limits = max_age_days, project.config.gate.max_age_days, frozen.max_age_days
        limit = min((days for days in limits if days is not None), default=None)
        age = (date.today() - frozen.date).days
        if limit is not None and age > limit:
            reasons.append(f"it is {age} days old, and the limit is {limit:g}")
        drift = drift_of(project, frozen.version, frozen.judge_key, frozen)
        if drift:
            reasons.append(
                f"the re-check of {drift.date()} found drift, and no later one has cleared it"
            )
            remedy = AFTER_DRIFT
        found.append(Standing(name, "expired" if reasons else "valid", reasons, frozen, remedy))
    return found


def _edits(project: Project, frozen: Frozen, run: Run, name: str) -> list[str]:
    try:
        now = edited_version(project, run, name)
    except WorkbenchError:
        return ["the rubric was edited and no longer loads"]
    return [f"the rubric was edited (frozen {frozen.version}, now {now})"] if now else []
