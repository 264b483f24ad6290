"""Notes and failure modes in a file: the columns `note` and `failure_modes`.

An export has the reviews whole in a cell of their own. The two columns repeat them for people,
and are news only where someone has changed them.
"""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from workbench.files import values
from workbench.files.fields import REVIEWS
from workbench.files.memory import Origin
from workbench.files.options import Reading
from workbench.files.source import Record
from workbench.files.verdicts import BARE_RATER, name_in, validated
from workbench.model.digest import digest
from workbench.model.json_text import as_text, storable
from workbench.model.label import Label
from workbench.model.names import composed
from workbench.model.review import (
    WHOLE_CASE,
    CaseReviews,
    Review,
    in_sight,
    mode_name,
    modes_in,
    says_fine,
)

NO_MODE = ("no", "nein", "false", "0", "pass")


def plain_cells(given: Iterable[Review], history: list[Label]) -> dict[str, str]:
    """The two columns for a case with these reviews and labels."""
    shown = in_sight(given, history)
    texts = [note.worded for review in shown for note in review.notes if note.text]
    latest = {label.rater: label for label in history if not label.held_out}
    # A label that was made from a review repeats that review's notes.
    lines = {line for text in texts for line in text.splitlines()}
    texts += [x.note for x in latest.values() if not lines.issuperset(x.note.splitlines())]
    cells = {"note": "\n".join(dict.fromkeys(texts))} if texts else {}
    if shown:
        cells["failure_modes"] = "|".join(modes_in(shown))
    return cells


def to_cells(told: CaseReviews, history: list[Label]) -> Record:
    cells: Record = plain_cells(told.reviews, history)
    if told.reviews:
        cells[REVIEWS] = {name: value for name, value in asdict(told).items() if value}
    return cells


def edits_of(review: Review) -> set[str]:
    """Its marks without their files: the same cells are one edit, wherever the file has moved."""
    return {mark.rpartition("/")[2] for mark in review.edits}


