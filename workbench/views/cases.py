"""One case, with what the judge and people said of it; and lists of disputes."""

from collections.abc import Iterator, Sequence
from string import ascii_letters

from workbench.model.case import NOTES, TEXT_FIELDS, Case
from workbench.model.json_text import as_text
from workbench.model.judgment import Judgment, VerdictKind
from workbench.model.label import Label
from workbench.model.run import RubricUse
from workbench.views import terminal
from workbench.views.blocks import Block, Columns, Heading, Para, Quote, Table
from workbench.views.rubrics import criteria_view
from workbench.views.words import counted, error_name, verdict, visible
from workbench.workflows.labels.browser import Entry, Exchange
from workbench.workflows.labels.disputes import Dispute
from workbench.workflows.labels.session import Task

WIDEST_CLASS = 14
TAKEN = "sunmroqjk"  # by the Label screen's other keys
SEALED = Para("Sealed until you have labelled it, so that your label stays blind.", "dim")


def texts(case: Case) -> Iterator[Block]:
    shown = case.texts_for(TEXT_FIELDS)
    for name in ("input", "reference"):
        if name in shown:
            yield Quote(name.capitalize(), shown[name])
    if "output_b" in shown:
        yield Columns(
            [Quote("Output A", shown.get("output", ""), "strong")],
            [Quote("Output B", shown["output_b"], "strong")],
        )
    elif "output" in shown:
        yield Quote("Output", shown["output"], "strong")
    if not case.has_text:
        yield Para("The file held no text for this case.", "dim")


def context(case: Case) -> Iterator[Block]:
    """Apart from the other texts, since it is often long and would push the output out of sight."""
    if case.context is not None:
        yield Quote("Context", case.context)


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
    said = f"{verdict(label.verdict).text} {_scores(label.scores, label.overall)}".strip(" –")
    remarks = ["model-labelled"] * (label.origin == "key") + ["not blind"] * (not label.blind)
    return f"{said} by {', '.join([label.rater, *remarks])}" + (
        f": {label.note}" if label.note else ""
    )


def _opinions(entry: Entry) -> Iterator[Block]:
    if entry.sealed:
        yield SEALED
    elif entry.judgment:
        yield from judgment_view(entry.judgment)
    if entry.labels:
        yield Quote(
            "Labels", "\n".join(map(_label, entry.labels)), "warn" if entry.disputed else ""
        )


def entry_view(entry: Entry, opinions_first: bool = False) -> Iterator[Block]:
    """With `opinions_first`, reasoning, note and output are in sight together on a small screen."""
    case = entry.case
    yield from (
        (*_opinions(entry), *reversed([*texts(case)]))
        if opinions_first
        else (*texts(case), *_opinions(entry))
    )
    yield from context(case)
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


def task_lines(task: Task, width: int, height: int) -> Iterator[terminal.Line]:
    """A case to be labelled, with what the rubric asks."""
    blocks = [*texts(task.case), *context(task.case)]
    if task.case.details.get("whole_log") and len(task.case.judged_turns()) > 1:
        blocks.append(Para("This is a log: every turn of the assistant counts.", "dim"))
    if task.note:
        blocks.append(Quote("Your note", task.note))
    if task.case.details.get("high_risk"):
        blocks.append(Para("High risk: only a person's label counts for this case.", "warn"))
    if keys := class_keys(task.use.kind):  # first, since the footer has room for only a few
        named = (f"[{key}]\xa0{name}" for key, name in keys.items())
        blocks.insert(0, Para("  ".join(named), "accent"))
    return terminal.lines([*blocks, *(criteria_view(task.rubric) if task.rubric else ())], width)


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


def disputes_view(disputes: list[Dispute], most: int) -> Iterator[Block]:
    if not disputes:
        yield Para("No label differs from a verdict. Disputes appear once cases are labelled.")
        return
    still_open = sum(not dispute.settled for dispute in disputes)
    yield Para(
        f"{counted(still_open, 'open dispute')}, and {len(disputes) - still_open:,} settled."
    )
    rows = [
        (d.case, d.kind, verdict(d.label), verdict(d.verdict), d.cause or "", d.note)
        for d in disputes[:most]
    ]
    yield Table(("Case", "Kind", "Label", "Judge", "Cause", "Note"), rows)
    if len(disputes) > most:
        yield Para(f"And {len(disputes) - most:,} more.", "dim")
