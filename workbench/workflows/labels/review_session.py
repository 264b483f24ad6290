"""Reading a sample of a run, case by case, before there is any rubric."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from workbench.model.case import Case
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import storable
from workbench.model.label import NO_RUBRIC
from workbench.model.review import WHOLE_CASE, Note, Review, modes_in
from workbench.model.run import Run
from workbench.model.turns import count_turns
from workbench.store import cases, reviews, shown
from workbench.store.cases import Lot
from workbench.store.samples import Draw
from workbench.workflows.labels.reviews import Reviews, draws_of, record_draws
from workbench.workflows.labels.sorting import ModeNames, editing
from workbench.workflows.project import Project, login_name


class ReviewSession:
    """One rater's way through the shuffle of a run. Each step is stored at once.

    `case` is the case to read, and None at the end. It comes with no verdict, label or metadata.
    """

    def __init__(
        self,
        project: Project,
        run: str | Run | None = None,
        rater: str | None = None,
        *,
        rows: Sequence[int] | None = None,
    ) -> None:
        """With `rows`, just those cases are read. They are no sample, and count in no rate."""
        project.require_writable()
        self.project, self.run = project, project.run(run)
        self.rater, self.is_queue = rater or login_name(), rows is None
        self._ahead = self._shuffled() if rows is None else iter(cases.lots(project.db, rows))
        self._reached: list[Lot] = []
        self._place = 0
        self._last_turn = WHOLE_CASE
        self.case: Case | None = None
        self._go_to(self._first_unread() if self.is_queue else 0)

    def _shuffled(self) -> Iterator[Lot]:
        db, run = self.project.db, self.run
        if not cases.first(db, run.id).has_text:
            return iter(())
        return heapq.merge(*(cases.shuffled(db, run.id, rubric) for rubric in run.rubrics))

    def _first_unread(self) -> int:
        """The place of the first case that the rater has not read as a part of the sample."""
        drawn = {one.case_id for one in draws_of(self.project, self.run).get("queue", ())}
        read = {
            row
            for row, given in Reviews(self.project, self.run).by_row.items()
            if any(review.rater == self.rater for review in given)
        }
        for place, lot in enumerate(self._ahead):
            self._reached.append(lot)
            if lot.row not in read or lot.case_id not in drawn:
                return place
        return len(self._reached)

    def _go_to(self, place: int) -> None:
        if place == len(self._reached):
            lot = next(self._ahead, None)
            self._reached += [lot] if lot else []
        self._place, self._last_turn, self.case = place, WHOLE_CASE, None
        if place < len(self._reached):
            self.case = cases.get(self.project.db, self._reached[place].row)[0]
            self.case.details.pop("metadata", None)  # a column may well hold someone's verdict

    @property
    def number(self) -> int:
        """Of the case that is being read, from 1."""
        return self._place + 1

    @property
    def review(self) -> Review | None:
        """The rater's own, of the case that is being read."""
        return reviews.by_rater(self.project.db, self.case.key, self.rater) if self.case else None

    @property
    def notes(self) -> list[Note]:
        review = self.review
        return review.notes if review else []

    def _current(self) -> Case:
        if not self.case:
            raise WorkbenchError("Every case is reviewed.")
        return self.case

    @contextmanager
    def _editing(self) -> Iterator[Review]:
        case = self._current()
        if not case.answer_hash:
            raise WorkbenchError(f"The app gave no output for case '{case.id}'.")
        with editing(self.project, case.key, self.rater) as review:
            yield review
            # Cases are read in order to write a rubric, so they test no judge that is made later.
            shown.add(self.project.db, self.rater, "comparison", [(case.text_key, NO_RUBRIC)])
            if self.is_queue:
                drawn = Draw(case.id, case.text_key, case.question_key)
                record_draws(self.project, self.run, "queue", [drawn])

    def fine(self) -> None:
        """Say that nothing went wrong in this case, and go on."""
        if self.notes:
            raise WorkbenchError("This case has a note or a failure mode. Take those back first.")
        self.go_on()

    def go_on(self) -> None:
        """Leave this case as read, with the notes that it has."""
        with self._editing():
            pass
        self._go_to(self._place + 1)

    def back(self) -> bool:
        """Go back one case, if there is one. What was said of it can then be changed."""
        if not self._place:
            return False
        self._go_to(self._place - 1)
        return True

    def note(self, text: str, turn: int = WHOLE_CASE) -> None:
        """Write the note on the case, or on one of its turns. An empty text removes it."""
        text = storable(text).strip()
        if not 0 <= turn <= count_turns(self._current()):
            raise WorkbenchError(f"This case has no turn {turn}.")
        if not (text or self.review):
            return  # nothing was said, so the case is not read yet
        with self._editing() as review:
            review.note_on(turn).text = text
        self._last_turn = turn if text else WHOLE_CASE

    def toggle_mode(self, name: str) -> None:
        """Put the case into a failure mode, with the note just written, or take it out again."""
        with self._editing() as review:
            mode = ModeNames(self.project).spelled(storable(name))
            if mode in modes_in([review]):
                for note in review.notes:
                    note.leave(mode)
            else:
                review.note_on(self._last_turn).join([mode])
