"""A screen that shows a case, and so has the keys for reading one."""

from collections.abc import Iterator

from textual import events

from workbench.tui import reader
from workbench.tui.page import Page
from workbench.tui.reader import Reader
from workbench.views.blocks import Block, Heading, Span, Table


class CasePage(Page):
    pane: Reader

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.pane = Reader("text")

    def on_key(self, event: events.Key) -> None:
        if self.pane.press(event.key):
            event.stop()

    def more_help(self) -> Iterator[Block]:
        yield Heading("Reading a case")
        yield Table((), [(Span(keys, "accent"), meaning) for keys, meaning in reader.KEYS])
