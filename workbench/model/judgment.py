"""What a judge is asked, what it replies, and what is made of the reply."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, TypedDict

Kind = Literal["pass-fail", "scores", "pair"]

PASS_FAIL = ("pass", "fail")
PAIR = ("a", "b", "tie")
WORTH: dict[str | None, float] = {"pass": 1, "a": 1, "tie": 0.5}  # towards a pass or win rate
OTHER_SIDE = {"a": "b", "b": "a", "tie": "tie"}


@dataclass(frozen=True)
class VerdictKind:
    """What a verdict can be: its classes in their order, and which of them fail."""

    name: Kind
    classes: tuple[str, ...]
    failing: tuple[str, ...]


VERDICT_KINDS: dict[Kind, VerdictKind] = {
    "pass-fail": VerdictKind("pass-fail", PASS_FAIL, ("fail",)),
    "scores": VerdictKind("scores", PASS_FAIL, ("fail",)),
    "pair": VerdictKind("pair", PAIR, ()),
}


def classes(kind: Kind) -> tuple[str, ...]:
    return VERDICT_KINDS[kind].classes


def both_orders(verdict: str, swapped: str) -> str:
    """A pair's verdict from those of its two orders: if they disagree, it is a tie."""
    return verdict if verdict == swapped else "tie"


class Error(StrEnum):
    """Why a case has no verdict."""

    UNREADABLE = "unreadable"
    CUT_OFF = "cut_off"
    REFUSED = "refused"
    EMPTY = "empty"
    OUT_OF_RANGE = "out_of_range"
    PROMPT_TOO_LONG = "prompt_too_long"
    PROMPT_CUT = "prompt_cut"
    TOO_LARGE = "too_large"
    TIMEOUT = "timeout"
    PROVIDER = "provider"
    CRASH = "crash"
    RECORDED = "recorded"  # a judgment made elsewhere that has no verdict


APP_ERROR = "app_"  # prefixed to an Error when it was the app that failed, not the judge


@dataclass(slots=True)
class Reply:
    """What came back, before anyone has read it. With an error, `text` is the evidence."""

    text: str
    error: str | None = None
    model: str | None = None
    fingerprint: str | None = None
    sent: str | None = None  # the reply mode and parameters that the server accepted
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    seconds: float | None = None
    batched: bool = False


class JudgmentDetails(TypedDict, total=False):
    scores: dict[str, float]
    criteria: dict[str, str]  # each criterion's verdict, where they are asked separately
    orders: list[str]  # a pair's verdicts as given and swapped, both naming the original outputs
    checks: dict[str, str]  # why each check failed; empty where it passed
    flags: list[str]  # where the judge's own arithmetic differs from ours


@dataclass(slots=True)
class Judgment:
    """A verdict with its reason, or a named error."""

    verdict: str | None = None
    reason: str = ""
    error: str | None = None
    overall: float | None = None
    details: JudgmentDetails = field(default_factory=JudgmentDetails)
    replies: list[str] = field(default_factory=list)  # references to the stored prompts and replies

    @property
    def checks_passed(self) -> bool | None:
        checks = self.details.get("checks")
        return not any(checks.values()) if checks else None

    @property
    def outcome(self) -> str:
        """What counts for the case: a failed check fails it, whatever the judge says."""
        if self.checks_passed is False:
            return "fail"
        return "error" if self.error else self.verdict or "scored"


def is_app_error(error: str | None) -> bool:
    """Whether it was the app that failed, and not the judge."""
    return (error or "").startswith(APP_ERROR)
