"""A list with a cursor. It asks only for the rows in sight, so its length costs nothing."""

from collections.abc import Callable, Sequence

from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip

from workbench.tui.lines import Scrolling
from workbench.views.blocks import Span
from workbench.views.terminal import Line, fitted

Cells = Sequence[str | Span | Line]
Column = tuple[
    str, int
]  # title and width: 0 takes the rest, and a negative one aligns to the right

WIDEST_INNER = 41


class Rows(Scrolling):
    class Chosen(Message):
        """A row was clicked a second time."""

    def __init__(
        self,
        moved: Callable[[], None] = lambda: None,
        revealed: Callable[[range], None] = lambda _: None,
    ) -> None:
        """`revealed` hears of rows before they are drawn."""
        super().__init__()
        self.moved, self.revealed = moved, revealed
        self.count = self.cursor = self._top = 0
        self.columns: Sequence[Column] = ()
        self._cells: Callable[[int], Cells] = lambda _: ()

    def show(
        self, columns: Sequence[Column], count: int, cells: Callable[[int], Cells], cursor: int = 0
    ) -> None:
        self.columns, self._cells, self.cursor = columns, cells, max(0, min(cursor, count - 1))
        is_resized, self.count = count != self.count and self.styles.is_auto_height, count
        self._frame()
        self.refresh(layout=bool(is_resized))
        self.moved()

    @property
    def _header(self) -> int:
        return any(title for title, _ in self.columns)

    @property
    def _room(self) -> int:
        return max(1, self.size.height - self._header)

    def rest(self) -> int:
        """The width of the column that takes what is left. Before others, it must not push them far away."""
        left = max(4, self.size.width - sum(abs(width) + 1 for _, width in self.columns) - 1)
        return min(left, WIDEST_INNER) if self.columns[-1][1] else left

    def _frame(self) -> None:
        if not self.size:
            return
        # Recentring repaints the list once in half a page, where scrolling would on every key.
        if not self._top <= self.cursor < self._top + self._room:
            self._top = self.cursor - self._room // 2
        self._top = max(0, min(self._top, self.count - self._room))
        self.revealed(range(self._top, min(self.count, self._top + self._room)))

    def on_resize(self) -> None:
        self._frame()

    on_show = on_resize

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return max(1, self.count) + self._header

    def render_line(self, y: int) -> Strip:
        index = self._top + y - self._header
        if y < self._header:
            return self.strip(
                [Span(" "), *self._line([Span(title, "dim") for title, _ in self.columns])]
            )
        if index >= self.count:
            return self.strip([])
        line = self._line(self._cells(index))
        if index != self.cursor:
            return self.strip([Span(" "), *line])
        text = "".join(span.text for span in line)
        return self.strip([Span(f"›{text}".ljust(self.size.width), "cursor")])

    def _line(self, cells: Cells) -> Line:
        line: Line = []
        for cell, (_, width) in zip(cells, self.columns, strict=True):
            if isinstance(cell, list):
                line += [*cell, Span(" ")]
            else:
                text, tone = Span(cell) if isinstance(cell, str) else cell
                line.append(
                    Span(fitted(text, abs(width) or self.rest(), right=width < 0) + " ", tone)
                )
        return line

    def action_move(self, rows: int) -> None:
        old, top = self.cursor, self._top
        self.cursor = max(0, min(old + rows, self.count - 1))
        if self.cursor == old:
            return
        self._frame()
        lines = [
            Region(0, row - top + self._header, self.size.width, 1) for row in (old, self.cursor)
        ]
        self.refresh(*(lines if top == self._top else ()))
        self.moved()

    def action_turn(self, pages: int) -> None:
        self.action_move(pages * self._room)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if (
            offset
            and offset.y >= self._header
            and (index := self._top + offset.y - self._header) < self.count
        ):
            if index == self.cursor:
                self.post_message(self.Chosen())
            self.action_move(index - self.cursor)
