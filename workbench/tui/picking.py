"""Dialogs for choosing from a list: a name that may be new, and several items at once."""

from collections.abc import Collection, Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from workbench.model.judgment import class_key
from workbench.tui.dialogs import Dialog, text_input
from workbench.tui.rows import Cells, Rows
from workbench.views.blocks import Span


class ModeChoice(Dialog[str]):
    """Gives the name of a failure mode. Typing narrows the list, or names a new one."""

    BINDINGS = [Binding("down", "move(1)", show=False), Binding("up", "move(-1)", show=False)]
    KEYS = "↑↓ move · Enter choose · Esc back"

    def __init__(self, title: str, modes: Sequence[str], ticked: Collection[str] = ()) -> None:
        super().__init__(title)
        self.add_class("low")  # the case stays in sight
        self._modes, self._ticked = modes, ticked
        self._field, self._rows = text_input(placeholder="type a name, new or known"), Rows()
        self._rows.can_focus = False
        self._list("")

    def controls(self) -> ComposeResult:
        yield from (self._field, self._rows)

    def _list(self, typed: str) -> None:
        key = class_key(typed)
        matching = [mode for mode in self._modes if key in class_key(mode)]
        self._options = sorted(matching, key=lambda mode: class_key(mode) != key)
        if key and key not in map(class_key, matching):
            self._options.append(typed.strip())
        self._rows.show([("", 1), ("", 0)], len(self._options), self._cells)

    def _cells(self, index: int) -> Cells:
        name = self._options[index]
        if name not in self._modes:
            return Span("+", "accent"), f"{name}  (new)"
        if name in self._ticked:
            return Span("✓", "accent"), f"{name}  (Enter takes it out)"
        return "", name

    def on_input_changed(self, event: Input.Changed) -> None:
        self._list(event.value)

    def action_move(self, rows: int) -> None:
        self._rows.action_move(rows)

    def on_input_submitted(self) -> None:
        if self._options:
            self.dismiss(self._options[self._rows.cursor])

    on_rows_chosen = on_input_submitted


class Ticks(Dialog[list[int]]):
    """Gives the places of the options that are ticked."""

    BINDINGS = [Binding("space", "tick", show=False), Binding("enter", "done", show=False)]
    KEYS = "Space tick · Enter done · Esc back"

    def __init__(
        self, title: str, options: Sequence[str], text: str, ticked: Collection[int] = ()
    ) -> None:
        super().__init__(title, text)
        self._options, self._ticked, self._rows = options, set(ticked), Rows()
        self._rows.show([("", 3), ("", 0)], len(options), self._cells, min(ticked, default=0))

    def controls(self) -> ComposeResult:
        yield self._rows

    def _cells(self, index: int) -> Cells:
        return Span("[x]" if index in self._ticked else "[ ]", "accent"), self._options[index]

    def action_tick(self) -> None:
        self._ticked ^= {self._rows.cursor}
        self._rows.refresh()

    on_rows_chosen = action_tick

    def action_done(self) -> None:
        self.dismiss(sorted(self._ticked) or None)
