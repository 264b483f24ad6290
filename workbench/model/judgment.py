"""What a judge is asked, what it replies, and what is made of the reply."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, Self, TypedDict

from workbench.model.names import composed

Kind = Literal["pass-fail", "scores", "pair", "classes"]

PASS_FAIL = ("pass", "fail")
PAIR = ("a", "b", "tie")
WORTH: dict[str | None, float] = {"pass": 1, "a": 1, "tie": 0.5}  # towards a pass or win rate
NO_PASS_MARK = "scored"  # the outcome of a case that has a score or class, and cannot fail
MOST_CLASSES = 20
OTHER_SIDE = {"a": "b", "b": "a", "tie": "tie"}


@dataclass(frozen=True)
class VerdictKind:
    """What a verdict can be: its classes in their order, and which of them fail."""

    name: Kind
    classes: tuple[str, ...]
    failing: tuple[str, ...]

    def __str__(self) -> str:
        return f"classes ({', '.join(self.classes)})" if self.name == "classes" else self.name

    def named(self, word: str) -> str | None:
        """The class of this name, in whatever letter case."""
        if word in self.classes:
            return word
        return next((name for name in self.classes if class_key(name) == class_key(word)), None)

    def suits(self, other: "VerdictKind") -> bool:
        """Whether labels of this kind can stand under the other. Scores end in pass or fail."""
        if self.name == "classes":
            return other.name == "classes" and all(map(other.named, self.classes))
        return self.name == other.name or (self.name, other.name) == ("pass-fail", "scores")

    def outcome(self, verdict: str | None) -> str | None:
        """What a verdict counts as. A named class passes or fails, if some of them fail."""
        if self.name != "classes" or verdict is None:
            return verdict
        if not self.failing:
            return NO_PASS_MARK
        name = self.named(verdict)  # a label may be for a class that the rubric no longer has
        return name and ("fail" if name in self.failing else "pass")


def class_key(word: str) -> str:
    return " ".join(composed(word).casefold().replace("_", " ").split())


def mistake_in(classes: Sequence[str]) -> str | None:
    """Why these cannot be the named classes of a verdict."""
    if not 2 <= len(classes) <= MOST_CLASSES:
        return f"name from 2 to {MOST_CLASSES} classes"
    if not all(name.isprintable() and 0 < len(name.strip()) <= 64 for name in classes):
        return "a class has a name of 1 to 64 characters"
    if len(set(map(class_key, classes))) < len(classes):
        return "a class is named twice"
    return None


VERDICT_KINDS: dict[Kind, VerdictKind] = {
    "pass-fail": VerdictKind("pass-fail", PASS_FAIL, ("fail",)),
    "scores": VerdictKind("scores", PASS_FAIL, ("fail",)),
    "pair": VerdictKind("pair", PAIR, ()),
}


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
    counts_as: str  # the outcome of a named class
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
        if self.error:
            return "error"
        return self.details.get("counts_as") or self.verdict or NO_PASS_MARK

    def reason_for(self, criterion: str) -> str:
        """The part of the reason that is about one criterion. Without such a part, all of it."""
        verdicts = self.details.get("criteria", {})
        starts = {name: "\n" + about_criterion(name, said, "") for name, said in verdicts.items()}
        if criterion not in starts or starts[criterion] not in f"\n{self.reason}":
            return self.reason
        own = f"\n{self.reason}".partition(starts[criterion])[2]
        for start in starts.values():
            own = own.partition(start)[0]
        return own

    def counted_by(self, kind: VerdictKind) -> Self:
        """The judgment, with a note of what its class counts as."""
        if kind.name == "classes" and self.verdict:
            self.details["counts_as"] = str(kind.outcome(self.verdict))
        return self


def about_criterion(name: str, verdict: str | None, reason: str) -> str:
    """One criterion's line in the reason of a judgment."""
    return f"{name} ({verdict}): {reason}"


def is_app_error(error: str | None) -> bool:
    """Whether it was the app that failed, and not the judge."""
    return (error or "").startswith(APP_ERROR)
