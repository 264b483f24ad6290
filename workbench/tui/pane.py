"""A scrolling view of blocks. It wraps only the lines that are looked at."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, zip_longest

from textual.geometry import Region, Size
from textual.strip import Strip

from workbench.tui.lines import Scrolling
from workbench.views import terminal
from workbench.views.blocks import Block, Span
from workbench.views.terminal import Line

Drawing = Callable[[int, int], Iterable[Line]]  # from width and height

ROOMY = 24  # lines from which a pane can afford blank ones between quotes


class Pane(Scrolling):
    WHEEL_LINES = 2

    def __init__(self, id: str | None = None, more: str = "Space: more") -> None:
        super().__init__(id=id)
        self.more = more
        self._drawing: Drawing = lambda *_: ()
        self._made: list[Line] = []
        self._rest: Iterator[Line] = iter(())
        self._made_for: Size | None = None
        self._in_sight: list[Line] = []
        self._top = 0

    def show(
        self, blocks: Iterable[Block], title: str | None = None, spaced: bool | None = None
    ) -> None:
        """Without `spaced`, it depends on the room."""
        kept = list(blocks)
        self.draw(
            lambda width, height: terminal.lines(
                kept, width, height >= ROOMY if spaced is None else spaced
            )
        )
        if title is not None:
            self.name_as(title)

    def draw(self, drawing: Drawing) -> None:
        self._drawing, self._made_for, self._top = drawing, None, 0
        self._settle()

    def _make(self, count: int) -> None:
        if self._made_for != self.size:
            self._made, self._made_for = [], self.size
            self._rest = iter(self._drawing(*self.size) if self.size.width else ())
        self._made += islice(self._rest, max(0, count - len(self._made)))

    def _settle(self) -> None:
        height = self.size.height
        self._make(self._top + height + 1)
        self._top = max(0, min(self._top, len(self._made) - height))
        hint = self._hint()
        if hint != (self.border_subtitle or ""):
            self.border_subtitle = hint
        # Only what changed is sent, which counts on a slow connection.
        before, self._in_sight = self._in_sight, self._made[self._top : self._top + height]
        changed = [
            Region(0, y, max(terminal.width_of(old), terminal.width_of(new)), 1)
            for y, (old, new) in enumerate(
                zip_longest(before, self._in_sight, fillvalue=list[Span]())
            )
            if old != new
        ]
        if changed:
            self.refresh(*changed)

    def _hint(self) -> str:
        """What stands in the lower border."""
        if len(self._made) > self._top + self.size.height:
            return f"↓ {self.more}"
        return "↑" if self._top else ""

    def on_resize(self) -> None:
        self._settle()

    on_show = on_resize

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(list(islice(self._drawing(width, viewport.height), viewport.height)))

    def render_line(self, y: int) -> Strip:
        self._make(self._top + y + 1)
        return self.strip(self._made[self._top + y] if self._top + y < len(self._made) else [])

    def action_move(self, lines: int) -> None:
        self._top = max(0, self._top + lines)
        self._settle()

    def action_turn(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 1))

    def read_on(self) -> None:
        """A page further, and from the end back to the start."""
        before = self._top
        self.action_turn(1)
        if self._top == before:
            self.action_move(-before)
