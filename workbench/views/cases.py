"""One case, with what the judge and people said of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from string import ascii_letters

from workbench.model.case import NOTES
from workbench.model.json_text import as_text
from workbench.model.judgment import Judgment, VerdictKind
from workbench.model.label import Label
from workbench.model.review import Note, Review, modes_in
from workbench.model.run import RubricUse
from workbench.model.turns import has_turns
from workbench.views.blocks import Block, Heading, Para, Quote, Span
from workbench.views.rubrics import criteria_view
from workbench.views.texts import context, note_on_top, texts
from workbench.views.words import error_name, verdict, visible
from workbench.workflows.labels.browser import Entry, Exchange
from workbench.workflows.labels.session import Task

WIDEST_CLASS = 14
TAKEN = "sunmroqjkvxX"  # by the Label screen's other keys
SEALED = Para("Sealed until you have labelled it, so that your label stays blind.", "dim")


def _scores(scores: dict[str, float] | None, overall: float | None) -> str:
    named = (scores or {}) | ({} if overall is None else {"overall": overall})
    return ", ".join(f"{name} {score:.3g}" for name, score in named.items())


def judgment_view(judgment: Judgment) -> Iterator[Block]:
    said = verdict("error" if judgment.error else judgment.verdict)
    facts = error_name(judgment.error or "") or _scores(
        judgment.details.get("scores"), judgment.overall
    )
    if orders := judgment.details.get("orders"):
        facts = f"as given {verdict(orders[0]).text}, swapped {verdict(orders[1]).text}"
    yield Quote("Judge", f"{said.text}  {facts}".strip(" –"), said.tone)
    if judgment.reason:
        yield Quote("Reasoning", judgment.reason)
    if flags := judgment.details.get("flags"):
        yield Quote("Flagged", "\n".join(flags), "warn")
    if checks := judgment.details.get("checks"):
        results = "\n".join(
            f"✗ {name}: {why}" if why else f"✓ {name}" for name, why in checks.items()
        )
        yield Quote("Checks", results, "" if judgment.checks_passed else "bad")


def _label(label: Label) -> str:
    said = verdict(label.verdict).text
    if label.scores and label.overall is None:  # yes or no by criterion
        failed = ", ".join(name for name, passes in label.scores.items() if not passes)
        said += f" ({failed})" if failed else ""
    else:
        said = f"{said} {_scores(label.scores, label.overall)}".strip(" –")
    remarks = ["model-labelled"] * (label.origin == "key") + ["not blind"] * (not label.blind)
    line = f"{said} by {', '.join([label.rater, *remarks])}"
    return f"{line}: {label.note}" if label.note else line


def _opinions(entry: Entry) -> Iterator[Block]:
    if entry.sealed:
        yield SEALED
    elif entry.judgment:
        yield from judgment_view(entry.judgment)
    if entry.labels:
        yield Quote(
            "Labels", "\n".join(map(_label, entry.labels)), "warn" if entry.disputed else ""
        )


def _notes(reviews: list[Review]) -> list[Note]:
    """Where several raters have read the case, each note says whose it is."""
    if len(reviews) == 1:
        return reviews[0].notes
    return [
        replace(note, text=f"{note.text} ({review.rater})".strip())
        for review in reviews
        for note in review.notes
    ]


def in_brief(reviews: list[Review]) -> Span:
    """A case's modes, or else its first note, for a list."""
    notes = (note.text for review in reviews for note in review.notes)
    said = ", ".join(modes_in(reviews)) or next(notes, "")
    return Span(said, "warn") if said else Span("fine" if reviews else "", "dim")


def entry_view(entry: Entry, raw: bool = False, opinions_first: bool = False) -> Iterator[Block]:
    """With `opinions_first`, reasoning, note and output are in sight together on a small screen.

    They come first before any conversation, whose end is far away.
    """
    case, notes = entry.case, _notes(entry.reviews)
    yield from map(note_on_top, notes)
    own = texts(case, raw, notes)
    if has_turns(case):
        yield from chain(_opinions(entry), own)
    elif opinions_first:
        yield from chain(_opinions(entry), reversed([*own]))
    else:
        yield from chain(own, _opinions(entry))
    yield from context(case, raw)
    details = (
        {"rubric": case.rubric, "tags": case.tags}
        | dict(case.details)
        | case.details.get("metadata", {})
    )
    facts = [
        f"{name}: {', '.join(map(as_text, value)) if isinstance(value, list | tuple) else as_text(value)}"
        for name, value in details.items()
        if name not in ("messages", "metadata", *NOTES) and value != ()
    ]
    yield Quote("Details", " · ".join(facts), "dim")