class ReviewReader:
    def __init__(self, origin: Origin, reading: Reading, is_export: bool) -> None:
        # A file of the same name in another folder may be a colleague's.
        file = str(origin.resolve()) if isinstance(origin, Path) else origin.digest
        self.file_mark = digest(storable(file), length=8) + "/"  # starts each edit read from it
        self.reading, self.is_export = reading, is_export
        self.has_reviews = self._has_modes = self._tells_fine_cases = False

    @property
    def silence_is_fine(self) -> bool:
        """Whether rows that say nothing were read too: the file has no other way of saying fine."""
        has_other_ways = self._tells_fine_cases or self.is_export or self.reading.random_sample
        return self._has_modes and not has_other_ways

    def fine_review(self) -> Review:
        return self._review_of(self.reading.rater or BARE_RATER, "", [])

    def read(
        self, fields: Record, labels: list[Label], has_mode_column: bool
    ) -> CaseReviews | None:
        """`labels` are those of the row. A note beside a new one is that label's."""
        if self.is_export:
            found = self._from_export(fields, labels)
        elif has_mode_column or ("note" in fields and not labels):
            found = self._from_cells(fields, labels)
        else:
            return None
        self.has_reviews |= found is not None
        return found

    def _rater(self, fields: Record, labels: list[Label]) -> str:
        """A review beside a label is that rater's, so that it is hidden whenever the label is."""
        if labels:
            return labels[0].rater
        return composed(name_in(fields.get("rater", ""))) or self.reading.rater or BARE_RATER

    def _from_cells(self, fields: Record, labels: list[Label]) -> CaseReviews | None:
        text, modes = _text_in(fields), _modes_in(fields)
        cell = fields.get("failure_modes")
        says_no_mode = cell in ("", []) or _is_no_mode(as_text(cell))
        if labels and not modes:
            text = ""  # it stays the label's, and may well be praise
        is_fine = not modes and (says_no_mode or says_fine(text) or bool(labels))
        self._has_modes |= bool(modes)
        self._tells_fine_cases |= is_fine
        if not (text or modes or is_fine):
            return None
        return CaseReviews([self._review_of(self._rater(fields, labels), text, modes)])

    def _review_of(self, rater: str, text: str, modes: list[str]) -> Review:
        review = Review(rater, edits=[self._mark(text, modes)])
        if text or modes:
            review.note_on(WHOLE_CASE).text = text
            review.note_on(WHOLE_CASE).join(modes)
        return review

    def _mark(self, text: str, modes: list[str]) -> str:
        """The same cells of the same file are the same edit, however often they are read."""
        return self.file_mark + digest(text, *modes, length=12)

    def _from_export(self, fields: Record, labels: list[Label]) -> CaseReviews | None:
        if fields.keys().isdisjoint(("note", "failure_modes", REVIEWS)):
            return None
        told = CaseReviews()
        if REVIEWS in fields:
            told = validated(CaseReviews, values.structured(fields[REVIEWS]), REVIEWS)
        history = [label for label in labels if label.created]
        new_labels = [label for label in labels if not label.created]
        exported, text = plain_cells(told.reviews, history), _text_in(fields)
        # A column that was cleared or cut out takes no note back.
        is_new_text = text.split() not in ([], exported.get("note", "").split())
        if not is_new_text:
            for label in new_labels:
                label.note = ""
        if is_new_text and not new_labels:
            self._edit_text(told, exported.get("note", ""), text)
        if "failure_modes" in fields:
            self._edit_modes(told, history, fields)
        return told if told.reviews else None

    def _edited(self, told: CaseReviews) -> Review:
        """The review that a change in a column goes to: the only one, or else the file's own."""
        rater = self.reading.rater or BARE_RATER
        if len(told.reviews) == 1 and not self.reading.rater:
            return told.reviews[0]
        if not any(review.rater == rater for review in told.reviews):
            told.reviews.append(Review(rater))
        return next(review for review in told.reviews if review.rater == rater)

    def _edit_text(self, told: CaseReviews, exported: str, text: str) -> None:
        """Take a changed `note` cell. A line that starts with "turn 3: " stays on that turn."""
        review = self._edited(told)
        note = review.note_on(WHOLE_CASE)
        lines = text.splitlines()
        elsewhere = set(exported.splitlines()) - set(note.text.splitlines())
        own = [line for line in lines if line not in elsewhere]
        for on_a_turn in (other for other in review.notes if other.turn and other.text):
            start = f"turn {on_a_turn.turn}: "
            first, *rest = on_a_turn.text.splitlines()
            edited = next((line for line in own if line.startswith(start)), None)
            if edited and start + first not in lines:
                on_a_turn.text = "\n".join([edited.removeprefix(start), *rest])
                own.remove(edited)
        note.text = "\n".join(own)
        review.edits.append(self._mark(text, []))

    def _edit_modes(self, told: CaseReviews, history: list[Label], fields: Record) -> None:
        shown, modes = in_sight(told.reviews, history), _modes_in(fields)
        exported = modes_in(shown)
        if values.items(fields["failure_modes"]) == exported:
            return
        for review in shown:
            for note in review.notes:
                note.modes = [mode for mode in note.modes if mode in modes]
        added = [mode for mode in modes if mode not in exported]
        edited = self._edited(told)
        if added:
            edited.note_on(WHOLE_CASE).join(added)
        for review in in_sight(told.reviews, history):
            review.edits.append(self._mark("", modes))


def _text_in(fields: Record) -> str:
    text = as_text(fields.get("note", "")).strip()
    return text if values.word(text) else ""


def _is_no_mode(name: str) -> bool:
    return says_fine(name) or values.word(name) in NO_MODE


def _modes_in(fields: Record) -> list[str]:
    named = values.items(fields.get("failure_modes", ""))
    faults = (name for name in named if values.word(name) and not _is_no_mode(name))
    return list(dict.fromkeys(map(mode_name, faults)))
