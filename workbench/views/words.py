"""Numbers and foreign text, made fit to show."""

import re

from workbench.stats.estimate import Estimate
from workbench.views.blocks import Figure, Para, Span, Tone, Unit

# Controls can repaint a terminal, and bidi marks can reorder what is read.
UNSAFE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
SPARKS = "▁▂▃▄▅▆▇█"
TONES: dict[str, Tone] = {
    "pass": "good",
    "fail": "bad",
    "error": "warn",
    "a": "accent",
    "b": "accent",
}
MARKS = {"pass": "✓ pass", "fail": "✗ fail", "error": "! error", "a": "A", "b": "B"}

SIMULATION = Para(
    "The fake judge is a simulation with built-in biases. Its figures say nothing of a real judge.",
    "dim",
)


def visible(text: str) -> str:
    """Every character that would act instead of show is shown by name. Line breaks stay."""
    return UNSAFE.sub(_named, text.replace("\r\n", "\n"))


def _named(match: re.Match[str]) -> str:
    code = ord(match[0])
    return "    " if code == 9 else chr(0x2400 + code) if code < 0x20 else f"⟨U+{code:04X}⟩"


def number(value: float, unit: Unit) -> str:
    if unit == "share":
        return f"{value:.1%}"
    return f"{100 * value:+z.1f}" if unit == "points" else f"{value:z.3f}"


def interval(estimate: Estimate, unit: Unit) -> str:
    return f"{number(estimate.low, unit)} to {number(estimate.high, unit)}"


def cells(figure: Figure) -> tuple[str, str, str, str]:
    """Name, value, interval and n."""
    name, estimate, n, unit, _ = figure
    if not estimate.defined:
        return name, "–", "undefined", amount(n)
    return (
        name,
        number(estimate.value, unit) + " pts" * (unit == "points"),
        interval(estimate, unit),
        amount(n),
    )


def short(estimate: Estimate | None, unit: Unit = "kappa") -> str:
    """Value and interval for a table's cell."""
    if not (estimate and estimate.defined):
        return "–"
    if unit == "share":
        return f"{estimate.value:.0%} ({100 * estimate.low:.0f}–{100 * estimate.high:.0f})"
    return f"{estimate.value:z.2f} ({span(estimate)})"


def span(estimate: Estimate) -> str:
    return f"{estimate.low:z.2f}{' to ' if estimate.low < -0.005 else '–'}{estimate.high:z.2f}"


def p_value(p: float) -> str:
    return "p<0.0001" if p < 0.0001 else f"p={p:.3f}" if 0.01 <= p < 1 else f"p={p:.2g}"


def amount(count: float) -> str:
    """A count of cases, of which raters who tie make halves and thirds."""
    return f"{count:,.1f}".removesuffix(".0")


def counted(count: float, noun: str) -> str:
    return f"{amount(count)} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def verdict(word: str | None) -> Span:
    return Span(MARKS.get(word or "", word or "–"), TONES.get(word or "", ""))


def error_name(error: str) -> str:
    return "recorded without a verdict" if error == "recorded" else error.replace("_", " ")


def sparkline(values: list[float]) -> str:
    """For values from 0 to 1."""
    return "".join(SPARKS[min(7, max(0, int(8 * value)))] for value in values)


def progress(verb: str, done: int, total: int | None, waits_for: str = "") -> str:
    if waits_for:  # in place of the bar, so that it fits a narrow terminal
        so_far = f"{done:,} of {total:,}: waiting" if total else "Waiting"
        return f"{so_far} for {waits_for} …"
    if not total:
        return f"{verb} … {done:,}" if done else f"{verb} …"
    filled = 20 * min(done, total) // total
    return f"{verb} {'█' * filled}{'░' * (20 - filled)} {done:,} of {total:,}"


def some(names: list[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (
        f" and {len(names) - most:,} more" if len(names) > most else ""
    )


def shortened(text: str, most: int) -> str:
    """The start of a text, on one line."""
    line = " ".join(text[: 4 * most].split())
    is_whole = len(line) <= most and len(text) <= 4 * most
    return line if is_whole else f"{line[:most].rstrip()} …"
