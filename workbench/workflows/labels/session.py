"""Labelling: one case after another, each label stored before the meter moves."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from time import monotonic

from workbench.files import values
from workbench.model.case import Case
from workbench.model.clock import now, seconds_since
from workbench.model.digest import draw
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import OTHER_SIDE, PASS_FAIL, Judgment, classes
from workbench.model.label import Label, Origin
from workbench.model.rubric import Rubric
from workbench.model.run import RubricUse, Run
from workbench.model.scoring import total
from workbench.stats import agreement as stats
from workbench.store import cases, labels, marks, runs
from workbench.store.database import transaction
from workbench.workflows.labels.agreement import Agreement, Pairs
from workbench.workflows.labels.evidence import ROUND, Blindness
from workbench.workflows.labels.opinion import SAMPLE, Opinion, Panel, in_force, opinion
from workbench.workflows.project import Project, login_name, rubrics_in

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


@dataclass
class Meter:
    agreement: Agreement
    history: list[float]  # kappa after each of the last labels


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
        """With `rows`, just those cases are labelled, and marked with `origin`: such labels enter no estimate."""
        self.project, self.run, self.rater = project, project.run(run), rater or login_name()
        self.db, self.rubric, self.show_meter = project.db, rubric, show_meter
        self.blindness = Blindness(project, self.run, self.rater)
        names, sizes = rubrics_in(self.run, rubric), runs.case_counts(self.db, self.run.id)
        self.size = sum(sizes[name] for name in names) if rows is None else len(rows)
        self.is_queue = rows is None
        self._use = self.run.rubrics[names[0]]
        self._rubrics = {name: project.rubric_then(self.run, name) for name in names}
        self._home = runs.home(self.db)
        self._meter_was_shown = False
        self._pairs, self._history = Pairs(), deque[float](maxlen=HISTORY)
        self._done: set[int] = set()
        self._given: list[tuple[int, Origin, Label | None]] = []  # for undo; None stands for a skip
        self._returned: list[tuple[int, Origin]] = []
        self._load(names)
        self._start_sitting()
        self.goal = self._goal()
        self._upcoming = self._queue() if rows is None else ((row, origin) for row in rows)
        self.task: Task | None = None
        self._advance()

    @property
    def done(self) -> int:
        return (
            len(self._done)
            if self.is_queue
            else sum(label is not None for *_, label in self._given)
        )

    @property
    def needs_break(self) -> bool:
        return self._in_sitting > 0 and self._in_sitting % BREAK_AFTER == 0

    def _goal(self) -> int:
        if not self.is_queue:
            return self.size
        goal = self.blindness.goal()
        if self.rubric and goal > self.done:  # this queue reaches further than the whole run's
            self.blindness.seal_ahead(goal - self.done, self.rubric)
        return min(goal, self.size)

    def _load(self, names: list[str]) -> None:
        panel = Panel(self.project, self.run, self.rater, strict=False)
        earlier = []
        for _, case, _ in panel.cases(names):
            history = [label for label in case.labels if label.answer_hash == case.answer_hash]
            for label in in_force(history, SAMPLE):
                self._done.add(case.row)
                if label.held_at or not label.held_out:
                    earlier.append(
                        (label.created, case.row, opinion([label]), case.verdict, case.overall)
                    )
        earlier.sort()
        for number, (_, _, person, verdict, overall) in enumerate(earlier):
            self._pairs.add(person, verdict, overall)
            if number >= len(earlier) - HISTORY:
                self._note_history()
        # Undo reaches back into earlier sittings.
        for recent, _ in cases.some(
            self.db, [row for _, row, *_ in earlier[-HISTORY:]] if self.is_queue else []
        ):
            self._given += [
                (recent.row, "queue", x)
                for x in in_force(self.blindness.own_labels(recent), ("queue",))
            ]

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
        reviews = list(marks.in_run(self.db, self.rater, "review", self.run.id))
        fresh = (
            row
            for row, _ in self.blindness.queue(self.rubric)
            if row not in self._done and row not in skipped
        )
        for number, row in enumerate(fresh, 1):
            yield row, "queue"
            if reviews and number % REVIEW_EVERY == 0:
                yield reviews.pop(), "review"
        yield from ((row, "review") for row in reviews)
        for row in marks.in_run(self.db, self.rater, "skipped", self.run.id):
            if row not in self._done:
                yield row, "queue"

    def _advance(self) -> None:
        self.task = None
        while upcoming := (self._returned.pop() if self._returned else next(self._upcoming, None)):
            case = cases.get(self.db, upcoming[0])[0]
            rubric = self._rubrics.get(case.rubric)
            is_example = self.is_queue and rubric and case.answer_hash in rubric.example_hashes
            if case.rubric in self._rubrics and case.answer_hash and not is_example:
                self.task = self._as_task(case, rubric, upcoming[1])
                return

    def _as_task(self, case: Case, rubric: Rubric | None, origin: Origin) -> Task:
        use = self.run.rubrics[case.rubric]
        swapped = use.kind == "pair" and draw(f"{self.rater} {case.id}") % 2 == 1
        shown = case.swapped() if swapped else case
        shown.answer_hash = case.answer_hash
        shown.details.pop("metadata", None)
        note = marks.get(self.db, self.rater, "note", case.key) or ""
        return Task(shown, use, rubric, origin, swapped, note, monotonic())

    def _current(self) -> Task:
        if not self.task:
            raise WorkbenchError("Every case is labelled.")
        return self.task

    def give(
        self, verdict: str | None = None, *, scores: Mapping[str, float] | float | None = None
    ) -> None:
        """A verdict on the case as shown; or scores by criterion (1 or 0 under pass/fail); or a single score."""
        task = self._current()
        label = Label(
            self.rater, task.case.rubric, *task.case.key, note=task.note, origin=task.origin
        )
        label.verdict, label.overall, label.scores = _worked_out(task, verdict, scores)
        label.seconds = round(monotonic() - task.started, 2)
        with transaction(self.db):
            self._store(task.case, label)
            marks.remove(
                self.db,
                self.rater,
                "review" if task.origin == "review" else "skipped",
                [task.case.key],
            )
        self._in_sitting += 1
        self._given.append((task.case.row, task.origin, label))
        self._count(task.case, label, +1)
        if self.is_queue and self.goal < self.done < self.size:
            self.goal = self.blindness.ask_for(ROUND - 1, self.rubric)
        self._advance()

    def _store(self, case: Case, label: Label) -> None:
        if self._has_rested():
            self._sitting, self._in_sitting = now(), 0
        label.blind = label.origin != "review" and self.blindness.is_blind(case)
        label.created = self._last_label = now()
        label.sitting, label.home, label.answers_run = (
            self._sitting,
            self._home,
            self.run.answers_run,
        )
        # A moving meter gives the verdict away, so what follows this label on this case is not blind.
        if (
            self.show_meter
            and self.is_queue
            and (j := cases.get(self.db, case.row)[1])
            and not j.error
        ):
            label.held_at = label.created
        labels.append(self.db, label)

    def _count(self, case: Case, label: Label, times: int) -> None:
        if label.origin != "queue":
            return
        (self._done.add if times > 0 else self._done.discard)(case.row)
        judgment = cases.get(self.db, case.row)[1] or Judgment()
        self._pairs.add(opinion([label]), judgment.verdict, judgment.overall, times)
        if times > 0:
            self._note_history()
        elif self._history:
            self._history.pop()

    def _note_history(self) -> None:
        self._history.append(stats.point(stats.kappa, self._pairs.matrix(self._use)) or 0.0)

    def skip(self) -> None:
        """The case comes back at the end of the queue."""
        task = self._current()
        if task.origin == "queue":
            with transaction(self.db):
                marks.add(self.db, self.rater, "skipped", [task.case.key])
        self._given.append((task.case.row, task.origin, None))
        self._advance()

    def undo(self) -> bool:
        """Go back one case and take its label back; the label stays on record. False if there is none."""
        if not self._given:
            return False
        row, origin, label = self._given[-1]
        case = cases.get(self.db, row)[0]
        if label:
            with transaction(self.db):
                self._store(case, Label(self.rater, case.rubric, *case.key, origin=origin))
                if origin == "review" and self.is_queue:
                    marks.add(self.db, self.rater, "review", [case.key])
            self._count(case, label, -1)
            self._in_sitting = max(0, self._in_sitting - 1)
        self._given.pop()
        if self.task:
            self._returned.append((self.task.case.row, self.task.origin))
        self._returned.append((row, origin))
        self._advance()
        return True

    def note(self, text: str) -> None:
        """For the case on screen. It is kept at once, and goes with the label."""
        task = self._current()
        task.note = text.strip()
        with transaction(self.db):
            marks.add(self.db, self.rater, "note", [task.case.key], task.note)

    def meter(self) -> Meter:
        """The rater against the judge. From here on, these labels could shape a rubric."""
        if not (self.show_meter and self._meter_was_shown):
            labels.hold_against_verdicts(self.db, self.run.id, self.rater)
            self._meter_was_shown = self.show_meter
        return Meter(self._pairs.figures(self._use), list(self._history))

    def toggle_meter(self) -> None:
        self.show_meter, self._meter_was_shown = not self.show_meter, False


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
        if verdict not in classes(use.kind):
            raise WorkbenchError(f"A label here is one of {', '.join(classes(use.kind))}.")
        return Opinion(OTHER_SIDE[str(verdict)] if task.swapped else verdict, None, None)
    if not isinstance(scores, Mapping):
        if use.low is None or use.high is None or not use.low <= scores <= use.high:
            raise WorkbenchError(f"{scores:g} is not a score on this rubric's scale.")
        return Opinion(None, scores, None)
    if not rubric or use.kind == "pair":
        raise WorkbenchError("This rubric takes no labels by criterion.")
    given = {criterion.name: scores.get(criterion.name) for criterion in rubric.criteria}
    for criterion in rubric.criteria:
        low, high = criterion.scale if use.kind == "scores" else (0, 1)
        if (score := given[criterion.name]) is None or not low <= score <= high:
            raise WorkbenchError(f"{criterion.name} needs a score from {low} to {high}.")
    own = {name: float(scores[name]) for name in given}
    if use.kind == "scores":
        own, overall, verdict = total(rubric, task.case, own)
        return Opinion(verdict, overall, own)
    return Opinion("pass" if all(own.values()) else "fail", None, own)
