"""Reading a sample before there is a rubric: fine, a note, or a failure mode."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding

from workbench.model.case import Case
from workbench.model.review import WHOLE_CASE, Note
from workbench.tui.answering import AnsweringPage
from workbench.tui.dialogs import Form
from workbench.tui.pane import Pane
from workbench.tui.picking import ModeChoice
from workbench.views import modes, texts
from workbench.views.blocks import Block, Para, Table
from workbench.views.words import counted
from workbench.workflows.labels.review_session import ReviewSession
from workbench.workflows.labels.reviews import Reviews, size_of
from workbench.workflows.labels.sorting import ModeNames


class ReviewPage(AnsweringPage):
    ABOUT = (
        "Read cases in random order, and write down what goes wrong in each. "
        "Notes of one kind make a failure mode. Read on until twenty cases bring no new mode. "
        "Each step is stored at once."
    )
    BINDINGS = [
        Binding("p", "fine", "Fine", tooltip="Nothing went wrong; go to the next case"),
        Binding("enter", "next", "Next", tooltip="Keep the notes, and go to the next case"),
        Binding("n", "note", "Note", tooltip="Write or change the note on this case"),
        Binding("t", "turn_note", "Turn note", tooltip="Write a note on the turn in view"),
        Binding("m", "mode", "Mode", tooltip="Put the case into a failure mode, or take it out"),
        Binding("a", "all_modes", "All modes", tooltip="Count and sort the modes; draft a rubric"),
        Binding("u", "back", "Back", tooltip="Go back one case, to change what you said"),
    ]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.session: ReviewSession | None = None
        self.findings = Pane("findings", more="a: all modes")
        self.findings.can_focus = False
        self._notes: list[Note] = []  # the rater's, on the case that is shown
        self._found: Reviews | None = None
        self._back: str | None = None

    def parts(self) -> ComposeResult:
        yield from (self.pane, self.findings)

    def load(
        self, rows: Sequence[int] | None = None, back: str | None = None, **options: Any
    ) -> None:
        bench, self._back, self._found = self.bench, back, None
        if bench.project.is_read_only:
            self.session = None
            self.show_empty(
                "This project is read-only, so no note could be stored. a lists the modes."
            )
            return
        if rows is not None or not self._can_go_on():
            self.session = ReviewSession(bench.project, self.run, bench.rater, rows=rows)
        self.remove_class("empty")
        self.show_asked()

    def _can_go_on(self) -> bool:
        """Whether the case that was on the screen before is still the one to show."""
        session, run = self.session, self.run
        if not (session and session.is_queue):
            return False
        return (session.run, session.rater) == (run, self.bench.rater)

    @property
    def asked(self) -> Case | None:
        return self.session.case if self.session else None

    def show_asked(self) -> None:
        session = self.session
        assert session
        case, self._notes = session.case, session.notes
        if case:
            place = f"{session.number:,} of {size_of(self.run):,}" if session.is_queue else "Picked"
            self.pane.read(case, partial(self._view, case, self._notes), f"{place} · {case.id}")
            self.await_painting()
        elif self._back:
            self.bench.go(self._back)
        elif session.number == 1:
            self.pane.show([Para("These cases have no outputs to read.")], "")
        else:
            self.pane.show([Para("Every case is reviewed. Press a for the failure modes.")], "Done")
        self._show_findings(self._found)
        self.fetch(self._read_findings, self._show_findings)
        self.update_bars()

    def _view(self, case: Case, notes: list[Note], raw: bool) -> Iterator[Block]:
        yield from texts.texts(case, raw, notes)
        yield from texts.context(case, raw)

    def _read_findings(self) -> Reviews:
        found = Reviews(self.bench.project, self.run)
        _ = found.since_new_mode  # worked out here, where no key waits for it
        return found

    def _show_findings(self, found: Reviews | None) -> None:
        self._found = found
        blocks: list[Block] = [texts.note_on_top(note) for note in self._notes]
        title = "Findings"
        if found:
            counts = [(f"{len(rows):,}", mode) for mode, rows in found.rows_by_mode.items()]
            title = f"{len(found.by_row):,} read · {counted(len(counts), 'mode')}"
            if found.unsorted:
                title += f" · {counted(len(found.unsorted), 'note')} to sort"
            blocks.append(modes.saturation(found.since_new_mode))
            if counts and self.has_class("wide"):
                blocks.append(Table(("Cases", "Failure mode"), counts, numbers=(0,)))
        self.findings.show(blocks, title)
        self.findings.refresh(layout=True)

    def offers(self, action: str) -> bool:
        if action == "all_modes":
            return bool(self.bench.current)
        if not (self.session and super().offers(action)):
            return False
        if action == "back":
            return self.session.number > 1
        applies = {
            "fine": not self._notes,
            "next": bool(self._notes),
            "turn_note": bool(self.pane.turn),
        }
        return bool(self.asked) and applies.get(action, True)

    def action_fine(self) -> None:
        assert self.session
        self.once(self.session.fine)

    def action_next(self) -> None:
        assert self.session
        self.once(self.session.go_on)

    def action_back(self) -> None:
        assert self.session
        self.once(self.session.back)

    def action_note(self, turn: int = WHOLE_CASE) -> None:
        session = self.session
        assert session
        earlier = next((note.text for note in self._notes if note.turn == turn), "")
        form = Form(
            f"Note on turn {turn}" if turn else "Note on the case",
            {"Note": (earlier.replace("\n", " / "), "what went wrong")},
        )

        def keep(typed: list[str]) -> None:
            session.note(typed[0], turn)
            self.show_asked()

        self.bench.ask(form.add_class("low"), keep)

    def action_turn_note(self) -> None:
        self.action_note(self.pane.turn)

    def action_mode(self) -> None:
        session = self.session
        assert session
        own = [mode for note in self._notes for mode in note.modes]

        def toggle(name: str) -> None:
            session.toggle_mode(name)
            self.show_asked()

        known = list(ModeNames(self.bench.project))
        self.bench.ask(ModeChoice("Failure mode", known, own), toggle)

    def action_all_modes(self) -> None:
        self.bench.go("modes")
