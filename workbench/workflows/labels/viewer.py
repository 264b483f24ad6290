"""What a rater may see, and which cases come next for them.

The next cases of their queue are sealed, unless they choose otherwise.

A label is blind unless its rater was shown a verdict on that text. Whoever hands one out says so
with `Viewer.record`. Nothing else here that only looks takes the write lock.
"""

import heapq
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from workbench.model.case import Case
from workbench.model.digest import draw
from workbench.model.run import Run
from workbench.store import cases, labels, marks, samples, shown
from workbench.store.cases import Lot
from workbench.store.database import noting
from workbench.store.labels import LabelledCase
from workbench.store.marks import Goal
from workbench.workflows.labels.evidence import is_tuning
from workbench.workflows.labels.opinion import UNPICKED, in_force
from workbench.workflows.project import Project, login_name, rubrics_in

ROUND = 50  # labels that a rater is asked for at a time
LONGEST_STRETCH = 4  # labels that are asked for, at most, to get one test label


class Ahead(NamedTuple):
    goal: int  # how many labels the rater will have at the end of this stretch of the queue
    to_seal: list[int]  # text keys


class Viewer:
    """One rater at one run: their queue, what is sealed for them, and what they were shown."""

    def __init__(
        self, project: Project, run: Run, rater: str | None = None, keeps_seals: bool = True
    ) -> None:
        """Commands and reports keep no seals: they show everything, and record that they did."""
        self.project, self.run, self.keeps_seals = project, run, keeps_seals
        self.rater = rater or login_name()

    def record(self, verdicts: Iterable[int] = (), compared: Iterable[LabelledCase] = ()) -> None:
        """Note what the rater is shown: verdicts, by text key, and whether labels differ."""
        db = self.project.db
        # A judge's reasoning bears on any question. A label's agreement bears only on its own.
        seen = {(key, shown.ANY_RUBRIC) for key in verdicts}
        read = set()
        for case in compared:
            given = in_force(label for label in case.labels if label.origin != "key")
            if given and case.has_verdict:
                read.add((case.text_key, case.rubric))
                if any(label.rater == self.rater for label in given):
                    seen.add((case.text_key, case.rubric))
        seen = {text for text in seen if not self.has_seen(*text)}
        read = {(key, rubric) for key, rubric in read if not shown.compared_at(db, key)}
        if seen or read:
            with noting(db):
                shown.add(db, self.rater, "verdict", seen)
                shown.add(db, self.rater, "comparison", read)

    def has_seen(self, text_key: int, rubric: str) -> bool:
        return shown.seen_at(self.project.db, self.rater, text_key, rubric) is not None

    def is_blind(self, case: Case) -> bool:
        """Whether a label given now would be. A worked example shows its verdict to everybody."""
        key = case.text_key
        return not self.has_seen(key, case.rubric) and key not in self._worked_examples

    @cached_property
    def _worked_examples(self) -> set[int]:
        return {
            example.as_case().text_key
            for name in self.run.rubrics
            for rubric in self.project.rubric_in_every_version(self.run, name)
            for example in rubric.worked_examples
        }

    def labelled(self, rubric: str | None, origins: Collection[str] | None) -> set[int]:
        """The rows of the cases that the rater has labelled."""
        return {
            case.row
            for name in rubrics_in(self.run, rubric)
            for case in labels.by_case(self.project.db, self.run, name, self.rater)
            if in_force(case.labels, origins)
        }

    @cached_property
    def _drawn_before(self) -> list[Lot]:
        """The cases that the queue drew from earlier outputs, in the order of the first shuffle."""
        db, run = self.project.db, self.run
        return sorted(
            lot for name in run.rubrics for lot in samples.drawn_from_earlier_outputs(db, run, name)
        )

    @cached_property
    def revisited(self) -> dict[int, Lot]:
        """One round of the cases that were drawn before, by row. On them the two apps compare."""
        return {lot.row: lot for lot in self._drawn_before[:ROUND]}

    def _shuffled(self, rubric: str) -> Iterable[Lot]:
        lots = cases.shuffled(self.project.db, self.run.id, rubric)
        if not any(lot.rubric == rubric for lot in self._drawn_before):
            return lots
        # The cases that the app may be fitted to crowd the old shuffle's start. A new one
        # gives them just their share.
        outputs = self.run.outputs[rubric]
        rest = (lot for lot in lots if lot.row not in self.revisited)
        return sorted(Lot(draw(f"{outputs} {lot.case_id}"), *lot[1:]) for lot in rest)

    def queue(self, rubric: str | None) -> Iterator[Lot]:
        """The revisited cases, and then one shuffle. All raters get the same, so that they overlap.

        Tuning cases at its start come last, if they are in the sample already. No other case is
        moved, since the sample would then lack just those.
        """
        db, names = self.project.db, rubrics_in(self.run, rubric)
        if not cases.first(db, self.run.id).has_text:  # a file of labels and verdicts alone
            return
        yield from (lot for lot in self.revisited.values() if lot.rubric in names)
        in_sample = {
            drawn.case_id
            for name in names
            for drawn in samples.of_outputs(db, name, self.run.outputs[name]).get("queue", ())
        }
        past_the_start, moved = set(), []
        for lot in heapq.merge(*map(self._shuffled, names)):
            is_early = lot.rubric not in past_the_start and lot.case_id in in_sample
            if is_early and is_tuning(self.project, self.run, lot.text_key, lot.rubric):
                moved.append(lot)
            else:
                past_the_start.add(lot.rubric)
                yield lot
        yield from moved

    def _could_test(self, lot: Lot) -> bool:
        """Whether this rater's label on the case could test the judge."""
        text = lot.text_key, lot.rubric
        is_used = self.has_seen(*text) or is_tuning(self.project, self.run, *text)
        return not is_used and lot.row not in self.revisited

    def _ahead(self, fresh: int, rubric: str | None) -> Ahead:
        """The stretch of the queue that holds this many more test labels, within reason."""
        done = self.labelled(rubric, UNPICKED)
        to_label = (lot for lot in self.queue(rubric) if lot.row not in done)
        stretch, tests = [], 0
        for lot in islice(to_label, LONGEST_STRETCH * fresh):
            stretch.append(lot)
            if self._could_test(lot):
                tests += 1
            if tests == fresh:
                break
        if tests < fresh:
            stretch = stretch[:fresh]  # there are not so many, so one round will do
        unseen = [lot.text_key for lot in stretch if not self.has_seen(lot.text_key, lot.rubric)]
        half = sum(self.run.answered.values()) // 2
        return Ahead(len(done) + len(stretch), unseen[:half])

    def goal(self) -> int:
        """How many labels on this run the rater is working towards. The first call sets it."""
        stored = marks.goal(self.project.db, self.rater, self.run)
        return stored.labels if stored else self.ask_for(ROUND)

    def ask_for(self, fresh: int, rubric: str | None = None) -> int:
        """Set the goal this many blind labels ahead, and seal the cases on the way."""
        goal = self.seal_ahead(fresh, rubric)
        with noting(self.project.db):
            marks.set_goal(self.project.db, self.rater, self.run, Goal(goal, unsealed=False))
        return goal

    def seal_ahead(self, fresh: int, rubric: str | None) -> int:
        """Seal the next cases. Returns how many labels the rater will have once they are done."""
        ahead = self._ahead(fresh, rubric)
        with noting(self.project.db):
            marks.seal(self.project.db, self.rater, ahead.to_seal)
        return ahead.goal

    @property
    def asked(self) -> bool:
        """Whether the rater has answered "label first, or show everything?"."""
        return marks.labels_first(self.project.db, self.rater) is not None

    def answer(self, labels_first: bool) -> None:
        self.seal_ahead(ROUND, None)
        with noting(self.project.db):
            marks.set_labels_first(self.project.db, self.rater, labels_first)

    def unseal(self) -> None:
        goal = Goal(self.goal(), unsealed=True)
        with noting(self.project.db):
            marks.set_goal(self.project.db, self.rater, self.run, goal)

    @cached_property
    def sealed(self) -> set[int]:
        """The rows whose verdicts, and other raters' labels, must not show."""
        db = self.project.db
        labels_first, goal = (
            marks.labels_first(db, self.rater),
            marks.goal(db, self.rater, self.run),
        )
        if not self.keeps_seals or labels_first is False or (goal and goal.unsealed):
            return set()
        if self.run.status == "unjudged" and labels.raters(db, self.run.id).keys() <= {self.rater}:
            return set()  # nobody else has said anything
        keys = marks.seals(db, self.rater)
        if labels_first is None or goal is None:  # until they choose, the next round is kept safe
            keys.update(self._ahead(ROUND, None).to_seal)
        done = self.labelled(None, None)
        return {
            lot.row
            for lot in cases.with_texts(db, self.run.id, keys)
            if lot.row not in done and not self.has_seen(lot.text_key, lot.rubric)
        }
