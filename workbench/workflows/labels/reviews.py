"""What raters have found in a run's outputs, and which of those cases are a sample of it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from workbench.model.case import AnswerKey
from workbench.model.digest import digest
from workbench.model.label import NO_RUBRIC, Source
from workbench.model.review import WHOLE_CASE, Note, Review, modes_in
from workbench.model.run import Run
from workbench.store import cases, labels, reviews, samples
from workbench.store.samples import Draw
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.labels.opinion import in_force
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.project import Project

ENOUGH = 20  # cases in a row without a new mode, after which reading on seldom finds one


@dataclass(slots=True)
class Noted:
    """A note, with the case that it is on."""

    row: int
    key: AnswerKey
    rater: str
    note: Note
    is_of_a_label: bool = False  # it was written beside a label, and is in no review yet

    @property
    def case_id(self) -> str:
        case_id, _ = self.key
        return case_id


def outputs_of(run: Run) -> str:
    """One hash of all the run's outputs, whichever rubrics they stand under."""
    hashes = sorted(run.outputs.values())
    return hashes[0] if len(hashes) == 1 else digest(*hashes, length=20)


def size_of(run: Run) -> int:
    """How many of the run's cases have an output to read."""
    return sum(run.answered.values())


def record_draws(project: Project, run: Run, source: Source, draws: Collection[Draw]) -> None:
    """Add cases to the sample that is read without a rubric."""
    samples.add_to(project.db, NO_RUBRIC, outputs_of(run), size_of(run), source, draws)


def draws_of(project: Project, run: Run) -> dict[Source, list[Draw]]:
    return samples.of_outputs(project.db, NO_RUBRIC, outputs_of(run))


class Reviews:
    """Every rater's reviews of a run's answers. A case is in a mode if anybody put it there."""

    def __init__(
        self, project: Project, run: Run, hidden: Collection[tuple[int, str]] = ()
    ) -> None:
        """`hidden` holds the row and the rater of any reviews that are to be left out."""
        self.project, self.run = project, run
        self.by_row: defaultdict[int, list[Review]] = defaultdict(list)  # in the order of reading
        self.keys: dict[int, AnswerKey] = {}
        held_out = labels.held_out(project.db)
        for key, review, row in reviews.in_run(project.db, run.id):
            if (review.rater, key) not in held_out and (row, review.rater) not in hidden:
                self.by_row[row].append(review)
                self.keys[row] = key

    @cached_property
    def sources(self) -> dict[int, Source]:
        """How each case of the sample came into it. Cases that someone picked are not in it."""
        rows = {case_id: row for row, (case_id, _) in self.keys.items()}
        found: dict[int, Source] = {}
        # Sorted, the queue comes last, and so has the last word.
        for source, draws in sorted(draws_of(self.project, self.run).items()):
            if source != "file" or len(draws) == size_of(self.run):
                found |= {rows[one.case_id]: source for one in draws if one.case_id in rows}
        return found

    @cached_property
    def rows_by_mode(self) -> dict[str, list[int]]:
        """The cases of each mode, the commonest mode first."""
        found = defaultdict(list)
        for row, given in self.by_row.items():
            for mode in modes_in(given):
                found[mode].append(row)
        return dict(sorted(found.items(), key=lambda item: (-len(item[1]), item[0])))

    @cached_property
    def review_notes(self) -> list[Noted]:
        return [
            Noted(row, self.keys[row], review.rater, note)
            for row, given in self.by_row.items()
            for review in given
            for note in review.notes
        ]

    @cached_property
    def notes(self) -> list[Noted]:
        """Those of the reviews, and then those that stand beside labels which are no pass."""
        return self.review_notes + self._notes_of_labels()

    @cached_property
    def unsorted(self) -> list[Noted]:
        """The notes that tell of a fault, and are in no mode yet."""
        return [noted for noted in self.notes if noted.note.is_unsorted]

    def in_mode(self, mode: str | None) -> list[Noted]:
        """The notes of a mode. For None, those that are in no mode yet."""
        return [one for one in self.notes if mode in one.note.modes] if mode else self.unsorted

    @cached_property
    def since_new_mode(self) -> int:
        """How many cases of the sample were read after the last that brought, or may bring, one."""
        first_cases = {rows[0] for rows in self.rows_by_mode.values()}
        news = first_cases | {noted.row for noted in self.unsorted}
        later = takewhile(lambda row: row not in news, reversed(self.by_row))
        return sum(row in self.sources for row in later)

    def _notes_of_labels(self) -> list[Noted]:
        if not labels.any_note(self.project.db):
            return []
        have_notes = {(noted.row, noted.rater) for noted in self.review_notes}
        found = []
        for case in Evidence(self.project, self.run).cases:
            for label in in_force(case.labels):
                is_a_fault = self.run.kind.outcome(label.verdict) != "pass"
                is_new = (case.row, label.rater) not in have_notes
                if label.note and is_a_fault and is_new and label.origin != "key":
                    note = Note(WHOLE_CASE, label.note)
                    found.append(Noted(case.row, label.key, label.rater, note, is_of_a_label=True))
        return found


class NoteShelf:
    """Hands out notes. One by a rater who has also labelled the case gives that label away."""

    def __init__(self, viewer: Viewer) -> None:
        self.viewer = viewer

    @cached_property
    def _telling(self) -> set[tuple[int, str]]:
        """The row and the rater of each label by someone else."""
        viewer = self.viewer
        others = labels.raters(viewer.project.db, viewer.run.id).keys() - {viewer.rater}
        labelled = Evidence(viewer.project, viewer.run).cases if others else []
        return {
            (case.row, label.rater)
            for case in labelled
            for label in case.labels
            if label.rater in others
        }

    @cached_property
    def sealed(self) -> set[tuple[int, str]]:
        """The row and the rater of each review that must not show."""
        return {(row, rater) for row, rater in self._telling if row in self.viewer.sealed}

    def may_read(self, noted: Noted) -> bool:
        return (noted.row, noted.rater) not in self.sealed

    def hand_out(self, notes: Iterable[Noted]) -> list[Noted]:
        """Those of the notes that the viewer may read. What they give away is recorded."""
        shown = list(filter(self.may_read, notes))
        rows = [noted.row for noted in shown if (noted.row, noted.rater) in self._telling]
        self.viewer.record(lot.text_key for lot in cases.lots(self.viewer.project.db, rows))
        return shown
