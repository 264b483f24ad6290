"""Failure modes: how often each occurs, a model's proposals, and the rubric drafted from them."""

from collections.abc import Iterator
from shlex import quote

from workbench.model.config import is_fake
from workbench.views.blocks import Block, Figure, Figures, Heading, Para, Span, Table
from workbench.views.files import files_view
from workbench.views.words import counted, shortened
from workbench.workflows.labels.reviews import ENOUGH
from workbench.workflows.measure.modes import Mode, Modes
from workbench.workflows.rubrics.from_modes import Drafted
from workbench.workflows.rubrics.grouping import Group, Suggestions

LONGEST_EXAMPLE = 200
NOTES_OF_A_GROUP = 5

NO_SAMPLE = (
    "The reviewed cases are no random sample of this run, so they give counts and no rates. "
    "`workbench review` goes through a sample. If a file's cases were drawn at random, "
    "give it again with --random-sample."
)


def headline(found: Modes) -> str:
    """The one sentence that the counts come to."""
    if not found.modes:
        return "There is no failure mode yet."
    first = found.modes[0]
    if not first.in_sample:
        return f"The commonest failure is “{first.name}”, with {counted(first.cases, 'case')}."
    return (
        f"The commonest failure is “{first.name}”: {first.in_sample:,} of "
        f"{counted(found.n, 'case')}, or {first.rate.low:.0%} to {first.rate.high:.0%} of the run."
    )


def saturation(since_new_mode: int) -> Para:
    """Whether reading on is likely to find another mode."""
    if since_new_mode >= ENOUGH:
        return Para(f"The last {since_new_mode:,} cases brought no new mode.", "good")
    return Para(f"Nothing new for {since_new_mode} of {ENOUGH} cases in a row.", "dim")


def modes_view(found: Modes, with_title: bool = True) -> Iterator[Block]:
    yield from files_view(found.files)
    if with_title:
        yield Heading(found.run, reviewed(found))
    if not (found.reviewed or found.unsorted):
        yield Para(f"No case is reviewed yet. Start with `workbench review {quote(found.run)}`.")
        return
    yield Para(headline(found))
    if found.n and found.modes:
        yield Figures([Figure(mode.name, mode.rate, mode.n) for mode in found.modes])
    yield from cautions(found)
    for mode in found.modes:
        yield Heading(mode.name, counted(mode.cases, "case"))
        yield from examples_view(mode)


def reviewed(found: Modes) -> str:
    return f"{found.reviewed:,} of {counted(found.size, 'case')} reviewed"


def cautions(found: Modes) -> Iterator[Para]:
    """What the rates leave out."""
    if found.reviewed and not found.n:
        yield Para(NO_SAMPLE, "warn")
    elif found.reviewed > found.n:
        picked = counted(found.reviewed - found.n, "case")
        yield Para(f"The rates leave out {picked} that someone picked.", "dim")
    if found.unsorted:
        yield Para(
            f"Notes in no mode yet: {found.unsorted:,}. Sorting them may raise the rates.", "warn"
        )
    elif found.since_new_mode >= ENOUGH and found.n < found.size:
        yield saturation(found.since_new_mode)


def examples_view(mode: Mode) -> Iterator[Block]:
    if mode.description:
        yield Para(mode.description)
    rows = []
    for example in mode.examples:
        place = f"{example.case}, turn {example.turn}" if example.turn else example.case
        rows.append((Span(place, "dim"), shortened(example.note, LONGEST_EXAMPLE)))
    yield Table((), rows)


def group_view(group: Group) -> Iterator[Block]:
    yield Heading(group.name, counted(len(group.notes), "note"))
    if group.description:
        yield Para(group.description)
    rows = [
        (Span(case, "dim"), shortened(note, LONGEST_EXAMPLE))
        for case, note in zip(group.cases, group.notes, strict=True)
    ]
    yield Table((), rows[:NOTES_OF_A_GROUP])
    if len(rows) > NOTES_OF_A_GROUP:
        yield Para(f"And {len(rows) - NOTES_OF_A_GROUP:,} more.", "dim")


def proposal(found: Suggestions) -> Iterator[Para]:
    """What the model made of the notes, in brief."""
    if not found.notes:
        yield Para("No note is waiting for a mode, so there is nothing to sort.")
        return
    groups, notes = counted(len(found.groups), "group"), counted(found.notes, "note")
    yield Para(f"{found.judge} proposes {groups} for {notes}.")
    if found.left_over:
        yield Para(f"Ask again for the other {found.left_over:,}, once these are sorted.", "dim")
    if is_fake(found.judge):
        yield Para("The fake understands nothing: it groups notes by the words they share.", "dim")


def suggestions_view(found: Suggestions) -> Iterator[Block]:
    yield from proposal(found)
    for group in found.groups:
        yield from group_view(group)


def drafted_sentences(drafted: Drafted) -> Iterator[str]:
    yield f"Wrote {drafted.path}, with a criterion for: {', '.join(drafted.criteria)}."
    yield f"Its tuning labels are the reviews of {counted(drafted.labelled, 'case')}."
    if drafted.unsorted:
        yield f"Notes in no mode, which fail no criterion: {drafted.unsorted:,}."
