"""The failure modes by frequency: naming, merging and splitting them, and drafting a rubric."""

from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding

from workbench.model.errors import WorkbenchError
from workbench.model.judgment import class_key
from workbench.tui import tasks
from workbench.tui.dialogs import Choice, Form
from workbench.tui.page import Page
from workbench.tui.picking import ModeChoice, Ticks
from workbench.tui.rows import Cells, Rows
from workbench.tui.suggesting import start_suggesting
from workbench.views import modes, terminal
from workbench.views.blocks import Block, Heading, Para, Span
from workbench.views.words import counted, short
from workbench.workflows.labels import sorting
from workbench.workflows.labels.reviews import Noted, NoteShelf, Reviews
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.measure.modes import Mode, Modes, modes_of
from workbench.workflows.rubrics.from_modes import free_name, rubric_from_modes

AXIS = 21
COLUMNS = (
    ("Failure mode", 0),
    ("Cases", -5),
    ("Rate ", -13),
    ("0%" + "100%".rjust(AXIS - 2), AXIS),
)
THEN = "Enter judges the run with it. After that, 3 labels fresh cases and 5 edits the rubric."
UNSORTED = "(notes in no mode)"


class ModesPage(Page):
    TAB = "review"
    ABOUT = (
        "The failure modes, the commonest first. A rate is the share of the whole run, estimated "
        "from the sample that was reviewed, with its 95% interval. Names hold for all runs."
    )
    BINDINGS = [
        Binding(
            "enter", "notes", "Notes", tooltip="Read the notes with their cases, and sort them"
        ),
        Binding("r", "rubric", "Rubric", tooltip="Draft a rubric with a criterion for each mode"),
        Binding("d", "describe", "Describe", tooltip="Say what goes wrong; a judge will be told"),
        Binding("a", "suggest", "Suggest", tooltip="Ask a model to propose modes for the notes"),
        Binding("n", "rename", "Rename"),
        Binding("m", "merge", "Merge", tooltip="Merge this mode into another"),
        Binding("s", "split", "Split", tooltip="Move several of these notes to another mode"),
        Binding("escape", "back", "Back", tooltip="Go back to reading cases"),
    ]

    found: Modes
    read: Reviews

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.rows = Rows(self._preview)

    def parts(self) -> ComposeResult:
        yield from (self.rows, self.pane)

    def load(self, select: str | None = None, **options: Any) -> None:
        if not (self.rows.count and self.read.run.id == self.run.id):
            self.show_empty("Working …")
        self.fetch(self._count, partial(self._show, select))

    def _count(self) -> tuple[Reviews, Modes]:
        read = Reviews(self.bench.project, self.run)
        return read, modes_of(read, Viewer(self.bench.project, self.run, self.bench.rater))

    def _show(self, select: str | None, counted: tuple[Reviews, Modes]) -> None:
        self.read, self.found = counted
        names = [mode.name for mode in self.found.modes]
        count = len(names) + bool(self.found.unsorted)
        if not count:
            self.show_empty("There is no note or failure mode yet. Press Esc, and read some cases.")
            return
        self.remove_class("empty")
        self.rows.name_as(modes.reviewed(self.found))
        cursor = names.index(select) if select in names else self.rows.cursor
        self.rows.show(COLUMNS, count, self._cells, cursor)
        self.rows.focus()

    def _mode_at(self, index: int) -> Mode | None:
        """None in the last row, which has the notes that are in no mode."""
        return self.found.modes[index] if index < len(self.found.modes) else None

    @property
    def mode(self) -> Mode | None:
        return self._mode_at(self.rows.cursor)

    def _cells(self, index: int) -> Cells:
        mode = self._mode_at(index)
        if not mode:
            cases = {noted.row for noted in self.read.unsorted}
            return Span(UNSORTED, "warn"), f"{len(cases):,}", "", ""
        interval = terminal.axis(mode.rate, "share", AXIS)
        return mode.name, f"{mode.cases:,}", f"{short(mode.rate, 'share')} ", interval

    def _preview(self) -> None:
        mode = self.mode
        blocks: list[Block] = [Para(modes.headline(self.found)), *modes.cautions(self.found)]
        if mode:
            blocks.append(Heading(mode.name, f"{mode.in_sample:,} of n={mode.n:,}"))
            blocks += modes.examples_view(mode)
        else:
            advice = "Enter sorts them one by one, s several at once, and a asks a model."
            blocks += [Heading(counted(self.found.unsorted, "note")), Para(advice)]
        self.pane.show(blocks, "")
        self.update_bars()

    def offers(self, action: str) -> bool:
        if action == "back":
            return True
        if not super().offers(action):
            return False
        if action == "suggest":
            return self.found.unsorted > 0
        return action in ("notes", "split") or self.mode is not None

    def action_back(self) -> None:
        if self.bench.jobs.is_busy:
            self.bench.jobs.cancel()
        else:
            self.bench.go("review")

    def action_notes(self) -> None:
        self.bench.go("notes", mode=self.mode and self.mode.name)

    def action_suggest(self) -> None:
        start_suggesting(self.bench)

    def action_describe(self) -> None:
        mode = self.mode
        assert mode

        def describe(typed: list[str]) -> None:
            sorting.describe_mode(self.bench.project, mode.name, typed[0])
            self.enter()

        fields = {"It fails if": (mode.description, "the agent promises what it cannot know")}
        self.bench.ask(Form(f"Describe “{mode.name}”", fields), describe)

    def action_rename(self) -> None:
        assert self.mode
        form = Form("Rename the mode", {"Name": (self.mode.name, "")})
        self.bench.ask(form, lambda typed: self._rename(typed[0]))

    def action_merge(self) -> None:
        assert self.mode
        title = f"Merge “{self.mode.name}” into"
        self.bench.ask(ModeChoice(title, self._other_modes()), self._rename)

    def _other_modes(self) -> list[str]:
        known = sorting.ModeNames(self.bench.project)
        return [name for name in known if not self.mode or name != self.mode.name]

    def _rename(self, new: str) -> None:
        assert self.mode
        old = self.mode.name

        def rename(choice: int = 0) -> None:
            if choice == 0:
                self.enter(select=sorting.rename_mode(self.bench.project, old, new))

        if class_key(new) in map(class_key, self._other_modes()):
            text = f"All notes of “{old}” go to “{new}”, in every run."
            self.bench.ask(Choice("Merge the two?", ["Yes", "No"], text, keys="yn"), rename)
        else:
            rename()

    def action_split(self) -> None:
        name = self.mode.name if self.mode else None
        viewer = Viewer(self.bench.project, self.run, self.bench.rater)
        notes = NoteShelf(viewer).hand_out(self.read.in_mode(name))

        def move(chosen: list[Noted], into: str) -> None:
            sorting.sort_notes(self.bench.project, chosen, into=into, out_of=name)
            self.enter()

        def ticked(places: list[int]) -> None:
            chosen = [notes[place] for place in places]
            title = f"Move {counted(len(chosen), 'note')} to"
            self.bench.ask(ModeChoice(title, self._other_modes()), partial(move, chosen))

        options = [f"{noted.case_id}  {noted.note.text}" for noted in notes]
        if not options:
            raise WorkbenchError("These notes are sealed. On Cases, u unseals them.")
        self.bench.ask(Ticks("Split", options, "Tick the notes that belong together."), ticked)

    def action_rubric(self) -> None:
        project, names = self.bench.project, [mode.name for mode in self.found.modes]

        def draft(places: list[int]) -> None:
            chosen = [names[place] for place in places]
            drafted = rubric_from_modes(project, free_name(project, chosen), chosen, self.run)
            text = " ".join([*modes.drafted_sentences(drafted), THEN])
            tasks.start_run(self.bench, drafted.rubric, text)

        text = "Each mode that is ticked becomes a criterion, which a judge is asked on its own."
        self.bench.ask(Ticks("Draft a rubric", names, text, [self.rows.cursor]), draft)
