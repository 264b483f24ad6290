"""A rater's verdict on one answer."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, get_args

from workbench.model.case import AnswerKey
from workbench.model.judgment import Kind

# queue: next in the shuffle. imported: from a file that does not say how. key: the demo's answer key.
# picked: a case that the rater chose. review: a second look at a dispute.
Origin = Literal["queue", "imported", "key", "picked", "review"]

ANSWER_KEY_RATER = "answer-key"
NO_RUBRIC = ""  # that of a sample which is reviewed, and not labelled

# Where a sample came from. file: it counts once every case is labelled. declared: --random-sample.
Source = Literal["queue", "file", "declared", "key"]
# revisited: the queue drew this case from earlier outputs too, so the app may be fitted to it.
Stratum = Literal["all", "revisited"]


def placeholder(kind: Kind) -> str:
    """The rubric name under which labels wait that were imported without one."""
    return f"(unnamed {kind})"


def is_placeholder(rubric: str) -> bool:
    return rubric in map(placeholder, get_args(Kind))


@dataclass(slots=True)
class Label:
    rater: str
    rubric: str = ""
    case_id: str = ""
    answer_hash: str = ""
    verdict: str | None = None
    overall: float | None = None
    scores: dict[str, float] | None = None  # by criterion; 1 or 0 under a pass/fail rubric
    note: str = ""
    origin: Origin = "imported"
    blind: bool = True
    created: str = ""
    seconds: float | None = None
    sitting: str | None = None  # when the rater began this stretch of work
    held_out: bool = False  # hidden until a freeze decides on it
    home: str | None = None  # the project in which it was given

    @property
    def key(self) -> AnswerKey:
        return self.case_id, self.answer_hash

    @property
    def is_undo(self) -> bool:
        return self.verdict is None and self.overall is None


@dataclass
class Provenance:
    """What an export tells of a case beside its labels, so that they weigh the same elsewhere."""

    outputs: str = ""  # the hash of those that it was drawn from; empty for those of its own run
    size: int = 0  # how many those are
    drawn: dict[Source, int] = field(default_factory=dict)  # its place in each sample
    stratum: Stratum = "all"  # in the queue's
    drawn_before: str | None = None  # when the queue first drew it from earlier outputs
    skipped: bool = False
    compared: str | None = None  # when someone first read whether label and verdict differ
    rubric: str = ""  # that its labels answer


@dataclass
class Judged:
    """What an export tells of the judging of its outputs under one rubric."""

    outputs: str  # their hash
    since: datetime  # when its judge first judged them
    judges: int  # how many judge versions were tried on their labels
