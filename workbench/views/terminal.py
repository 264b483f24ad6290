"""Blocks as lines of a terminal. Lines are made on demand, so a huge text costs only what is seen of it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.segment import Segment
from rich.style import Style

from workbench.stats.estimate import Estimate
from workbench.views import words
from workbench.views.blocks import (
    AXES,
    Block,
    Columns,
    Diff,
    Figure,
    Figures,
    Heading,
    Para,
    Quote,
    Role,
    Span,
    Table,
    Tone,
    Unit,
    diff_tone,
    place,
)

Line = list[Span]

# The terminal's own 16 colours, so that its theme and NO_COLOR hold. No meaning rests on colour alone.
STYLES: dict[Tone, Style] = {
    "": Style(),
    "good": Style(color="green"),
    "bad": Style(color="red"),
    "warn": Style(color="yellow"),
    "accent": Style(color="cyan"),
    "tool": Style(color="magenta"),
    "dim": Style(dim=True),
    "strong": Style(bold=True),
    "cursor": Style(reverse=True),
}
WORD = re.compile(r"\n|[^ \n]{1,400} *| +")
GAP = 2
SHORTEST_AXIS, LONGEST_AXIS = 11, 41
NARROWEST_COLUMN = 28
TITLE_WIDTH = 11
ROOM_FOR_SPEAKERS = 56  # columns from which a speaker stands beside their words, and not above
BAR = "▌"
SPEAKERS: dict[Role, Tone] = {
    "system": "dim",
    "user": "accent",
    "app": "strong",
    "call": "tool",
    "result": "tool",
    "note": "warn",
}


def segments(line: Line) -> list[Segment]:
    return [Segment(span.text, STYLES[span.tone]) for span in line if span.text]


def width_of(line: Line) -> int:
    return sum(cell_len(span.text) for span in line)


def wrapped(text: str, width: int) -> Iterator[str]:
    width, line, used = max(2, width), "", 0
    for match in WORD.finditer(words.visible(text)):
        word = match[0]
        if word == "\n" or (line and used + cell_len(word.rstrip(" ")) > width):
            yield line.rstrip(" ")
            line, used = "", 0
        if word != "\n":
            if cell_len(word.rstrip(" ")) > width:
                *full, word = chop_cells(word, width)
                yield from full
            line, used = line + word, used + cell_len(word)
    yield line.rstrip(" ")


def fitted(text: str, width: int, right: bool = False) -> str:
    """One line of exactly this width."""
    text = words.visible(text[: 4 * width + 8]).replace("\n", " ")
    if (spare := width - cell_len(text)) < 0:
        return set_cell_size(text, width - 1) + "…" if width > 0 else ""
    return " " * spare + text if right else text + " " * spare


def axis(estimate: Estimate, unit: Unit, width: int, tone: Tone = "") -> Line:
    """An interval drawn as ├──●──┤, with a mark at zero where the axis has one inside it."""
    cells = ["·"] * width
    if AXES[unit][0] < 0:
        cells[round(place(0, unit) * (width - 1))] = "┊"
    if not estimate.defined:
        return [Span("".join(cells), "dim")]
    low, point, high = (
        round(place(v, unit) * (width - 1)) for v in (estimate.low, estimate.value, estimate.high)
    )
    drawn = ["─"] * (high - low + 1)
    drawn[0], drawn[-1] = "├", "┤"
    drawn[min(high, max(low, point)) - low] = "●"
    before, after = "".join(cells[:low]), "".join(cells[high + 1 :])
    return [Span(before, "dim"), Span("".join(drawn), tone or "accent"), Span(after, "dim")]


def lines(blocks: Iterable[Block], width: int, spaced: bool = True) -> Iterator[Line]:
    """Without `spaced`, quotes follow each other with no blank line, for small screens."""
    last: Block | None = None
    for block in blocks:
        belongs_to_last = isinstance(last, Heading) or (
            isinstance(last, Para) and isinstance(block, Para)
        )
        belongs_to_last |= isinstance(block, Quote) and block.goes_on
        if last and not belongs_to_last and (spaced or isinstance(block, Heading)):
            yield []
        last = block
        match block:
            case Heading(text, aside):
                yield from _heading(text, aside, width)
            case Para(text, tone):
                yield from ([Span(line, tone)] for line in wrapped(text, width))
            case Table():
                yield from _table(block, width)
            case Figures(rows):
                yield from _figures(rows, width)
            case Quote() if block.role:
                yield from _message(block, width)
            case Quote():
                yield from _quote(block, width, spaced)
            case Diff(changes):
                for change in changes:
                    yield from ([Span(line, diff_tone(change))] for line in wrapped(change, width))
            case Columns(left, right):
                yield from _columns(left, right, width, spaced)


def _heading(text: str, aside: str, width: int) -> Iterator[Line]:
    *first, last = wrapped(text, width)
    yield from ([Span(line, "strong")] for line in first)
    if (
        cell_len(beside := words.visible(f"  {aside}".replace("\n", " "))) + cell_len(last) <= width
        or not aside
    ):
        yield [Span(last, "strong"), Span(beside.rstrip(), "dim")]
    else:
        yield [Span(last, "strong")]
        yield from ([Span(line, "dim")] for line in wrapped(aside, width))


def _quoted(quote: Quote, width: int) -> Iterator[Span]:
    """The lines of a quote's text, or the one line that it is folded to."""
    if quote.summary:
        line = f"▾ {quote.summary}"
        if not quote.is_open:
            line = f"▸ {quote.summary}: {words.shortened(quote.text, width)}"
        yield Span(fitted(line, width).rstrip(), "dim")
    if quote.is_open or not quote.summary:
        text, tone = (quote.text, quote.tone) if quote.text.strip() else ("(empty)", "dim")
        yield from (Span(line, tone) for line in wrapped(text, width))


