"""The cases that a probe flipped, one at a time, side by side."""

from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.screen import ModalScreen

from workbench.tui.bars import Bar, key_item
from workbench.tui.reader import Reader
from workbench.views.bias import flipped_view
from workbench.workflows.labels.browser import Browser
from workbench.workflows.measure.bias import Flipped


class Flips(ModalScreen[None]):
    BINDINGS = [
        Binding("right,n,enter", "turn(1)"),
        Binding("left,p", "turn(-1)"),
        Binding("space", "read_on"),
        Binding("escape,q", "dismiss"),
    ]

    def __init__(self, probe: str, flips: list[Flipped], sealed: int, browser: Browser) -> None:
        super().__init__()
        self.probe, self.flips, self.sealed, self.browser = probe, flips, sealed, browser
        self.pane, self.index = Reader(), 0

    def compose(self) -> ComposeResult:
        yield Container(self.pane, id="body")
        keys = Bar("keys")
        keys.show(
            [
                key_item("right", "→", "Next"),
                key_item("left", "←", "Previous"),
                key_item("escape", "Esc", "Back"),
            ]
        )
        yield keys

    def on_mount(self) -> None:
        self.action_turn(0)

    def action_turn(self, step: int) -> None:
        self.index = (self.index + step) % len(self.flips)
        flip = self.flips[self.index]
        self.browser.note_seen([self.browser.entry(flip.before.row)])
        place = f"{self.index + 1} of {len(self.flips)}" + f", and {self.sealed} sealed" * bool(
            self.sealed
        )
        self.pane.read(
            flip.before,
            partial(flipped_view, self.probe, flip),
            f"{self.probe.capitalize()} · {flip.before.id} · {place}",
            True,
        )

    def on_key(self, event: events.Key) -> None:
        if self.pane.press(event.key):
            event.stop()

    def action_read_on(self) -> None:
        self.pane.read_on()
