"""A rater's queue, and the seals that keep its next cases blind. Screens see cases only through these."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import islice

from workbench.model.case import AnswerKey, Case
from workbench.model.label import Label
from workbench.model.run import Run
from workbench.store import cases, labels, marks, runs
from workbench.store.database import transaction
from workbench.workflows.labels.opinion import SAMPLE, in_force
from workbench.workflows.project import Project, rubrics_in

ROUND = 50  # labels that a rater is asked for at a time


def spent_rows(project: Project, run: Run, rubric: str) -> set[int]:
    """The cases that could have shaped the run's rubric version or judge. Nobody's label on them certifies it."""
    if not run.judge_key:
        return set()
    first_ran = runs.first_run(project.db, run.rubrics[rubric].version, run.judge_key)
    return labels.spent_rows(project.db, run.id, rubric, first_ran)


class Blindness:
    def __init__(self, project: Project, run: Run, rater: str) -> None:
        self.project, self.run, self.rater = project, run, rater
        self._seen: set[AnswerKey] = set()

    @property
    def asked(self) -> bool:
        """Whether the rater has answered "label first, or show everything?". Until then, cases are sealed."""
        return marks.labels_first(self.project.db, self.rater) is not None

    def answer(self, labels_first: bool) -> None:
        with transaction(self.project.db):
            marks.set_labels_first(self.project.db, self.rater, labels_first)

    def own_labels(self, case: Case) -> list[Label]:
        return [
            label for label in labels.of_case(self.project.db, case) if label.rater == self.rater
        ]

    def labelled_rows(self, rubric: str | None = None) -> set[int]:
        """The cases that the rater's queue is done with."""
        return {
            case.row
            for name in rubrics_in(self.run, rubric)
            for case in labels.by_case(self.project.db, self.run.id, name, self.rater)
            if in_force(
                [label for label in case.labels if label.answer_hash == case.answer_hash], SAMPLE
            )
        }

    def queue(self, rubric: str | None = None) -> Iterator[tuple[int, AnswerKey]]:
        """One shuffle of the run, the same for every rater, so that their labels overlap. Spent cases come last."""
        if not cases.first(
            self.project.db, self.run.id
        ).has_text:  # a file of labels and verdicts alone
            return
        names = rubrics_in(self.run, rubric)
        spent = {row for name in names for row in spent_rows(self.project, self.run, name)}
        for are_spent in (False, True) if spent else (False,):
            streams = [cases.shuffled(self.project.db, self.run.id, name) for name in names]
            yield from (
                (row, key) for _, row, key in heapq.merge(*streams) if (row in spent) == are_spent
            )

    def goal(self) -> int:
        """How many labels on this run the rater is working towards."""
        stored = marks.goal(self.project.db, self.rater, self.run.answers_run)
        return stored[0] if stored else self.ask_for(ROUND)

    def ask_for(self, fresh: int, rubric: str | None = None) -> int:
        """Set the goal this many blind labels ahead, and seal the cases on the way. Returns the goal."""
        with transaction(self.project.db):
            goal = self.seal_ahead(fresh, rubric)
            marks.set_goal(self.project.db, self.rater, self.run.answers_run, goal, unsealed=False)
        return goal

    def seal_ahead(self, fresh: int, rubric: str | None) -> int:
        """Returns how many labels the rater will have once the newly sealed cases are done."""
        db, done = self.project.db, self.labelled_rows(rubric)
        ahead, unseen = 0, list[AnswerKey]()
        for row, key in self.queue(rubric):
            if len(unseen) == fresh:
                break
            if row not in done:
                ahead += 1
                if marks.get(db, self.rater, "seen", key) is None:
                    unseen.append(key)
        half = sum(runs.case_counts(db, self.run.id).values()) // 2
        with transaction(db):
            marks.add(db, self.rater, "sealed", islice(unseen, half))
        return len(done) + ahead

    def sealed(self) -> set[int]:
        """The rows whose verdict and other raters' labels must not show."""
        db = self.project.db
        if (labels_first := marks.labels_first(db, self.rater)) is False:
            return set()
        self.goal()
        if (
            labels_first is None
        ):  # the offer is for the next cases, however many the rater has labelled
            self.seal_ahead(ROUND, None)
        if (goal := marks.goal(db, self.rater, self.run.answers_run)) and goal[1]:
            return set()
        rows = marks.in_run(db, self.rater, "sealed", self.run.id)
        return {case.row for case, _ in cases.some(db, rows) if not in_force(self.own_labels(case))}

    def unseal(self) -> None:
        db = self.project.db
        with transaction(db):
            marks.set_goal(db, self.rater, self.run.answers_run, self.goal(), unsealed=True)

    def note_seen(self, shown: Iterable[Case]) -> None:
        """These cases' verdicts are on screen: a label given from now on is not blind."""
        if fresh := [case for case in shown if case.key not in self._seen]:
            db = self.project.db
            with transaction(db):
                marks.add(db, self.rater, "seen", [case.key for case in fresh])
                for case in fresh:
                    labels.hold_one(db, case.rubric, case.key)
            self._seen.update(case.key for case in fresh)

    def is_blind(self, case: Case) -> bool:
        seen = marks.get(self.project.db, self.rater, "seen", case.key) is not None
        return not seen and not any(label.held_at for label in self.own_labels(case))
