"""The notes of one failure mode, or those in none, each with its case. One key sorts a note."""

from functools import partial
from typing import Any

from textual.binding import Binding

from workbench.tui.picking import ModeChoice
from workbench.tui.rows import Cells
from workbench.tui.sealed import SealedPage
from workbench.views import cases
from workbench.views.words import counted
from workbench.workflows.labels.browser import Entry
from workbench.workflows.labels.reviews import Noted, NoteShelf, Reviews
from workbench.workflows.labels.sorting import ModeNames, sort_notes

COLUMNS = (("Case", 12), ("Turn", -4), ("Note", 0))
SEALED = "These notes would give away labels that are sealed. On Cases, u unseals them."


class NotesPage(SealedPage):
    TAB = "review"
    ABOUT = "Each note with the case that it is about. Sorting a note moves on to the next."
    BINDINGS = [
        Binding(
            "m", "mode", "Mode", tooltip="Move this note to a mode, or take it out of this one"
        ),
        Binding("enter", "zoom", "Zoom", tooltip="Give the case the whole screen, and back"),
        Binding("escape", "back", "Back", tooltip="Go back to the list of modes"),
    ]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.mode: str | None = None
        self.notes: list[Noted] = []

    def load(self, **options: Any) -> None:
        if "mode" in options:
            self.mode, self.rows.cursor = options["mode"], 0
        super().load()

    def fill(self) -> None:
        self.fetch(self._read, self._show)

    def _read(self) -> list[Noted]:
        notes = Reviews(self.bench.project, self.run).in_mode(self.mode)
        return NoteShelf(self.browser.viewer).hand_out(notes)

    def _show(self, notes: list[Noted]) -> None:
        self.notes = notes
        if not notes:
            if Reviews(self.bench.project, self.run).in_mode(self.mode):
                self.show_empty(SEALED)
            else:
                self.bench.go("modes")
            return
        self.rows.name_as(f"{self.mode or 'In no mode'} · {counted(len(notes), 'note')}")
        self.rows.show(COLUMNS, len(notes), self._cells, self.rows.cursor)

    def _cells(self, index: int) -> Cells:
        noted = self.notes[index]
        return noted.case_id, str(noted.note.turn or ""), noted.note.text or "(no text)"

    def case_rows(self, index: int) -> list[int]:
        return []  # no verdict is shown here

    def preview(self) -> None:
        noted = self.notes[self.rows.cursor]
        whole = self.entry(noted.row)
        whole.case.details.pop("metadata", None)  # a column may well hold someone's verdict
        # Another review may give a label away, and only this one is on record as shown.
        own = [review for review in whole.reviews if review.rater == noted.rater]
        entry = Entry(whole.case, reviews=own)
        self.pane.read(entry.case, partial(cases.entry_view, entry), noted.case_id)
        self.pane.go_to_turn(noted.note.turn)

    def offers(self, action: str) -> bool:
        return action == "back" or (super().offers(action) and self.rows.count > 0)

    def action_mode(self) -> None:
        project, noted = self.bench.project, self.notes[self.rows.cursor]

        def move(name: str) -> None:
            if name in noted.note.modes:
                sort_notes(project, [noted], out_of=name)
            else:
                sort_notes(project, [noted], into=name, out_of=self.mode)
            self.enter()

        known = list(ModeNames(project))
        self.bench.ask(ModeChoice("Move the note to", known, noted.note.modes), move)

    def key_escape(self) -> None:
        """Esc has a binding here, which also leaves the zoom."""

    def action_back(self) -> None:
        if self.has_class("zoomed"):
            self.action_zoom()
        else:
            self.bench.go("modes")
