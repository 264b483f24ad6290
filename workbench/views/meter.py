"""The meter beside the case that is being labelled."""

from collections.abc import Iterator
from itertools import chain, islice, repeat

from workbench.views import calibration, terminal
from workbench.views.blocks import Para, Span, Table, Tone
from workbench.views.terminal import Line
from workbench.views.words import amount, counted, span, sparkline, verdict
from workbench.workflows.labels.agreement import Agreement
from workbench.workflows.labels.session import Meter


def kappa_digits(meter: Meter | None) -> str:
    return f"{meter.agreement.kappa.value:z.2f}" if meter and meter.agreement.kappa.defined else "-"


def lines(
    meter: Meter | None, is_queue: bool, done: int, goal: int, width: int, height: int
) -> Iterator[Line]:
    """The figures, and on the last line how far the rater has come."""
    yield from islice(
        chain(_figures(meter, is_queue, width), repeat(list[Span]())), max(0, height - 1)
    )
    count = f" {done:,} of {goal:,}"
    room = max(0, width - len(count))
    filled = room * min(done, goal) // max(1, goal)
    yield [Span("━" * filled, "accent"), Span("─" * (room - filled), "dim"), Span(count)]


def _by_class(agreement: Agreement, width: int) -> Table:
    """The whole matrix seldom fits, so each class has how many of yours the judge gave too."""
    rows = []
    for place, (name, row) in enumerate(zip(agreement.classes, agreement.matrix, strict=True)):
        agreed, given = row[place], sum(row)
        count = Span(f"{amount(agreed)}/{amount(given)}", "good" if agreed == given else "bad")
        if given:
            rows.append([Span(terminal.fitted(name, max(4, width - 10)).rstrip()), count])
    return Table(["you", "agreed"], rows, numbers=(1,))


def _figures(meter: Meter | None, is_queue: bool, width: int) -> Iterator[Line]:
    def text(sentence: str, tone: Tone = "") -> Iterator[Line]:
        return terminal.lines([Para(sentence, tone)], width)

    if not meter:
        hidden = (
            "Hidden, so an undo stays blind. m shows it."
            if is_queue
            else "The meter shows only in the queue."
        )
        yield from text(hidden, "dim")
        return
    a = meter.agreement
    if not a.compared:
        yield from text(calibration.caution(a) or "Kappa appears with your first label.", "dim")
        return
    interval = span(a.kappa) if a.kappa.defined else "undefined"
    yield [Span(f"κ {kappa_digits(meter)}", "strong"), Span(f"  {interval}")]
    yield terminal.axis(a.kappa, "kappa", width)
    yield [Span(sparkline(meter.history[-width:] if a.matrix else []), "accent")]
    yield []
    if a.recall:
        yield from terminal.lines([_by_class(a, width)], width)
        yield []
    elif a.matrix:
        marks = [verdict(name).text.split()[0][:3] for name in a.classes]
        rows: list[list[str | Span]] = [
            [
                f"you {mark}",
                *(
                    Span(amount(n).rjust(3), "good" if i == j else "bad" if n else "")
                    for j, n in enumerate(row)
                ),
            ]
            for i, (mark, row) in enumerate(zip(marks, a.matrix, strict=True))
        ]
        header = ["", f"judge {marks[0]}", *marks[1:]] if a.confusion else ["judge", *marks]
        yield from terminal.lines([Table(header, rows, numbers=(1, 2, 3))], width)
        yield []
    if c := a.confusion:
        fails = a.fails
        yield from text(
            f"Caught {amount(c['both_fail'])} of your {counted(fails, 'fail')}"
            if fails
            else "No fail to catch yet"
        )
        yield from text(counted(c["false_alarm"], "false alarm"))
    yield from text(f"Agreement {a.agreement:.0%} of {a.compared:,}")
    if a.scores:
        yield from text(f"Scores differ by {a.scores.mean_absolute_error.value:.1f}")
    if a.no_verdict:
        yield from text(f"{a.no_verdict:,} without a verdict", "dim")
    if warning := calibration.caution(a):
        yield []
        yield from text(warning, "warn")