def _quote(quote: Quote, width: int, spaced: bool) -> Iterator[Line]:
    if spaced or width < 4 * TITLE_WIDTH or len(quote.title) >= TITLE_WIDTH:
        yield [Span(fitted(quote.title, width).rstrip(), "accent")]
        yield from ([line] for line in _quoted(quote, width))
        return
    title = quote.title
    for line in _quoted(quote, width - TITLE_WIDTH):
        yield [Span(fitted(title, TITLE_WIDTH), "accent" if title else ""), line]
        title = ""


def _message(quote: Quote, width: int) -> Iterator[Line]:
    """A part of a conversation, behind a bar in its speaker's colour."""
    tone, title = SPEAKERS[quote.role], quote.title
    margin = TITLE_WIDTH if width >= ROOM_FOR_SPEAKERS else 1
    if title and cell_len(title) >= margin:
        yield [Span(BAR, tone), Span(fitted(title, width - 1).rstrip(), tone)]
        title = ""
    for line in _quoted(quote, width - margin - 1):
        yield [Span(BAR, tone), Span(fitted(title, margin), tone if title else ""), line]
        title = ""


def _table(table: Table, width: int) -> Iterator[Line]:
    rows = [[Span(name, "dim") for name in table.header]] if table.header else []
    rows += [[Span(cell) if isinstance(cell, str) else cell for cell in row] for row in table.rows]
    widths = [
        max(cell_len(words.visible(cell.text[:width])) for cell in column)
        for column in zip(*rows, strict=True)
    ]
    for _ in range(sum(widths) + GAP * (len(widths) - 1) - width):
        widths[widths.index(max(widths))] = max(2, max(widths) - 1)
    for row in rows:
        for texts in zip_longest(
            *(wrapped(cell.text, w) for cell, w in zip(row, widths, strict=True)), fillvalue=""
        ):
            line = [
                Span(fitted(text, w, right=column in table.numbers) + " " * GAP, cell.tone)
                for column, (text, cell, w) in enumerate(zip(texts, row, widths, strict=True))
            ]
            yield [*line[:-1], line[-1]._replace(text=line[-1].text.rstrip())]


def _figures(figures: Sequence[Figure], width: int) -> Iterator[Line]:
    cells = [(*shown, f"n={n}") for *shown, n in map(words.cells, figures)]
    names, values, intervals, sizes = (
        max(map(cell_len, column)) for column in zip(*cells, strict=True)
    )
    names = min(names, max(8, width - values - intervals - sizes - 3 * GAP))
    room = min(LONGEST_AXIS, width - names - values - intervals - sizes - 4 * GAP)
    for figure, (name, value, interval, size) in zip(figures, cells, strict=True):
        line = [Span(fitted(name, names)), Span(value.rjust(values + GAP), figure.tone or "strong")]
        line.append(Span(" " * GAP + interval.ljust(intervals + GAP)))
        if room >= SHORTEST_AXIS:
            drawn = (
                axis(figure.estimate, figure.unit, room, figure.tone)
                if figure.unit in AXES
                else [Span(" " * room)]
            )
            line += [*drawn, Span(" " * GAP)]
        yield [*line, Span(size, "dim")]


def _columns(
    left: Sequence[Block], right: Sequence[Block], width: int, spaced: bool
) -> Iterator[Line]:
    half = (width - 3) // 2
    if half < NARROWEST_COLUMN:
        yield from lines([*left, *right], width, spaced)
        return
    for one, other in zip_longest(
        lines(left, half, spaced), lines(right, half, spaced), fillvalue=list[Span]()
    ):
        yield [*one, Span(" " * (half - width_of(one))), Span(" │ ", "dim"), *other]
