"""The few things that a view is made of. Whatever text they hold is text, never markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from workbench.stats.estimate import Estimate

Tone = Literal["", "good", "bad", "warn", "dim", "strong", "accent", "tool", "cursor"]
Role = Literal["", "system", "user", "app", "call", "result", "note"]
Unit = Literal["share", "points", "kappa", "number"]


class Span(NamedTuple):
    text: str
    tone: Tone = ""


@dataclass
class Heading:
    text: str
    aside: str = ""


@dataclass
class Para:
    text: str
    tone: Tone = ""


@dataclass
class Table:
    header: Sequence[str]  # may be empty
    rows: Sequence[Sequence[str | Span]]
    numbers: Sequence[int] = ()  # the columns that are aligned to the right


class Figure(NamedTuple):
    name: str
    estimate: Estimate
    n: float  # raters who tie make halves
    unit: Unit = "share"
    tone: Tone = ""


@dataclass
class Figures:
    """Estimates, each drawn with its interval."""

    rows: Sequence[Figure]


@dataclass
class Quote:
    """Someone's own text, such as an output or a prompt."""

    title: str
    text: str
    tone: Tone = ""
    role: Role = ""  # in a conversation
    turn: int = 0  # the number of the turn that it belongs to
    summary: str = ""  # what stands for the text, if that can be folded
    is_open: bool = False

    @property
    def goes_on(self) -> bool:
        """Whether it belongs to the message before it."""
        return self.role in ("result", "note") or (self.role == "call" and not self.title)


@dataclass
class Diff:
    """Lines that start with +, - or a space."""

    lines: Sequence[str]


@dataclass
class Columns:
    left: Sequence["Block"]
    right: Sequence["Block"]


Block = Heading | Para | Table | Figures | Quote | Diff | Columns

# The ends of the axis on which an interval is drawn.
AXES: dict[Unit, tuple[float, float]] = {"share": (0, 1), "kappa": (-0.5, 1), "points": (-0.5, 0.5)}


def place(value: float, unit: Unit) -> float:
    """Where on its axis a value lies, from 0 to 1."""
    low, high = AXES[unit]
    return min(1.0, max(0.0, (value - low) / (high - low)))


def diff_tone(line: str) -> Tone:
    return "good" if line.startswith("+") else "bad" if line.startswith("-") else "dim"


def text_of(block: Block) -> str:
    """What can be searched for in a block."""
    match block:
        case Heading(text) | Para(text) | Quote(_, text):
            return text
        case Diff(lines):
            return "\n".join(lines)
        case Table(_, rows):
            return "\n".join(c if isinstance(c, str) else c.text for row in rows for c in row)
        case Columns(left, right):
            return "\n".join(map(text_of, [*left, *right]))
    return ""
