"""Small questions and messages over a screen. Escape leaves each of them with None."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Label

from workbench.model.waiting import OTHER_WRITER
from workbench.tui.pane import Pane
from workbench.tui.rows import Rows
from workbench.views.blocks import Block, Para, Span
from workbench.views.terminal import fitted
from workbench.views.words import visible

T = TypeVar("T")


def text_input(value: str = "", placeholder: str = "") -> Input:
    field = Input(visible(value), placeholder, compact=True, select_on_focus=False)
    field.cursor_blink = False  # a blinking cursor keeps an idle connection busy
    return field


class Dialog(ModalScreen[T | None]):
    BINDINGS = [Binding("escape", "dismiss(None)", show=False)]
    KEYS = "Enter or Esc: close"

    def __init__(self, title: str, text: Iterable[Block] | str = ()) -> None:
        super().__init__()
        self.heading, self.blocks = title, [Para(text)] if isinstance(text, str) else list(text)

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as box:
            box.border_title, box.border_subtitle = (
                Content(fitted(self.heading, 200).rstrip()),
                self.KEYS,
            )
            if self.blocks:
                pane = Pane()
                pane.show(self.blocks, spaced=True)
                pane.can_focus = isinstance(self, Notice)
                yield pane
            yield from self.controls()

    def controls(self) -> ComposeResult:
        yield from ()


class Notice(Dialog[None]):
    BINDINGS = [
        Binding("enter,q,question_mark", "dismiss(None)", show=False),
        Binding("space", "read_on", show=False),
    ]
    KEYS = "↑↓ scroll · Enter close"

    def action_read_on(self) -> None:
        self.query_one(Pane).read_on()


class Waiting(Dialog[bool]):
    """It closes by itself once the database is free."""

    KEYS = "Esc cancel"

    def __init__(self, is_free: Callable[[], bool]) -> None:
        text = f"Waiting for {OTHER_WRITER}. Your last step is taken as soon as that is done."
        super().__init__("One moment", text)
        self._is_free = is_free

    def on_mount(self) -> None:
        self.set_interval(0.1, self._look)

    def _look(self) -> None:
        if self.is_active and self._is_free():
            self.dismiss(True)


class Choice(Dialog[int]):
    """Gives the index of the option. `keys` holds a letter for each, which chooses it at once."""

    BINDINGS = [Binding("enter", "choose", show=False)]
    KEYS = "Enter choose · Esc back"

    def __init__(
        self,
        title: str,
        options: Sequence[str],
        text: Iterable[Block] | str = (),
        keys: str = "",
        start: int = 0,
    ) -> None:
        super().__init__(title, text)
        self.options, self.keys, self.rows = options, keys, Rows()
        columns = [("", 2 if keys else 1), ("", 0)]
        self.rows.show(
            columns, len(options), lambda i: (Span(keys[i : i + 1], "accent"), options[i]), start
        )

    def controls(self) -> ComposeResult:
        yield self.rows

    def action_choose(self) -> None:
        self.dismiss(self.rows.cursor)

    def on_rows_chosen(self) -> None:
        self.action_choose()

    def on_key(self, event: events.Key) -> None:
        if len(event.key) == 1 and event.key in self.keys:
            event.stop()
            self.dismiss(self.keys.index(event.key))


class Form(Dialog[list[str]]):
    """Gives what stands in each field. `fields` maps a name to its first value and a hint."""

    BINDINGS = [
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
    ]
    KEYS = "Enter done · Esc back"

    def __init__(
        self,
        title: str,
        fields: Mapping[str, tuple[str, str]],
        text: Iterable[Block] | str = (),
        stepwise: bool = False,
    ) -> None:
        """With `stepwise`, Enter goes to the next field until the last."""
        super().__init__(title, text)
        self.inputs, self.stepwise = (
            {name: text_input(*field) for name, field in fields.items()},
            stepwise,
        )
        if len(fields) > 1 and not stepwise:
            self.KEYS = f"Tab next field · {self.KEYS}"

    def controls(self) -> ComposeResult:
        width = max(map(len, self.inputs)) + 2
        for name, field in self.inputs.items():
            yield Horizontal(Label(Content(fitted(name, width))), field, classes="field")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self.stepwise and event.input is not [*self.inputs.values()][-1]:
            self.focus_next()
        else:
            self.dismiss([field.value.strip() for field in self.inputs.values()])
