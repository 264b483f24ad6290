"""A run's summary, and what a run would cost."""

from collections.abc import Iterator, Sequence
from shlex import quote

from workbench.model.money import dollars
from workbench.views.blocks import Block, Figure, Figures, Heading, Para, Quote, Table
from workbench.views.files import files_view
from workbench.views.words import SIMULATION, counted, error_name, short
from workbench.workflows.runs.spending import Forecast
from workbench.workflows.runs.summary import Counts, Summary, Usage
from workbench.workflows.runs.tidy import ListedRun


def errors_in(counts: Counts) -> str:
    kinds = ", ".join(
        f"{number:,} {error_name(name)}" for name, number in counts.error_kinds.items()
    )
    return counted(counts.all_errors, "error") + (f" ({kinds})" if kinds else "")


def _by_class(counts: Counts) -> list[str]:
    return [f"{number:,} {name}" for name, number in counts.classes.items()]


def tally(counts: Counts) -> str:
    parts = []
    if wins := counts.wins:
        parts = [f"A won {wins['a']:,}", f"B won {wins['b']:,}", counted(wins["tie"], "tie")]
    elif counts.pass_rate_interval:
        parts = [f"{counts.passed:,} passed", f"{counts.failed:,} failed"]
    elif counts.pending < counts.cases:
        parts = _by_class(counts)
    if counts.pending < counts.cases:
        parts.append(errors_in(counts))
    if counts.pending:
        parts.append(f"{counts.pending:,} not judged")
    twice = counts.all_errors - counts.errors
    overlap = f" Of the errors, {twice:,} also failed a check, and so count as failed." * bool(
        twice
    )
    return f"{counted(counts.cases, 'case')}: {', '.join(parts)}.{overlap}"


def rates(counts: Counts) -> list[Figure]:
    if counts.pending:  # over all cases, a rate would take the open ones for fails
        return []
    if counts.win_rate and counts.wins:
        return [Figure("Win rate of A", counts.win_rate, sum(counts.wins.values()))]
    found = [
        ("Pass rate", counts.pass_rate_interval, counts.cases),
        ("  by the judge alone", counts.judge_pass_rate, counts.cases),
        ("  by the checks alone", counts.checks_pass_rate, counts.checked),
    ]
    return [Figure(name, estimate, size) for name, estimate, size in found if estimate]


def title(summary: Summary) -> Heading:
    app = summary.app and f"app {summary.app}" + (
        f" ({summary.app_version})" if summary.app_version else ""
    )
    rubrics = ", ".join(name for name in summary.rubrics if not name.startswith("("))
    judge = summary.judge and f"judge {summary.judge}"
    return Heading(summary.run, " · ".join(filter(None, (rubrics, judge, app))))


def figures(summary: Summary) -> Iterator[Block]:
    yield Para(tally(summary))
    yield from particulars(summary, rates(summary))


def particulars(summary: Summary, first: Sequence[Figure] = ()) -> Iterator[Block]:
    """By check, criterion and rubric, and what the calls took."""
    rows = [*first]
    rows += [
        Figure(f"  check {name}", rate, summary.cases) for name, rate in summary.checks.items()
    ]
    rows += [Figure(f"  {name}", rate, summary.cases) for name, rate in summary.criteria.items()]
    # In a mixed run a check or criterion belongs to one rubric, and so to its cases alone.
    for index, row in enumerate(rows):
        if own := summary.by_rubric.get(row.name.strip().removeprefix("check ").partition(": ")[0]):
            rows[index] = row._replace(n=own.cases)
    if rows and not summary.pending:
        yield Figures(rows)
    if summary.by_rubric and not summary.pending:
        cells = [
            (name, f"{c.cases:,}", short(c.pass_rate_interval, "share"), f"{c.all_errors:,}")
            for name, c in summary.by_rubric.items()
        ]
        yield Table(("Rubric", "Cases", "Pass rate", "Errors"), cells, numbers=(1, 2, 3))
    if summary.classes and summary.pass_rate_interval:
        yield Para(f"By class: {', '.join(_by_class(summary))}.")
    if summary.mean_scores:
        yield Para(
            "Mean scores: "
            + ", ".join(f"{n} {mean:.2f}" for n, mean in summary.mean_scores.items())
            + "."
        )
    if summary.flagged:
        flagged = counted(summary.flagged, "case")
        yield Para(
            f"On {flagged} the judge's own total or verdict differs from what its scores give.",
            "warn",
        )
    if summary.examples:
        yield Para(
            f"Left out as worked examples of the prompt: {counted(summary.examples, 'case')}.",
            "dim",
        )
    for name, usage in (("Judge", summary.usage), ("App", summary.app_usage)):
        if usage:
            yield Para(f"{name}: {_usage(usage)}.", "dim")
    if summary.sent and summary.status == "recorded" and not summary.models:
        yield Para(f"Recorded with {'; '.join(summary.sent)}.", "dim")
    elif summary.sent:
        yield Para(
            f"Answered by {', '.join(summary.models) or 'the model'}; sent as {'; '.join(summary.sent)}.",
            "dim",
        )


