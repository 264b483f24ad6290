"""What the screens share: the two bars, help, and loading without blocking a key."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.screen import Screen

from workbench.model.run import Run
from workbench.tui.bars import Bar, key_item, tab_items
from workbench.tui.bench import Bench
from workbench.tui.pane import Pane
from workbench.tui.rows import Rows
from workbench.views.blocks import Block, Heading, Para, Span, Table
from workbench.views.words import visible

T = TypeVar("T")

ROOM_FOR_TABS = 100
KEY_NAMES = {
    "slash": "/",
    "enter": "Enter",
    "escape": "Esc",
    "space": "Space",
    "plus": "+",
    "minus": "-",
}
EVERYWHERE = (
    ("1-9  [ ]", "Go to a screen, or to the one before or after"),
    ("↑ ↓  j k", "Move; also PageUp, PageDown, Home and End"),
    ("Space  Tab", "Read on in the text; move the focus to it"),
    ("o", "Open another run"),
    ("Ctrl-P", "All commands: import, run, export, report, freeze, gate"),
    ("Esc  q", "Cancel long work; quit. Every label is already stored"),
)
NO_RUN = (
    "There is no run yet. Press 1 for the Overview, which offers the demo, an import and a run."
)


class Page(Screen[None]):
    ABOUT = ""
    TAB = ""  # the screen that it is a part of, if it has no tab of its own
    BINDINGS = [Binding("space", "read_on", show=False)]

    def __init__(self, name: str) -> None:
        super().__init__(name=name, id=name)
        self.tabs, self.keys, self.pane = Bar("tabs"), Bar("keys"), Pane("text")
        self._fetches: dict[str, int] = {}

    @property
    def bench(self) -> Bench:
        return cast(Bench, self.app)

    @property
    def run(self) -> Run:
        assert self.bench.current
        return self.bench.current

    @property
    def tab(self) -> str:
        return self.TAB or str(self.name)

    def compose(self) -> ComposeResult:
        yield self.tabs
        yield Container(*self.parts(), id="body")
        yield self.keys

    def parts(self) -> ComposeResult:
        yield self.pane

    def enter(self, **options: Any) -> None:
        """Called each time the screen is opened, and when another run is chosen."""
        self._fetches = {group: number + 1 for group, number in self._fetches.items()}
        if self.bench.current:
            self.load(**options)
        else:
            self.show_empty(NO_RUN)
        self.update_bars()

    def load(self, **options: Any) -> None:
        raise NotImplementedError

    def show_empty(self, advice: str) -> None:
        self.add_class("empty")
        self.pane.show([Para(advice)], "")
        self.update_bars()

    def may_quit(self) -> bool:
        return True

    def offers(self, action: str) -> bool:
        """Whether one of this screen's keys applies just now."""
        return not self.has_class("empty")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_own = any(
            binding.action.partition("(")[0] == action
            for binding in self.own_bindings(offered=False)
        )
        return not is_own or self.offers(action)

    def own_bindings(self, offered: bool = True) -> list[Binding]:
        described = [b for b in self.BINDINGS if isinstance(b, Binding) and b.description]
        return [b for b in described if not offered or self.offers(b.action.partition("(")[0])]

    def aside(self) -> str:
        return self.bench.current.name if self.bench.current else ""

    def update_bars(self) -> None:
        tabs = tab_items(self.tab, is_roomy=self.app.size.width >= ROOM_FOR_TABS)
        self.tabs.show(tabs, aside=self.aside())
        if status := self.bench.status:
            cancel = [key_item("escape", "Esc", "Cancel")] if self.bench.jobs.progress else []
            self.keys.show([([Span(f" {visible(status)} ", "warn")], "")], cancel)
            return
        items = [
            key_item(b.key.partition(",")[0], key_name(b), b.description)
            for b in self.own_bindings()
            if b.show
        ]
        self.keys.show(items, [key_item("question_mark", "?", "Help"), key_item("q", "q", "Quit")])

    def fetch(self, work: Callable[[], T], done: Callable[[T], None], group: str = "") -> None:
        """Work in a thread. Its result is dropped if a later fetch of the group has begun."""
        self._fetches[group] = number = self._fetches.get(group, 0) + 1

        def finish(result: T) -> None:
            if self._fetches[group] == number and self in self.app.screen_stack:
                done(result)
                self.update_bars()

        self.bench.jobs.quietly(work, finish)

    def action_read_on(self) -> None:
        self.pane.read_on()

    def on_rows_chosen(self, _: Rows.Chosen) -> None:
        self.app.simulate_key("enter")

    def help(self) -> Iterator[Block]:
        yield Para(self.ABOUT)
        own = [
            (Span(key_name(b), "accent"), b.tooltip or b.description) for b in self.own_bindings()
        ]
        if own:
            yield Table((), own)
        yield from self.more_help()
        yield Heading("Everywhere")
        yield Table((), [(Span(keys, "accent"), meaning) for keys, meaning in EVERYWHERE])

    def more_help(self) -> Iterator[Block]:
        yield from ()


def key_name(binding: Binding) -> str:
    key = binding.key.partition(",")[0]
    return binding.key_display or KEY_NAMES.get(key, key)
