"""From the history of a case's labels to what people now say about it."""

from collections.abc import Collection, Iterable
from statistics import fmean
from typing import NamedTuple

from workbench.model.judgment import PASS_FAIL, VerdictKind
from workbench.model.label import Label
from workbench.stats.agreement import majority

UNPICKED = ("queue", "imported", "key")  # the origins of labels whose case the rater did not pick


class Opinion(NamedTuple):
    """What the raters say together: their majority, and their mean scores."""

    verdict: str | None
    overall: float | None = None
    scores: dict[str, float] | None = None
    tied: tuple[str, ...] = ()  # every rater's verdict, where there is no majority

    @property
    def word(self) -> str:
        return self.verdict or ("split" if self.overall is None else f"{self.overall:.3g}")

    @property
    def shares(self) -> dict[str, float]:
        """How much of the case counts for each verdict. Raters who tie share it."""
        if self.verdict:
            return {self.verdict: 1}
        return {verdict: self.tied.count(verdict) / len(self.tied) for verdict in self.tied}

    def on(self, criterion: str) -> "Opinion":
        """The majority on a criterion that the raters answered with yes or no."""
        share_of_yes = (self.scores or {})[criterion]
        if share_of_yes == 0.5:
            return Opinion(None, tied=PASS_FAIL)
        return Opinion("pass" if share_of_yes > 0.5 else "fail")

    def counted_by(self, kind: VerdictKind) -> "Opinion":
        """The opinion with each named class as the pass or fail that it counts as."""
        if kind.name != "classes":
            return self
        outcomes = list(filter(None, map(kind.outcome, self.tied or [self.verdict])))
        verdict = majority(outcomes)
        return Opinion(verdict, tied=() if verdict else tuple(outcomes))


def in_force(history: Iterable[Label], origins: Collection[str] | None = None) -> list[Label]:
    """Each rater's last word, unless it was an undo."""
    last = {label.rater: label for label in history if origins is None or label.origin in origins}
    return [label for label in last.values() if not label.is_undo]


def opinion(given: list[Label]) -> Opinion:
    if len(given) == 1:
        return Opinion(given[0].verdict, given[0].overall, given[0].scores)
    overalls = [label.overall for label in given if label.overall is not None]
    scored = [label.scores for label in given if label.scores]
    scores = None
    if scored:
        names = dict.fromkeys(name for own in scored for name in own)
        scores = {name: fmean(own[name] for own in scored if name in own) for name in names}
    verdicts = [label.verdict for label in given if label.verdict]
    verdict = majority(verdicts)
    tied = () if verdict else tuple(verdicts)
    return Opinion(verdict, fmean(overalls) if overalls else None, scores, tied)


def after_review(history: list[Label]) -> list[Label]:
    """The labels in force after second looks. One at someone else's label overrules it."""
    first_looks, reviews = in_force(history, UNPICKED), in_force(history, ("review",))
    raters = {label.rater for label in first_looks}
    reviewers = {label.rater for label in reviews}
    if reviewers - raters:
        return reviews
    unreviewed = [label for label in first_looks if label.rater not in reviewers]
    return unreviewed + reviews or in_force(history)
