"""Type an answer, and watch the fake judge it."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.screen import ModalScreen
from textual.widgets import Digits, Static, TextArea

from workbench.tui.bars import Bar, key_item
from workbench.tui.pane import Pane
from workbench.views.blocks import Quote
from workbench.workflows.teaching import playground

# Three lines high, to be read from the back of a room.
BANNERS = {
    "pass": "█▀█ ▄▀▄ █▀▀ █▀▀\n█▀▀ █▀█ ▀▀█ ▀▀█\n▀   ▀ ▀ ▀▀▀ ▀▀▀",
    "fail": "█▀▀ ▄▀▄ ▀█▀ █  \n█▀▀ █▀█  █  █  \n▀   ▀ ▀ ▀▀▀ ▀▀▀",
}


class Playground(ModalScreen[None]):
    AUTO_FOCUS = "TextArea"
    BINDINGS = [Binding("escape", "dismiss")]

    def __init__(self, ground: playground.Playground) -> None:
        super().__init__()
        self.ground, self.pane = ground, Pane()
        self.answer = TextArea(ground.start, highlight_cursor_line=False)
        self.answer.cursor_blink = False
        self.words, self.terms = Digits(classes="box"), Digits(classes="box")
        self.verdict = Static(id="verdict", classes="box", markup=False)
        self.answer.border_title, self.words.border_title = "Your answer: type on", "Words"
        self.terms.border_title = "Key terms found"

    def compose(self) -> ComposeResult:
        counters = Container(self.words, self.terms, self.verdict, id="counters")
        yield Container(self.pane, self.answer, counters, id="body")
        keys = Bar("keys")
        keys.show(
            [key_item("escape", "Esc", "Back"), key_item("ctrl+u", "Ctrl-U", "Clear the line")]
        )
        yield keys

    def on_mount(self) -> None:
        self.answer.move_cursor(self.answer.document.end)
        self.on_text_area_changed()

    def on_text_area_changed(self) -> None:
        case, tried = self.ground.case, self.ground.judge(self.answer.text)
        terms = "   ".join(
            [*(f"✓ {term}" for term in tried.found), *(f"✗ {term}" for term in tried.missing)]
        )
        quotes = {"Input": case.input or "", "Reference": case.reference or "", "Key terms": terms}
        blocks = [
            *(Quote(*item) for item in quotes.items()),
            Quote("Reasoning", tried.judgment.reason, "strong"),
        ]
        self.pane.show(blocks, f"Playground · judge {self.ground.name}")
        self.words.update(str(tried.words))
        self.terms.update(str(len(tried.found)))
        self.terms.border_subtitle = f"of {len(tried.found) + len(tried.missing)}"
        outcome = tried.judgment.outcome
        self.verdict.update(BANNERS.get(outcome, outcome))
        self.verdict.border_title = f"Verdict: {outcome}"
        self.verdict.styles.color = {"pass": "ansi_green", "fail": "ansi_red"}.get(
            outcome, "ansi_yellow"
        )

    def on_unmount(self) -> None:
        self.ground.close()
