"""Bringing a file's reviews into a project without losing a note, and telling an export of them."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from workbench.files.review_cells import edits_of
from workbench.model.case import AnswerKey, Case
from workbench.model.clock import now
from workbench.model.label import Source
from workbench.model.review import CaseReviews, Review, modes_in
from workbench.model.run import Run
from workbench.store import reviews
from workbench.store.samples import Draw
from workbench.workflows.labels.reviews import draws_of, outputs_of, record_draws, size_of
from workbench.workflows.labels.sorting import ModeNames
from workbench.workflows.project import Project
from workbench.workflows.reading import Staged


def take_reviews(project: Project, run: Run, part: Staged) -> list[str]:
    """Store a file's reviews, and the sample that they are. Returns what the user is told."""
    reader = part.reader.reviews
    if not reader.has_reviews:
        return []
    intake = Intake(project, reader.file_mark)
    drawn: defaultdict[Source, list[Draw]] = defaultdict(list)
    own_source: Source = "declared" if reader.reading.random_sample else "file"
    # Rows that were cut out of an export may be just those that were fine.
    is_whole = sum(part.stage.answered(run.id).values()) == size_of(run)
    outputs = outputs_of(run)
    for key, draw, told in part.stage.reviewed(run.id):
        if not told and reader.silence_is_fine:
            told = CaseReviews([reader.fine_review()])
            intake.taken_for_fine += 1
        if not told:
            continue
        intake.take(key, told)
        if draw:
            drawn[own_source].append(draw)
        if draw and is_whole and told.outputs == outputs:
            for source in told.drawn:
                drawn[source].append(draw)
    for source, draws in drawn.items():
        record_draws(project, run, source, draws)
    return list(intake.notices())


class Intake:
    """Takes in one file's reviews, and counts what became of them."""

    def __init__(self, project: Project, file_mark: str) -> None:
        self._db, self._file_mark, self._began = project.db, file_mark, now()
        self._names = ModeNames(project)
        self._described = reviews.descriptions(project.db)
        self.changed = self.replaced = self.merged = self.taken_for_fine = 0

    def take(self, key: AnswerKey, told: CaseReviews) -> None:
        self._describe(told)
        known = {review.rater: review for review in reviews.of_case(self._db, key)}
        for review in told.reviews:
            stored = known.get(review.rater)
            if stored and edits_of(review) <= edits_of(stored):
                continue
            for note in review.notes:
                note.modes = list(dict.fromkeys(map(self._names.spelled, note.modes)))
            if stored and not self._replaces(review, stored):
                self.merged += bool(stored.notes)
                review = _merged(stored, review)
            elif stored and stored.notes:
                self.replaced += 1
            review.created = review.created or self._began
            reviews.save(self._db, key, review)
            self.changed += 1

    def _replaces(self, review: Review, stored: Review) -> bool:
        """Whether it is a later state of the stored review, or its file's correction of it."""
        is_later = edits_of(stored) <= edits_of(review)
        marks = [*stored.edits, *review.edits]
        return is_later or all(mark.startswith(self._file_mark) for mark in marks)

    def _describe(self, told: CaseReviews) -> None:
        """Take the descriptions of modes that have none here."""
        for name, description in told.descriptions.items():
            mode = self._names.spelled(name)
            if mode not in self._described:
                self._described[mode] = description
                reviews.describe(self._db, mode, description)

    def notices(self) -> Iterator[str]:
        yield f"New or changed reviews: {self.changed:,}. `workbench modes` counts them."
        if self.taken_for_fine:
            yield (
                f"Rows with no note or failure mode count as read and fine: "
                f"{self.taken_for_fine:,}. A file that was only partly read says 'fine' "
                "on the good rows, so that its blank ones count as unread."
            )
        if self.replaced:
            yield f"Cases whose notes were replaced by their later state: {self.replaced:,}."
        if self.merged:
            yield f"Cases that had other notes here, and now have both: {self.merged:,}."


def _merged(stored: Review, other: Review) -> Review:
    """Two copies that were changed apart from each other, with all that either says."""
    for theirs in other.notes:
        ours = stored.note_on(theirs.turn)
        ours.join(theirs.modes)
        if ours.text in theirs.text:
            ours.text = theirs.text
        elif theirs.text not in ours.text:
            ours.text += f"\n{theirs.text}"
    stored.edits = list(dict.fromkeys([*stored.edits, *other.edits]))
    return stored


def reviews_to_export(project: Project, run: Run) -> Callable[[Case], CaseReviews]:
    """A function that tells, of each of the run's cases, its reviews and how it was drawn."""
    db = project.db
    if not reviews.any_in_run(db, run.id):
        return lambda _: CaseReviews()
    sources: defaultdict[str, list[Source]] = defaultdict(list)
    for source, draws in draws_of(project, run).items():
        for one in draws:
            sources[one.case_id].append(source)
    described, outputs = reviews.descriptions(db), outputs_of(run)

    def of_case(case: Case) -> CaseReviews:
        given = reviews.of_case(db, case.key)
        descriptions = {mode: described[mode] for mode in modes_in(given) if mode in described}
        return CaseReviews(given, descriptions, outputs, sources.get(case.id, []))

    return of_case
