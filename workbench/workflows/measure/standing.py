"""Whether a frozen calibration covers a run."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

from workbench.files.settings import read_lock
from workbench.model.case import AnswerKey
from workbench.model.digest import digest
from workbench.model.errors import WorkbenchError
from workbench.model.frozen import Frozen, lock_name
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
    criterion: str | None = None
    drifted: bool = False

    @property
    def name(self) -> str:
        return lock_name(self.rubric, self.criterion)


class Subject(NamedTuple):
    """What one calibration is of: a rubric of a run, or one of its criteria."""

    rubric: str
    criterion: str | None
    version: str  # under which the run was judged

    @property
    def name(self) -> str:
        return lock_name(self.rubric, self.criterion)


def whole_rubric(run: Run, name: str) -> Subject:
    return Subject(name, None, run.rubrics[name].version)


def criteria_of(home: Project, run: Run, name: str) -> list[Subject]:
    """The criteria of one of the run's rubrics that can be frozen alone."""
    rubric = home.rubric_then(run, name)
    if not rubric or rubric.version != run.rubrics[name].version:
        return []
    parts = {criterion.name: rubric.only(criterion.name) for criterion in rubric.asked_alone}
    return [Subject(name, criterion, part.version) for criterion, part in parts.items() if part]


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


def mismatches(frozen: Frozen, run: Run, version: str) -> list[str]:
    """How the run's rubric, judge or app differs from what was frozen."""
    found = []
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
    """One for each of the run's rubrics, or for each criterion where those were frozen alone.

    `home` holds the run, if that stands in for a file.
    """
    cover = Cover(project, home or project, run, max_age_days)
    return [standing for name in rubrics_in(run, rubric) for standing in cover.of_rubric(name)]


class Cover:
    """Holds the lock's entries against one run."""

    def __init__(
        self, project: Project, home: Project, run: Run, max_age_days: float | None
    ) -> None:
        self.project, self.home, self.run, self.max_age_days = project, home, run, max_age_days
        self.entries = read_lock(project.lock_path).rubrics

    def of_rubric(self, name: str) -> list[Standing]:
        whole = self._standing(whole_rubric(self.run, name))
        parts = [self._standing(subject) for subject in self._criteria(name)]
        if not any(part.frozen for part in parts):
            return [whole]
        # Drift is the judge's, so it counts under whichever entry it was found.
        if whole.state == "valid":
            return [whole, *(part for part in parts if part.drifted)]
        if whole.drifted:
            return [whole, *parts]
        if edited_version(self.home, self.run, name):
            why = [f"the rubric was edited after {self.run.name} was judged"]
            parts.append(Standing(name, "expired", why, remedy="Judge the run again."))
        return parts

    def _criteria(self, name: str) -> list[Subject]:
        if not any(frozen.criterion for frozen in self.entries.values()):
            return []
        try:
            self.home.rubric_now(self.run, name)
        except WorkbenchError:  # an edit that does not load leaves nothing to hold them against
            return []
        return criteria_of(self.home, self.run, name)

    def _standing(self, subject: Subject) -> Standing:
        project, name = self.project, subject.rubric
        frozen = self.entries.get(subject.name)
        if not frozen:
            return Standing(name, "missing", criterion=subject.criterion)
        reasons, remedy = mismatches(frozen, self.run, subject.version), "Freeze it again."
        is_this_judge = not reasons
        if not reasons and is_another_file(self.home, frozen, self.run, name):
            reasons, remedy = ["it was frozen on another file of verdicts"], NAME_THE_JUDGE
        if not reasons:
            reasons = self._edits(subject)
        limits = self.max_age_days, project.config.gate.max_age_days, frozen.max_age_days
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
        state = "expired" if reasons else "valid"
        drifted = bool(drift) and is_this_judge
        return Standing(name, state, reasons, frozen, remedy, subject.criterion, drifted)

    def _edits(self, subject: Subject) -> list[str]:
        try:
            now = edited_version(self.home, self.run, subject.rubric)
        except WorkbenchError:
            return ["the rubric was edited and no longer loads"]
        if now and subject.criterion:
            file = self.home.rubric_now(self.run, subject.rubric)
            part = file.rubric.only(subject.criterion) if file else None
            is_kept = part is not None and part.version == subject.version
            return [] if is_kept else ["the criterion, or what all criteria share, was edited"]
        return [f"the rubric was edited (frozen {subject.version}, now {now})"] if now else []