def _usage(usage: Usage) -> str:
    parts = [counted(usage.calls, "call")]
    if usage.mean_seconds is not None:
        parts.append(f"{usage.mean_seconds:.2f} s each")
    if usage.prompt_tokens is not None:
        parts += [
            f"{usage.prompt_tokens:,} tokens in and {usage.completion_tokens:,} out",
            f"cost {dollars(usage.cost)}",
        ]
    if usage.uncounted:
        parts.append(f"and more for {counted(usage.uncounted, 'call')} without a count of tokens")
    return ", ".join(parts)


def summary_view(summary: Summary, with_advice: bool = True) -> Iterator[Block]:
    """After `run` and `import`."""
    yield from files_view(summary.files)
    for note in summary.notes:
        yield Para(note, "warn" if note.startswith("Warning") else "dim")
    yield title(summary)
    yield from figures(summary)
    if summary.first_error:
        yield Quote("One of the errors", summary.first_error)
    if "cut_off" in summary.error_kinds:
        yield Para(
            "A reply is cut off at the token limit. Raise max_completion_tokens in the judge's parameters."
        )
    if summary.all_errors and summary.app and summary.status == "done":
        yield Para(f"`workbench run {quote(summary.run)}` asks again for the errors alone.")
    if summary.simulated:
        yield SIMULATION
    name = quote(summary.run)
    if summary.status == "done":
        yield Para(f"Judge requests made now: {summary.calls:,}.", "dim")
    if not with_advice:
        return
    if summary.status == "unjudged" and len(summary.raters) > 1:
        yield Para(
            f"Next: workbench run {name}, or for the raters' agreement: workbench calibrate {name}"
        )
    elif summary.status == "unjudged":
        yield Para(
            f"Next: workbench run {name}, or to read the cases first: workbench review {name}"
        )
    elif summary.cases and summary.all_errors == summary.cases:
        yield Para(
            "No case has a verdict. Mend the cause, and give the same command again.", "warn"
        )
    elif summary.exit_code:
        yield Para("Most cases have no verdict. Mend the cause, and run it again.", "warn")
    elif summary.status != "incomplete" and summary.raters:
        yield Para(f"Next, hold the judge against the labels: workbench calibrate {name}")
    elif summary.status != "incomplete":
        yield Para(
            f"Uncalibrated: no person has checked these verdicts. Next: workbench label {name}",
            "warn",
        )


def forecast_view(forecast: Forecast) -> Iterator[Block]:
    calls = counted(forecast.calls, "call")
    if forecast.at_most:
        calls = f"at most {calls}"
    yield Para(f"{forecast.judge} will get {calls} for {counted(forecast.cases, 'case')}.")
    if forecast.calls and (forecast.cost or forecast.judge.startswith("openai:")):
        tokens = f"{forecast.prompt_tokens:,} tokens in and {forecast.completion_tokens:,} out"
        yield Para(f"That is about {tokens}; cost {_about(forecast.cost)}.")
    if forecast.app_calls:
        app_calls = counted(forecast.app_calls, "call")
        yield Para(f"The app will get {app_calls}; cost {_about(forecast.app_cost)}.")


def _about(cost: float | None) -> str:
    return f"about {dollars(cost)}" if cost else dollars(cost)


def list_view(runs: list[ListedRun]) -> Iterator[Block]:
    if not runs:
        yield Para("There is no run yet. Start with `workbench run FILE` or `workbench demo`.")
        return
    rows = [
        (
            f"{run.name} (demo)" if run.demo else run.name,
            f"{run.cases:,}",
            short(run.pass_rate, "share") if run.pass_rate else run.status,
            f"{run.errors:,}",
            run.judge or "–",
            run.created[:10],
        )
        for run in runs
    ]
    yield Table(("Run", "Cases", "Pass rate", "Errors", "Judge", "Made"), rows, numbers=(1, 2, 3))


def deletion_question(run: str) -> str:
    return (
        f"Delete {run}? Its cases, verdicts and replies go, unless another run has them too. "
        "Every label stays, and counts again for any run with those answers."
    )


def deleted(run: str, freed: int) -> str:
    return f"Deleted {run}, which freed {freed / 2**20:,.1f} MB. Its labels are kept."
