"""A rater's verdict on one answer."""

from dataclasses import dataclass
from typing import Literal

from workbench.model.case import AnswerKey
from workbench.model.judgment import Kind

# queue: next in the shuffle. imported: from a file that does not say how. key: the demo's answer key.
# picked: a case that the rater chose. review: a second look at a dispute.
Origin = Literal["queue", "imported", "key", "picked", "review"]

ANSWER_KEY_RATER = "answer-key"
CARRIED_OVER = (
    0  # as `answers_run`: it came with an export in which it was no fair sample of the run
)


def placeholder(kind: Kind) -> str:
    """The rubric name under which labels wait that were imported without one."""
    return f"(unnamed {kind})"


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
    held_out: bool = False
    held_at: str | None = None  # when it was first held against a verdict
    home: str | None = None  # the project in which it was given
    answers_run: int | None = None  # the run whose outputs it was given on

    @property
    def key(self) -> AnswerKey:
        return self.case_id, self.answer_hash

    @property
    def is_undo(self) -> bool:
        return self.verdict is None and self.overall is None