def exchanges_view(entry: Entry, exchanges: list[Exchange]) -> Iterator[Block]:
    """The exact prompts and raw replies."""
    if not exchanges:
        yield (
            SEALED
            if entry.sealed
            else Para("No prompt was sent for this case from this project.", "dim")
        )
    for number, exchange in enumerate(exchanges, 1):
        reply = exchange.reply
        aside = " · ".join(filter(None, (reply.model, reply.fingerprint, reply.sent)))
        yield Heading(f"Call {number} of {len(exchanges)}", aside)
        yield Quote("The raw reply", reply.text)
        if exchange.instructions:
            yield Quote("System message", exchange.instructions)
        yield Quote("User message", exchange.data)


def plain_question(use: RubricUse) -> str:
    """For cases that came without a rubric."""
    if use.kind.name == "classes":
        return "Which class is it?"
    if use.kind.name == "scores":
        return f"How good is the output, from {use.low or 0:g} to {use.high or 0:g}?"
    return "Which output is better?" if use.kind.name == "pair" else "Does the output pass?"


def class_keys(kind: VerdictKind) -> dict[str, str]:
    """The key for each named class: its first letter where that is free, or else a later one."""
    named = kind.classes if kind.name == "classes" else ()
    free = [key for key in ascii_letters if key not in TAKEN]
    keys: dict[str, str] = {}
    for name in named:
        if name[0].lower() in free:
            keys[name] = free.pop(free.index(name[0].lower()))
    for name in named:
        if name not in keys:
            key = next((letter for letter in name.lower() if letter in free), free[0])
            keys[name] = free.pop(free.index(key))
    return {keys[name]: name for name in named}


def task_view(task: Task, raw: bool = False) -> Iterator[Block]:
    """A case to be labelled, with what the rubric asks."""
    if keys := class_keys(task.use.kind):  # first, since the footer has room for only a few
        named = (f"[{key}]\xa0{name}" for key, name in keys.items())
        yield Para("  ".join(named), "accent")
    yield from texts(task.case, raw)
    yield from context(task.case, raw)
    if task.case.details.get("whole_log") and len(task.case.judged_turns()) > 1:
        yield Para("This is a log: every turn of the assistant counts.", "dim")
    if task.note:
        yield Quote("Your note", task.note)
    if task.case.details.get("high_risk"):
        yield Para("High risk: only a person's label counts for this case.", "warn")
    if task.rubric:
        yield from criteria_view(task.rubric)


def asked_now(task: Task) -> tuple[str, list[Block]]:
    """The title and the text of the criterion that a rater is to answer next."""
    criterion = task.next_criterion
    assert criterion
    title = criterion.name
    if len(task.criteria) > 1:
        so_far = "".join("✓" if answer else "✗" for answer in task.answers.values())
        title = f"{so_far} {len(so_far) + 1} of {len(task.criteria)}: {title}".strip()
    fails = Para(f"f  Fail if {criterion.no_if.removesuffix('.')}.")
    passes = Para(f"p  Pass if {criterion.yes_if.removesuffix('.')}.")
    return title, [Para(criterion.question, "strong"), fails, passes]


def score_fields(task: Task) -> dict[str, str]:
    """What a rater is asked by criterion, each with a hint."""
    if not task.rubric:
        return {"score": f"{task.use.low or 0:g} to {task.use.high or 0:g}"}
    is_scored = task.use.kind.name == "scores"
    return {
        c.name: f"{f'{c.scale[0]} to {c.scale[1]}' if is_scored else 'y or n'}: {visible(c.question)}"
        for c in task.rubric.by_weight
    }


def fitting(columns: Sequence[tuple[str, int]], kind: VerdictKind) -> list[tuple[str, int]]:
    """A list's columns, with room for named classes where labels and verdicts stand."""
    needed = min(WIDEST_CLASS, 2 + max(map(len, kind.classes)))
    return [
        (title, max(width, needed) if title in ("Label", "Judge") else width)
        for title, width in columns
    ]
