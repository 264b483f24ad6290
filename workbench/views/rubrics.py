"""Rubrics at work: their prompts, their checks, their versions, and trials of them."""

from collections.abc import Iterator

from workbench.model.money import dollars
from workbench.model.rubric import Criterion, Rubric
from workbench.views.blocks import (
    Block,
    Diff,
    Figure,
    Figures,
    Heading,
    Para,
    Quote,
    Span,
    Table,
    Tone,
)
from workbench.views.words import counted, some, verdict
from workbench.workflows.rubrics.library import Listed, RubricCheck, Version
from workbench.workflows.rubrics.trial import Trial


def list_view(rubrics: list[Listed]) -> Iterator[Block]:
    rows = [(r.name, r.kind, "yours" if r.path else "shipped", r.question) for r in rubrics]
    yield Table(("Rubric", "Kind", "From", "Question"), rows)


def prompts_view(prompts: list[tuple[str, str]]) -> Iterator[Block]:
    for number, (instructions, data) in enumerate(prompts, 1):
        if len(prompts) > 1:
            yield Heading(f"Call {number} of {len(prompts)}")
        if instructions:
            yield Quote("System message", instructions)
        yield Quote("User message", data)


def _anchors(criterion: Criterion, language: str) -> str:
    if criterion.anchors:
        marks = (f"{score} = {text}" for score, text in sorted(criterion.anchors.items()))
        return "; ".join(marks).removesuffix(".") + "."
    yes, no = ("Ja, wenn", "Nein, wenn") if language == "de" else ("Yes if", "No if")
    sides = ((yes, criterion.yes_if), (no, criterion.no_if))
    return " ".join(f"{start} {text.removesuffix('.')}." for start, text in sides if text)


def criteria_view(rubric: Rubric) -> Iterator[Block]:
    """What the judge is told, for the rater, who should go by the same."""
    for criterion in rubric.by_weight:
        if told := _anchors(criterion, rubric.language) or criterion.question:
            yield Para(f"{criterion.name}: {told}", "dim")
    if rubric.prompt and not (rubric.question or rubric.guidance):
        yield Para(f"The judge is asked: {rubric.template.strip()}", "dim")
    if rubric.guidance:
        yield Para(rubric.guidance, "dim")


def check_view(check: RubricCheck) -> Iterator[Block]:
    yield Heading(f"{check.rubric} {check.version}", f"judge {check.judge}")
    yield from (Para(mistake, "bad") for mistake in check.mistakes)
    rows = [
        (
            e.name,
            verdict(e.expected),
            verdict(e.got),
            Span(f"line {e.line}: {e.reason}", "bad") if wrong else "",
        )
        for e in check.examples
        for wrong in [e.got != e.expected]
    ]
    if rows:
        yield Table(("Example", "Expected", "Judged", ""), rows)
    else:
        yield Para("It has no examples to judge. Add a good, a middling and a bad one.", "warn")
    yield (
        Para("No mistake found.", "good")
        if check.ok
        else Para("Mend the lines named above.", "bad")
    )


def trial_view(trial: Trial) -> Iterator[Block]:
    t = trial
    yield Heading(
        f"{t.rubric} on {counted(t.cases, 'labelled case')}",
        f"{t.run} · {counted(t.calls, 'call')} made now",
    )
    sides = {"before": t.before, "after": t.after}
    rows = [
        Figure(f"Kappa {name}", s.agreement.kappa, s.agreement.compared, "kappa")
        for name, s in sides.items()
    ]
    for name, side in sides.items():
        if side.agreement.confusion:
            rows.append(
                Figure(f"Caught {name}", side.agreement.failure_recall, side.agreement.fails)
            )
    yield Figures(rows)
    yield _flips("Fixed", t.fixed, t.fixed_but_sealed, "good")
    yield _flips("Broken", t.broken, t.broken_but_sealed, "bad")
    yield Para(
        f"Of {counted(t.disputes, 'dispute')}, past ones included, it now gets {t.disputes_right:,} right."
    )
    cells = [
        (name, s.version, s.judge, str(s.agreement.no_verdict), dollars(s.cost_per_1000))
        for name, s in sides.items()
    ]
    yield Table(("", "Version", "Judge", "Errors", "1,000 cases"), cells, numbers=(3, 4))
    yield Para(
        "These labels shaped the change, so they flatter it. Freezing needs fresh ones.", "dim"
    )


def _flips(title: str, named: list[str], sealed: int, tone: Tone) -> Para:
    text = f"{title} {len(named) + sealed:,}"
    if sealed:
        text += f" ({sealed:,} sealed)"
    if named:
        text += f": {some(named, 5)}"
    return Para(f"{text}.", tone if named or sealed else "")


def version_view(version: Version) -> Iterator[Block]:
    made = version.created[:16].replace("T", " ")
    yield Heading(
        version.version + " (current)" * version.current,
        f"{made} UTC · {some(version.runs, 4) or 'no run'}",
    )
    for f in version.figures:
        kappa = "undefined" if f.kappa is None else f"{f.kappa:.2f} ({f.low:.2f} to {f.high:.2f})"
        yield Para(f"With {f.judge}: kappa {kappa} on {counted(f.labels, 'label')}.")
    if version.diff:
        yield Diff([line for line in version.diff.split("\n") if not line.startswith("@@")])
