"""The pane in which a case is read: it jumps by turn and by call, finds, and shows raw text."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from textual.strip import Strip

from workbench.model.case import Case
from workbench.model.turns import count_turns
from workbench.tui.dialogs import Form
from workbench.tui.folding import Folding
from workbench.views import terminal
from workbench.views.blocks import Block, Quote, Span, text_of

CaseView = Callable[[bool], Iterable[Block]]  # from whether the raw text is wanted

KEYS = (
    ("{ }  < >", "Go to the turn, or the tool call, before or after"),
    ("x  X", "Unfold or fold the part in view; all parts"),
    ("/  Ctrl-F  *", "Find in this case; find the next"),
    ("v", "Show the raw text, and back"),
)


class Reader(Folding):
    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.is_raw, self.sought = False, ""  # these last from case to case
        self._view: CaseView | None = None
        self._case: Case | None = None
        self._turns = 0
        self._is_missing = False  # whether the last find was in vain

    def show(
        self, blocks: Iterable[Block], title: str | None = None, spaced: bool | None = None
    ) -> None:
        """Blocks that are no case have no raw form."""
        kept = list(blocks)
        self._case, self._turns = None, 0
        self._open(lambda _: kept, title, spaced)

    def read(self, case: Case, view: CaseView, title: str, spaced: bool | None = None) -> None:
        """Show a case. If it is the one that is shown already, the place in it is kept."""
        is_same, place = case is self._case, (self._top, self._cursor)
        opened = [self._blocks[index] for index in self._toggled] if is_same else []
        self._case, self._turns = case, count_turns(case)
        self._open(view, title, spaced)
        if is_same:
            self._return_to(*place, opened)

    def _open(self, view: CaseView, title: str | None, spaced: bool | None) -> None:
        self._view, self._spaced, self._is_missing = view, spaced, False
        self._start(view(self.is_raw))
        self.draw(self._lines)
        self.refresh()
        if title is not None:
            self.name_as(title)

    @property
    def turn(self) -> int:
        """The number of the turn in view, or 0 where no turns are shown."""
        if self.is_raw or not self._turns:
            return 0
        ahead = (quote.turn for _, quote in self._quotes(self._cursor) if quote.turn)
        return next(ahead, self._turns)

    def go_to_turn(self, turn: int) -> None:
        places = (index for index, quote in self._quotes(0) if quote.turn == turn)
        index = next(places, None) if turn else None
        if index is not None:
            self._go_to(index)

    def _next_call(self, step: int) -> None:
        quotes = self._quotes(self._cursor + step, step)
        index = next((index for index, quote in quotes if quote.role == "call"), None)
        if index is not None:
            self._go_to(index)

    def _next_turn(self, step: int) -> None:
        shown = (self._blocks[index] for index in self._visible)
        is_in_sight = any(isinstance(one, Quote) and one.turn == self.turn for one in shown)
        if self.turn + step == 0:
            self._go_to(0)
        else:
            self.go_to_turn(self.turn + step if is_in_sight else self.turn)

    def _toggle_raw(self) -> None:
        if self._view and self._case:
            self.is_raw = not self.is_raw
            self._open(self._view, None, self._spaced)

    def _ask_what_to_find(self) -> None:
        def find(typed: list[str] | None) -> None:
            if typed is not None:
                self.sought, self._found = typed[0], None
                self._find_next()

        form = Form("Find in this case", {"Text": ("", "also in the parts that are folded")})
        self.app.push_screen(form.add_class("low"), find)

    @property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(r"\s+".join(map(re.escape, self.sought.split())), re.IGNORECASE)

    def _find_next(self) -> None:
        """Go to the next place that has the sought text, and from the end on to the first."""
        after = self._top - 1 if self._found is None else self._found
        start = self._owners[after] if 0 <= after < len(self._owners) else 0
        place = (self._place_from(start, after) or self._place_from(0, -1)) if self.sought else None
        self._is_missing = bool(self.sought) and not place
        if place:
            index, line = place
            self._go_to(index, max(0, line - 2))  # with some of what leads up to it
            self._found = line
        self._settle()
        self.refresh()

    def _place_from(self, start: int, after: int) -> tuple[int, int] | None:
        """The block and the line of the first match past a line. It unfolds that block."""
        for index, block in self._from(start):
            if not self._pattern.search(text_of(block)):
                continue
            if isinstance(block, Quote) and block.summary and not self._is_open(index, block):
                self._toggled ^= {index}
                self._made_for = None
            line = next((line for line in self._matches_in(index) if line > after), None)
            if line is not None:
                return index, line
        return None

    def _matches_in(self, index: int) -> Iterator[int]:
        """The lines of a block that have the text. For one that a line break parts, the first."""
        numbers, has_any = self._lines_of(index), False
        for number in numbers:
            if self._pattern.search("".join(span.text for span in self._made[number])):
                has_any = True
                yield number
        if not has_any:
            yield from islice(self._lines_of(index), 1)

    def press(self, key: str) -> bool:
        """Act on a key of the screen's. False if it is none for reading."""
        actions: dict[str, Callable[[], None]] = {
            "right_curly_bracket": lambda: self._next_turn(1),
            "left_curly_bracket": lambda: self._next_turn(-1),
            "greater_than_sign": lambda: self._next_call(1),
            "less_than_sign": lambda: self._next_call(-1),
            "x": self._toggle_nearest,
            "X": self._toggle_all,
            "v": self._toggle_raw,
            "ctrl+f": self._ask_what_to_find,
            "asterisk": self._find_next,
        }
        if self.has_focus:
            actions["slash"] = self._ask_what_to_find
        if key in actions:
            actions[key]()
        return key in actions

    def _hint(self) -> str:
        hints = []
        if self._is_missing:
            hints.append("not found")
        elif self._found is not None:
            hints.append("* next")
        if self.is_raw and self._case:
            hints.append("raw: v goes back")
        if self.turn:
            hints += [f"turn {self.turn} of {self._turns}", "{ } turns"]
        else:
            hints += filter(None, [super()._hint()])
        if self._folds():
            hints.append("x fold")
        if self.turn:
            hints += ["/ find" if self.has_focus else "Ctrl-F find", "< > calls", "v raw"]
        while hints and len(" · ".join(hints)) >= self.size.width - 2:
            hints.pop()
        return " · ".join(hints)

    def on_focus(self) -> None:
        self._settle()

    on_blur = on_focus

    def render_line(self, y: int) -> Strip:
        number = self._top + y
        self._make(number + 1)
        if number >= len(self._made):
            return self.strip([])
        line = self._made[number]
        if line and line[0].text == terminal.BAR and self._is_in_turn(self._owners[number]):
            line = [line[0]._replace(text="█"), *line[1:]]
        if self.sought:
            line = [part for span in line for part in self._marked(span)]
        return self.strip(line)

    def _is_in_turn(self, index: int) -> bool:
        block = self._blocks[index]
        return isinstance(block, Quote) and 0 < block.turn == self.turn

    def _marked(self, span: Span) -> Iterator[Span]:
        end = 0
        for match in self._pattern.finditer(span.text):
            yield Span(span.text[end : match.start()], span.tone)
            yield Span(match[0], "cursor")
            end = match.end()
        yield Span(span.text[end:], span.tone)
