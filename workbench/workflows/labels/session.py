"""Labelling: one case after another, each label stored before the meter moves."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic
from typing import NamedTuple

from workbench.files import values
from workbench.model.case import Case
from workbench.model.clock import now, seconds_since
from workbench.model.digest import draw
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import OTHER_SIDE, PASS_FAIL
from workbench.model.label import Label, Origin, Stratum
from workbench.model.rubric import Criterion, Rubric
from workbench.model.run import RubricUse, Run
from workbench.model.scoring import total
from workbench.stats import agreement as stats
from workbench.store import cases, labels, marks, runs, samples
from workbench.store.cases import Lot
from workbench.store.database import transaction
from workbench.store.labels import LabelledCase
from workbench.store.samples import Draw
from workbench.workflows.labels.agreement import Agreement, Pairs
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.labels.opinion import UNPICKED, Opinion, in_force, opinion
from workbench.workflows.labels.viewer import ROUND, Viewer
from workbench.workflows.project import Project, rubrics_in

BREAK_AFTER = 25  # labels in one sitting
BREAK_SECONDS = 300  # a pause that ends a sitting
REVIEW_EVERY = 4  # fresh cases between two that come back for a second look
HISTORY = 60


@dataclass
class Task:
    """A case as the rater sees it: no verdict, no metadata, and a pair in random order."""

    case: Case
    use: RubricUse
    rubric: Rubric | None
    origin: Origin
    swapped: bool
    note: str
    started: float
    answers: dict[str, float] = field(default_factory=dict)  # on the criteria so far: 1 or 0

    @property
    def criteria(self) -> list[Criterion]:
        """Those that a rater answers one by one, as the judge does."""
        return self.rubric.asked_alone if self.rubric else []

    @property
    def next_criterion(self) -> Criterion | None:
        return next((one for one in self.criteria if one.name not in self.answers), None)


@dataclass
class Meter:
    agreement: Agreement
    history: list[float]  # kappa after each of the last labels


class Step(NamedTuple):
    """One case that the rater has dealt with, kept for undo."""

    row: int
    origin: Origin
    label: Label | None  # None stands for a skip
    is_earlier: bool = False  # from before this session


class LabelSession:
    def __init__(
        self,
        project: Project,
        run: str | Run | None = None,
        rater: str | None = None,
        *,
        rubric: str | None = None,
        show_meter: bool = True,
        rows: Sequence[int] | None = None,
        origin: Origin = "picked",
    ) -> None:
        """With `rows`, just those cases are labelled, as `origin`. They are no sample."""
        project.require_writable()
        self.project, self.db, self.run = project, project.db, project.run(run)
        self.viewer = Viewer(project, self.run, rater)
        self.rater, self.rubric, self.show_meter = self.viewer.rater, rubric, show_meter
        names, sizes = rubrics_in(self.run, rubric), runs.case_counts(self.db, self.run.id)
        self.size = sum(sizes[name] for name in names) if rows is None else len(rows)
        self.is_queue = rows is None
        self._use = self.run.rubrics[names[0]]
        self._rubrics = {name: project.rubric_then(self.run, name) for name in names}
        self._home = runs.home(self.db)
        self._rows, self._origin = rows, origin
        self._begin()

    def _begin(self) -> None:
        """Take up the work where the database has it."""
        rows, origin, rubric = self._rows, self._origin, self.rubric
        self._pairs, self._history = Pairs(), deque[float](maxlen=HISTORY)
        self._done = self.viewer.labelled(rubric, UNPICKED)
        self._given: list[Step] = []
        self._returned: list[tuple[int, Origin]] = []
        self._reached: list[Lot] = []  # by the queue, and not yet recorded as drawn
        self._undrawn: dict[int, LabelledCase] = {}  # with a label, which counts once it is drawn
        self._unshown: dict[int, LabelledCase] = {}  # counted, but not yet shown by the meter
        self._load()
        self._start_sitting()
        self.goal = self._goal()
        self._upcoming = self._queue() if rows is None else ((row, origin) for row in rows)
        self.task: Task | None = None
        self._advance()

    @property
    def done(self) -> int:
        if self.is_queue:
            return len(self._done)
        return sum(step.label is not None for step in self._given)

    @property
    def needs_break(self) -> bool:
        return self._in_sitting > 0 and self._in_sitting % BREAK_AFTER == 0

    def _goal(self) -> int:
        if not self.is_queue:
            return self.size
        goal = self.viewer.goal()
        if self.rubric and goal > self.done:  # this queue reaches further than the whole run's
            self.viewer.seal_ahead(goal - self.done, self.rubric)
        return min(goal, self.size)

    def _load(self) -> None:
        """Set the meter to the rater's part of the sample, and let undo reach back into it."""
        evidence = Evidence(self.project, self.run, self.rubric, self.rater)
        self._undrawn = {case.row: case for case in evidence.cases}
        earlier = [drawn for drawn in evidence.drawn if drawn.given]
        earlier.sort(key=lambda drawn: drawn.given[0].created)
        for number, drawn in enumerate(earlier):
            case, (label,) = self._undrawn.pop(drawn.case.row), drawn.given
            is_recent = number >= len(earlier) - HISTORY
            self._count(case, label, with_history=is_recent)
            if is_recent and self.is_queue and label.origin == "queue":
                self._given.append(Step(case.row, "queue", label, is_earlier=True))

    def _start_sitting(self) -> None:
        recent = labels.latest_of(self.db, self.rater, 500)
        self._last_label = recent[0].created if recent else ""
        self._sitting = recent[0].sitting if recent else None
        self._in_sitting = sum(
            label.sitting == self._sitting and not label.is_undo for label in recent
        )
        if self._has_rested():
            self._in_sitting = 0

    def _has_rested(self) -> bool:
        return not self._last_label or seconds_since(self._last_label) > BREAK_SECONDS

    def _queue(self) -> Iterator[tuple[int, Origin]]:
        """Fresh cases with second looks mixed in, and at the end those that were skipped."""
        skipped = marks.in_run(self.db, self.rater, "skipped", self.run.id)
        reviews = sorted(marks.in_run(self.db, self.rater, "review", self.run.id))
        fresh = 0
        for lot in self.viewer.queue(self.rubric):
            self._reached.append(lot)
            if lot.row in self._done or lot.row in skipped:
                continue
            yield lot.row, "queue"
            fresh += 1
            if reviews and fresh % REVIEW_EVERY == 0:
                yield reviews.pop(), "review"
        yield from ((row, "review") for row in reviews)
        for row in sorted(marks.in_run(self.db, self.rater, "skipped", self.run.id)):
            if row not in self._done:
                yield row, "queue"

    def _advance(self) -> None:
        self.task = None
        while not self.task:
            upcoming = self._returned.pop() if self._returned else next(self._upcoming, None)
            if not upcoming:
                break
            row, origin = upcoming
            case = cases.get(self.db, row)[0]
            rubric = self._rubrics.get(case.rubric)
            is_example = self.is_queue and rubric and case.answer_hash in rubric.example_hashes
            if case.rubric in self._rubrics and case.answer_hash and not is_example:
                self.task = self._as_task(case, rubric, origin)
        self._record_draws()

    def _record_draws(self, answered: Task | None = None) -> None:
        """Add what the queue has reached to the sample.

        That begins with a first answer, or when the queue finds every case labelled already.
        """
        begins = answered.case.rubric if answered and answered.origin == "queue" else None
        for rubric in {lot.rubric for lot in self._reached}:
            has_begun = rubric == begins or samples.has_queue(self.db, self.run, rubric)
            if self.task and not has_begun:
                continue
            lots = [lot for lot in self._reached if lot.rubric == rubric]
            with transaction(self.db):
                draws = [self._as_draw(lot) for lot in lots]
                samples.add(self.db, self.run, rubric, "queue", draws)
                marks.seal(self.db, self.rater, [lots[-1].text_key])
            self._reached = [lot for lot in self._reached if lot.rubric != rubric]
            for lot in lots:
                if lot.row in self._undrawn:
                    case = self._undrawn.pop(lot.row)
                    for label in in_force(case.labels, UNPICKED):
                        self._count(case, label)

    def _as_draw(self, lot: Lot) -> Draw:
        stratum: Stratum = "revisited" if lot.row in self.viewer.revisited else "all"
        return Draw(lot.case_id, lot.text_key, lot.question_key, stratum)

    def _as_task(self, case: Case, rubric: Rubric | None, origin: Origin) -> Task:
        use = self.run.rubrics[case.rubric]
        swapped = use.kind.name == "pair" and draw(f"{self.rater} {case.id}") % 2 == 1
        shown = case.swapped() if swapped else case
        shown.answer_hash = case.answer_hash
        shown.details.pop("metadata", None)
        note = marks.note_on(self.db, self.rater, case)
        return Task(shown, use, rubric, origin, swapped, note, monotonic())

    @contextmanager
    def _step(self) -> Iterator[None]:
        """Store all of a step in one commit, or else stay where the database is."""
        has_begun = False
        try:
            with transaction(self.db):
                has_begun = True
                yield
        except BaseException:
            if has_begun:
                self._begin()
            raise

    def _current(self, case_id: str | None = None) -> Task:
        if not self.task:
            raise WorkbenchError("Every case is labelled.")
        if case_id not in (None, self.task.case.id):
            raise WorkbenchError(f"Case '{case_id}' is not the one that is being labelled.")
        return self.task

    def give(
        self,
        verdict: str | None = None,
        *,
        scores: Mapping[str, float] | float | None = None,
        case: str | None = None,
    ) -> None:
        """Label the case as shown: with a verdict, with scores by criterion, or with one score.

        Under pass and fail a criterion's score is 1 or 0. `case` is the id of the case that the
        rater saw, so that a late or repeated answer cannot land on the next one.
        """
        task = self._current(case)
        said = _worked_out(task, verdict, scores)
        label = Label(self.rater, task.case.rubric, *task.case.key, origin=task.origin)
        label.verdict, label.overall, label.scores = said.verdict, said.overall, said.scores
        label.note = task.note
        label.seconds = round(monotonic() - task.started, 2)
        labelled = labels.without_labels(self.db, self.run, task.case.id)
        labelled.labels = [label]
        with self._step():
            self._take(task, label, labelled)

    def answer(self, verdict: str, case: str | None = None) -> None:
        """Pass or fail the next criterion. The last, or one on the whole, gives the label."""
        task = self._current(case)
        criterion = task.next_criterion
        if not criterion or verdict not in PASS_FAIL:
            self.give(verdict, case=case)
            return
        answers = task.answers | {criterion.name: float(verdict == "pass")}
        if len(answers) == len(task.criteria):
            self.give(scores=answers, case=case)
        else:
            task.answers = answers

    def _take(self, task: Task, label: Label, labelled: LabelledCase) -> None:
        self._record_draws(answered=task)
        self._store(task.case, label)
        if task.origin == "review":
            marks.remove(self.db, self.rater, "review", task.case)
        # A moving meter tells whether the label differs, and so does a verdict seen before.
        if (self.show_meter and self.is_queue) or not label.blind:
            self.viewer.record(compared=[labelled])
        self._in_sitting += 1
        self._given.append(Step(task.case.row, task.origin, label))
        if task.origin == "queue":
            self._done.add(task.case.row)
            self._count(labelled, label)
        if self.is_queue and self.goal < self.done < self.size:
            self.goal = self.viewer.ask_for(ROUND - 1, self.rubric)
        self._advance()

    def _store(self, case: Case, label: Label) -> None:
        if self._has_rested():
            self._sitting, self._in_sitting = now(), 0
        label.blind = label.origin != "review" and self.viewer.is_blind(case)
        label.created = self._last_label = now()
        label.sitting, label.home = self._sitting, self._home
        labels.append(self.db, label, case.text_key)

    def _count(self, case: LabelledCase, label: Label, with_history: bool = True) -> None:
        self._pairs.add(opinion([label]), case.verdict, case.overall, case.cluster)
        self._unshown[case.row] = case
        if with_history:
            self._history.append(stats.point(stats.kappa, self._pairs.matrix(self._use)) or 0.0)

    def _discount(self, case: Case, label: Label) -> None:
        brief = labels.without_labels(self.db, self.run, case.id)
        self._pairs.add(opinion([label]), brief.verdict, brief.overall, brief.cluster, times=-1)
        self._done.discard(case.row)
        self._unshown.pop(case.row, None)
        if self._history:
            self._history.pop()

    def skip(self, case: str | None = None) -> None:
        """The case comes back at the end of the queue. Until then it counts against the judge."""
        task = self._current(case)
        with self._step():
            if task.origin == "queue":
                self._record_draws(answered=task)
                marks.add(self.db, self.rater, "skipped", task.case)
            self._given.append(Step(task.case.row, task.origin, None))
            self._advance()

    def undo(self) -> bool:
        """Go back one case, if there is one, and take its label back. That stays on record.

        In the middle of a case, it takes back the answer on the last criterion.
        """
        if self.task and self.task.answers:
            self.task.answers.popitem()
            return True
        if not self._given:
            return False
        with self._step():
            self._take_back(self._given[-1])
        return True

    def _take_back(self, step: Step) -> None:
        case, judgment = cases.get(self.db, step.row)
        if step.label:
            if step.is_earlier and judgment:  # a total seen since may have given it away
                self.viewer.record(verdicts=[case.text_key])
            self._store(case, Label(self.rater, case.rubric, *case.key, origin=step.origin))
            if step.origin == "review" and self.is_queue:
                marks.add(self.db, self.rater, "review", case)
            if step.origin == "queue":
                self._discount(case, step.label)
            self._in_sitting = max(0, self._in_sitting - 1)
        self._given.pop()
        if self.task:
            self._returned.append((self.task.case.row, self.task.origin))
        self._returned.append((step.row, step.origin))
        self._advance()

    def note(self, text: str) -> None:
        """Keep a note on the case on screen. It is stored at once, and goes with the label."""
        task = self._current()
        task.note = text.strip()
        with transaction(self.db):
            marks.add(self.db, self.rater, "note", task.case, task.note)

    def meter(self) -> Meter:
        """The rater against the judge, label by label. That makes them tuning labels."""
        self.viewer.record(compared=self._unshown.values())
        self._unshown.clear()
        return Meter(self._pairs.figures(self._use), list(self._history))

    def toggle_meter(self) -> None:
        self.show_meter = not self.show_meter


