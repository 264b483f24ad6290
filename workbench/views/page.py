"""Blocks as one HTML page that needs nothing else: no script, no font, no request."""

from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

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
    Span,
    Table,
    diff_tone,
    place,
)

POLICY = "default-src 'none'; style-src 'unsafe-inline'"
TICKS = {
    "share": (0, 0.25, 0.5, 0.75, 1),
    "kappa": (-0.5, 0, 0.5, 1),
    "points": (-0.5, -0.25, 0, 0.25, 0.5),
}


def _text(text: str) -> str:
    return escape(words.visible(text))


def _cell(cell: str | Span, is_number: bool, tag: str = "td") -> str:
    text, tone = Span(cell) if isinstance(cell, str) else cell
    return f'<{tag} class="{tone}{" number" * is_number}">{_text(text)}</{tag}>'


def _chart(figure: Figure, with_scale: bool) -> str:
    if figure.unit not in AXES or not figure.estimate.defined:
        return ""

    def x(value: float) -> str:
        return f"{4 + 92 * place(value, figure.unit):.1f}%"

    e, parts = figure.estimate, []
    for tick in TICKS[figure.unit]:
        parts.append(
            f'<line class="{"tick" if tick else "zero"}" x1="{x(tick)}" x2="{x(tick)}" y1="0" y2="26"/>'
        )
        if with_scale:
            label = {"share": f"{tick:.0%}", "kappa": f"{tick:g}", "points": f"{100 * tick:g}"}[
                figure.unit
            ]
            parts.append(f'<text x="{x(tick)}" y="38">{label}</text>')
    parts.append(f'<line class="interval" x1="{x(e.low)}" x2="{x(e.high)}" y1="13" y2="13"/>')
    parts.append(f'<circle cx="{x(e.value)}" cy="13" r="5"/>')
    return f'<svg class="{figure.tone or "accent"}" height="{42 if with_scale else 26}">{"".join(parts)}</svg>'


def _quote(quote: Quote) -> str:
    text = f'<pre class="{quote.tone}">\n{_text(quote.text)}</pre>'
    if quote.summary:
        tag = "<details open>" if quote.is_open else "<details>"
        text = f"{tag}<summary>{_text(quote.summary)}</summary>{text}</details>"
    kind = f"quote {quote.role}".strip()
    return f'<div class="{kind}"><b>{_text(quote.title)}</b>{text}</div>'


def _parts(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Heading(text, aside):
                yield f"<h2>{_text(text)} <small>{_text(aside)}</small></h2>"
            case Para(text, tone):
                yield f'<p class="{tone}">{_text(text)}</p>'
            case Table(header, rows, numbers):
                yield "<table>"
                for tag, row in [*[("th", header)] * bool(header), *(("td", row) for row in rows)]:
                    yield f"<tr>{''.join(_cell(cell, i in numbers, tag) for i, cell in enumerate(row))}</tr>"
                yield "</table>"
            case Figures(figures):
                yield '<table class="figures">'
                for figure, after in zip(figures, [*figures[1:], None], strict=True):
                    name, value, interval, n = words.cells(figure)
                    cells = (
                        _cell(name, False)
                        + _cell(Span(value, "strong"), True)
                        + _cell(interval, True)
                    )
                    chart = _chart(figure, with_scale=not after or after.unit != figure.unit)
                    yield f'<tr>{cells}<td class="chart">{chart}</td>{_cell(Span(f"n={n}", "dim"), True)}</tr>'
                yield "</table>"
            case Quote():
                yield _quote(block)
            case Diff(changes):
                yield (
                    "<pre>"
                    + "\n".join(f'<span class="{diff_tone(c)}">{_text(c)}</span>' for c in changes)
                    + "</pre>"
                )
            case Columns(left, right):
                yield from (
                    '<div class="columns"><div>',
                    *_parts(left),
                    "</div><div>",
                    *_parts(right),
                    "</div></div>",
                )


def page(title: str, blocks: Iterable[Block]) -> str:
    style = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
    head = (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_text(title)}</title>\n<style>\n{style}</style>\n<h1>{_text(title)}</h1>"
    )
    return "\n".join([head, *_parts(blocks), "</html>\n"])
