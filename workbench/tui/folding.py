"""A pane whose blocks can be folded, with a cursor on one of them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, islice

from textual import events

from workbench.tui.pane import ROOMY, Pane
from workbench.views import terminal
from workbench.views.blocks import Block, Quote
from workbench.views.terminal import Line


class Folding(Pane):
    """Blocks are made, and wrapped, only as far as someone reads. So length costs nothing."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.is_all_open = False  # this lasts from one text to the next
        self._spaced: bool | None = None
        self._start(())

    def _start(self, blocks: Iterable[Block]) -> None:
        self._blocks: list[Block] = []
        self._coming = iter(blocks)
        self._toggled: set[int] = set()
        self._owners: list[int] = []  # the block of each line that has been made
        self._cursor = 0  # the block that the keys act on
        self._found: int | None = None  # the line of the last find, until the lines change

    def _return_to(self, top: int, cursor: int, opened: list[Block]) -> None:
        if opened:
            self._toggled = {index for index, block in self._from(0) if block in opened}
        self._cursor = cursor if self._block(cursor) else 0
        self._redraw(top)

    def _block(self, index: int) -> Block | None:
        self._blocks += islice(self._coming, max(0, index + 1 - len(self._blocks)))
        return self._blocks[index] if 0 <= index < len(self._blocks) else None

    def _from(self, start: int, step: int = 1) -> Iterator[tuple[int, Block]]:
        """The blocks with their places, forwards or backwards."""
        for index in count(start, step):
            block = self._block(index)
            if block is None:
                return
            yield index, block

    def _quotes(self, start: int, step: int = 1) -> Iterator[tuple[int, Quote]]:
        blocks = self._from(start, step)
        return ((index, block) for index, block in blocks if isinstance(block, Quote))

    def _is_open(self, index: int, quote: Quote) -> bool:
        return (quote.is_open or self.is_all_open) != (index in self._toggled)

    def _lines(self, width: int, height: int) -> Iterator[Line]:
        owners: list[int] = []
        self._owners, current = owners, 0

        def blocks() -> Iterator[Block]:
            nonlocal current
            for current, block in self._from(0):
                if isinstance(block, Quote) and block.summary:
                    block = replace(block, is_open=self._is_open(current, block))
                yield block

        spaced = height >= ROOMY if self._spaced is None else self._spaced
        for line in terminal.lines(blocks(), width, spaced):
            # The blank line between two blocks goes with the earlier.
            owners.append(owners[-1] if owners and not line else current)
            yield line

    def _lines_of(self, index: int) -> Iterator[int]:
        """The numbers of a block's lines."""
        for number in count():
            self._make(number + 1)
            if number >= len(self._made) or self._owners[number] > index:
                return
            if self._owners[number] == index:
                yield number

    @property
    def _visible(self) -> list[int]:
        """The blocks of which a line is in sight."""
        return list(dict.fromkeys(self._owners[self._top : self._top + self.size.height]))

    def _redraw(self, top: int) -> None:
        self._made_for, self._top, self._found = None, top, None
        self._settle()
        self.refresh()

    def _go_to(self, index: int, line: int | None = None) -> None:
        """Put the cursor on a block, and its first line, or this one, at the top."""
        self._cursor = index
        self._top = next(self._lines_of(index), self._top) if line is None else line
        self._settle()
        self.refresh()

    def action_move(self, lines: int) -> None:
        before, step = self._top, 1 if lines > 0 else -1
        super().action_move(lines)
        visible, is_at_an_end = self._visible, abs(self._top - before) < abs(lines)
        if not visible:
            return
        # Where the text can scroll no further, the cursor goes on alone.
        if is_at_an_end and abs(lines) > self.WHEEL_LINES:
            self._cursor = visible[-1] if lines > 0 else visible[0]
        elif is_at_an_end and self._cursor + step in visible:
            self._cursor += step
        elif self._cursor not in visible:
            self._cursor = visible[0]
        else:
            return
        self._settle()
        self.refresh()

    def _folds(self) -> list[int]:
        """The blocks in sight that can be folded."""
        shown = ((index, self._blocks[index]) for index in self._visible)
        return [index for index, block in shown if isinstance(block, Quote) and block.summary]

    def _toggle(self, index: int) -> None:
        """Fold or unfold a block. Its first line stays where it is, or comes into sight."""
        self._toggled ^= {index}
        self._cursor = index
        self._redraw(min(self._top, next(self._lines_of(index))))

    def _toggle_nearest(self) -> None:
        folds = self._folds()
        if folds:
            self._toggle(next((index for index in folds if index >= self._cursor), folds[-1]))

    def _toggle_all(self) -> None:
        self.is_all_open, self._toggled = not self.is_all_open, set()
        self._redraw(0)
        self._go_to(self._cursor)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if not offset or self._top + offset.y >= len(self._owners):
            return
        index = self._owners[self._top + offset.y]
        if index in self._folds() and self._is_a_heading(self._top + offset.y):
            self._toggle(index)
        else:
            self._go_to(index, self._top)

    def _is_a_heading(self, line: int) -> bool:
        return any(span.text.startswith(("▸", "▾")) for span in self._made[line])