def typed_score(name: str, text: str) -> float:
    """A number as people type it, or yes and no as 1 and 0."""
    if (score := values.number(text)) is not None:
        return score
    if (said := values.verdict(text, {})) not in PASS_FAIL:
        raise WorkbenchError(f"{name} needs an answer.")
    return float(said == "pass")


def _worked_out(
    task: Task, verdict: str | None, scores: Mapping[str, float] | float | None
) -> Opinion:
    use, rubric = task.use, task.rubric
    if scores is None:
        if verdict not in use.kind.classes:
            raise WorkbenchError(f"A label here is one of {', '.join(use.kind.classes)}.")
        return Opinion(OTHER_SIDE[str(verdict)] if task.swapped else verdict, None, None)
    if not isinstance(scores, Mapping):
        if use.low is None or use.high is None or not use.low <= scores <= use.high:
            raise WorkbenchError(f"{scores:g} is not a score on this rubric's scale.")
        return Opinion(None, scores, None)
    if not rubric or use.kind.name == "pair":
        raise WorkbenchError("This rubric takes no labels by criterion.")
    given = {criterion.name: scores.get(criterion.name) for criterion in rubric.criteria}
    for criterion in rubric.criteria:
        low, high = criterion.scale if use.kind.name == "scores" else (0, 1)
        if (score := given[criterion.name]) is None or not low <= score <= high:
            raise WorkbenchError(f"{criterion.name} needs a score from {low} to {high}.")
    own = {name: float(scores[name]) for name in given}
    if use.kind.name == "scores":
        own, overall, verdict = total(rubric, task.case, own)
        return Opinion(verdict, overall, own)
    return Opinion("pass" if all(own.values()) else "fail", None, own)
