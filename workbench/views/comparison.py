"""Two runs, paired."""

import difflib
from collections.abc import Iterator

from workbench.model.case import Case
from workbench.model.judgment import Judgment
from workbench.model.turns import has_turns
from workbench.views.blocks import Block, Diff, Figure, Figures, Heading, Para, Quote
from workbench.views.texts import texts
from workbench.views.words import counted, p_value, some
from workbench.workflows.measure.compare import Comparison

LONGEST_DIFF = 2000  # lines; comparing more would take long


def decision(c: Comparison) -> Para:
    flips = f"{c.broken:,} broken and {c.fixed:,} fixed of {c.cases:,}"
    if c.conflict and c.labels:
        people = f"{c.labels.broken:,} broken and {c.labels.fixed:,} fixed of {c.labels.cases:,}"
        return Para(
            f"Judge and people disagree. By the judge: {flips} ({p_value(c.p)}). By the labels: {people} "
            f"({p_value(c.labels.p)}). Do not trust the judge on this change.",
            "warn",
        )
    test = f"{flips} (one-sided {p_value(c.p_worse)}, two-sided {p_value(c.p)})"
    if c.decision == "worse":
        return Para(f"Worse: {test}.", "bad")
    if c.decision == "not_worse":
        return Para(f"Not worse by {100 * c.margin:g} points or more: {test}.", "good")
    return Para(f"Inconclusive: {test}. More cases would tell.", "warn")


def comparison_view(c: Comparison, with_cases: bool = True) -> Iterator[Block]:
    yield Heading(f"{c.old} → {c.new}", f"pass rate {c.old_pass_rate:.1%} → {c.new_pass_rate:.1%}")
    yield decision(c)
    rows = [Figure("Change by the judge", c.difference, c.cases, "points")]
    if c.labels:
        rows.append(Figure("Change by the labels", c.labels.difference, c.labels.cases, "points"))
    recalls = [
        Figure(f"Failures caught, {side}", recall, c.labelled_fails[side])
        for side, recall in c.failure_recall.items()
        if recall.defined and c.labels
    ]
    yield Figures(recalls + rows if c.conflict else rows + recalls)
    if c.smallest_drop < 1:
        yield Para(
            f"This many cases can show a drop of {100 * c.smallest_drop:.1f} points or more.", "dim"
        )
    else:
        yield Para("So few cases cannot show any drop.", "dim")
    if c.errors or c.unmatched:
        errors = counted(c.errors, "pair")
        yield Para(
            f"Left out: {errors} with a judge error, and {c.unmatched:,} cases without a partner.",
            "dim",
        )
    for change in ("broken", "fixed") if with_cases else ():
        if cases := [flip.case for flip in c.flips if flip.change == change]:
            yield Para(f"{change.capitalize()}: {some(cases, 12)}.")


def flip_view(
    old: tuple[Case, Judgment | None], new: tuple[Case, Judgment | None], raw: bool = False
) -> Iterator[Block]:
    """What changed in the output, both reasonings, and then the new conversation if it is one."""
    case = new[0]
    if case.question:
        yield Quote("Input", case.question)
    outputs = (one.texts_for(["output"]).get("output", "") for one, _ in (old, new))
    before, after = (output.split("\n")[:LONGEST_DIFF] for output in outputs)
    changes = list(difflib.unified_diff(before, after, lineterm="", n=2))[3:]
    if changes:
        yield Diff(
            ["  …" if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in changes]
        )
    else:
        yield Quote("Same output", new[0].output or "")
    for name, (_, judgment) in (("Old", old), ("New", new)):
        if judgment:
            yield Quote(f"{name}: {judgment.outcome}", judgment.reason)
    if raw or has_turns(case):
        yield Heading("The new case")
        yield from texts(case, raw)
