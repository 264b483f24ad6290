"""A run at a glance, and the step that would help it most."""

from collections.abc import Iterator
from typing import NamedTuple

from workbench.model.run import Run
from workbench.views import calibration, decisions, runs
from workbench.views.blocks import Block, Figure, Figures, Heading, Para, Span, Table
from workbench.views.words import SIMULATION, counted, short
from workbench.workflows.labels.viewer import ROUND
from workbench.workflows.measure.overview import Details, RunStatus


def welcome() -> Iterator[Block]:
    yield Heading("Can your LLM judge be trusted?")
    yield Para(
        "Label some cases blind, and see how often the judge agrees with you. There is no run here yet."
    )
    ways = [
        ("d", "Open the demo. It needs no key and no network."),
        ("r", "Run: judge a file of your own cases."),
        ("i", "Import a log to read, or labels and verdicts that you already have."),
        ("8", "Learn the ideas in eight short lessons."),
    ]
    yield Table((), [(Span(key, "accent"), text) for key, text in ways])


def trust(status: RunStatus) -> Span:
    states = {standing.state for standing in status.standings}
    if status.run.status in ("unjudged", "incomplete"):
        return Span(status.run.status, "warn")
    if "expired" in states:
        return Span("expired", "bad")
    if "valid" in states:
        return Span("frozen" if len(states) == 1 else "part frozen", "good")
    if not status.calibration:
        return Span("…", "dim")
    if status.calibration.model_labelled:
        return Span("answer key")
    compared = status.calibration.compared
    return Span(counted(compared, "label")) if compared else Span("uncalibrated", "warn")


def cells(status: RunStatus) -> list[Span]:
    counts, state = status.counts, trust(status)
    errors = counts.all_errors
    rate = (
        f"A wins {counts.win_rate.value:.0%}"
        if counts.win_rate
        else short(counts.pass_rate_interval, "share")
    )
    kappa = short(status.calibration.kappa if status.calibration else None)
    shown = Span(f"{errors:,}", "warn" if errors else "")
    before = status.run.name, f"{counts.cases:,}", "–" if counts.pending else rate
    return [*map(Span, before), shown, Span(kappa), state._replace(text=f" {state.text}")]


class Step(NamedTuple):
    advice: str
    leads_to: str  # a screen or a task


def next_step(details: Details) -> Step:
    status = details.status
    c, states = status.calibration, {standing.state for standing in status.standings}
    if details.wants_reading:
        return Step("read some cases, and note what goes wrong (or r to judge them)", "review")
    if not c or status.run.status == "incomplete":
        return Step("judge the cases that have no verdict yet", "run")
    if status.counts.all_errors == status.counts.cases:
        return Step("no case has a verdict, so read the errors and mend their cause", "cases")
    if states == {"valid"}:
        return Step("gate this run", "gate")
    if (c.model_labelled and not details.untriaged) or not (c.sample and c.labelled):
        return Step("label cases blind, to see whether the judge agrees with you", "label")
    if c.labelled < min(ROUND, status.counts.cases) and not c.model_labelled:
        return Step(
            f"label on to {min(ROUND, status.counts.cases)}, which narrows the intervals", "label"
        )
    if details.untriaged:
        return Step(f"find the cause of {counted(details.untriaged, 'dispute')}", "disputes")
    return Step("set a bar and freeze the calibration", "freeze")


def trend_view(statuses: list[RunStatus], current: Run) -> Iterator[Block]:
    rows = [
        Figure(
            status.run.name,
            rate,
            status.counts.cases,
            tone="good" if status.run.id == current.id else "",
        )
        for status in statuses
        if (rate := status.counts.pass_rate_interval)
    ]
    if len(rows) > 1:
        yield Heading("Trend", "pass rate of the runs that were judged alike")
        yield Figures(rows)


def status_view(status: RunStatus, details: Details | None) -> Iterator[Block]:
    """`details` take longer, and may follow."""
    if details:
        yield Para(f"Next: {next_step(details).advice} (Enter).", "accent")
    else:
        yield Para("Next: …", "accent")
    yield from decisions.standings_view(status.standings)
    yield Para(runs.tally(status.counts))
    c, rows = status.calibration, runs.rates(status.counts)
    if c and c.corrected_pass_rate.defined:
        rows.append(Figure("Corrected", c.corrected_pass_rate, c.labelled))
    if rows := rows + (calibration.estimates(c) if c and c.compared else []):
        yield Figures(rows)
    if c and c.compared:
        caution = calibration.caution(c)
        yield Para(caution) if caution else calibration.reading(c)
    elif c:
        yield Para("Uncalibrated: no person has checked these verdicts.", "warn")
    if status.run.simulated:
        yield SIMULATION
    if details:
        yield from trend_view(details.trend, status.run)
        yield Heading("Judged with", runs.title(details.summary).aside)
        yield from runs.particulars(details.summary)
        if c and c.labelled:
            yield Heading("Calibration in full")
            yield from calibration.calibration_view(c, with_title=False)
