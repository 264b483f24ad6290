"""Blocks as Markdown, for a pull request or a wiki."""

import re
from collections.abc import Iterable, Iterator, Sequence

from workbench.views import words
from workbench.views.blocks import Block, Columns, Diff, Figures, Heading, Para, Quote, Span, Table

# Besides markup, what GitHub would turn into a link, a mention or an emoji.
SPECIAL = re.compile(r"[\\`*_\[\]<>|#~&$!]|^\s*[-+=]|(?<=^\d)[.)]")
LINKED = re.compile(r"@|:(?=//)|(?<!\w):(?=\S)|(?<=www)\.", re.IGNORECASE)


def _text(text: str) -> str:
    text = " ".join(words.visible(text).split())
    return LINKED.sub(lambda m: m[0] + "\u2060", SPECIAL.sub(lambda m: "\\" + m[0], text))


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{words.visible(text)}\n{fence}"


def _table(
    header: Sequence[str], rows: Sequence[Sequence[str | Span]], numbers: Sequence[int]
) -> str:
    columns = range(len(header or rows[0]))
    cells = [
        [_text(c if isinstance(c, str) else c.text) for c in row]
        for row in (header or [""] * len(columns), *rows)
    ]
    cells.insert(1, ["--:" if column in numbers else "---" for column in columns])
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _parts(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Heading(text, aside):
                yield from filter(None, (f"## {_text(text)}", _text(aside)))
            case Para(text, _):
                yield _text(text)
            case Table(header, rows, numbers):
                yield _table(header, rows, numbers)
            case Figures(figures):
                yield _table(
                    ("", "Value", "95% interval", "n"), [words.cells(f) for f in figures], (1, 2, 3)
                )
            case Quote(title, text, _, role):
                yield f"{_text(title or role.capitalize())}:\n\n{_fenced(text, 'text')}"
            case Diff(changes):
                yield _fenced("\n".join(changes), "diff")
            case Columns(left, right):
                yield from _parts([*left, *right])


def markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(_parts(blocks)) + "\n"
