"""Counting how labels and verdicts fall together, for all three kinds of verdict."""

from collections import Counter
from dataclasses import dataclass, field

from workbench.model.judgment import classes
from workbench.model.run import RubricUse
from workbench.stats import agreement as stats
from workbench.stats.estimate import Estimate, undefined
from workbench.stats.rates import rate
from workbench.stats.scores import ScoreAgreement, score_agreement
from workbench.workflows.labels.opinion import Opinion


@dataclass
class Agreement:
    labelled: int
    compared: int  # labels that have a verdict to be held against
    agreement: float
    agreement_interval: Estimate
    chance: float | None  # the agreement that chance alone would give
    kappa: Estimate
    failure_recall: Estimate
    false_alarm_rate: Estimate
    confusion: dict[str, int] | None  # for pass and fail
    classes: list[str]
    matrix: list[list[int]]  # the person in the rows, the judge in the columns
    scores: ScoreAgreement | None
    no_verdict: int
    no_majority: int


@dataclass
class Pairs:
    """What a person and the judge said of the same cases."""

    verdicts: Counter[tuple[str, str]] = field(default_factory=Counter)
    scores: Counter[tuple[float, float]] = field(default_factory=Counter)
    labelled: int = 0
    no_verdict: int = 0
    no_majority: int = 0

    def add(
        self, person: Opinion, verdict: str | None, overall: float | None, times: int = 1
    ) -> None:
        self.labelled += times
        if person.overall is not None and overall is not None:
            self.scores[person.overall, overall] += times
        if person.verdict and verdict:
            self.verdicts[person.verdict, verdict] += times
        elif verdict is None and overall is None:
            self.no_verdict += times
        elif person.overall is None and not person.verdict:
            self.no_majority += times

    def matrix(self, use: RubricUse) -> list[list[int]]:
        return [
            [self.verdicts[person, judge] for judge in classes(use.kind)]
            for person in classes(use.kind)
        ]

    def score_figures(self, use: RubricUse) -> ScoreAgreement | None:
        if not (scores := +self.scores):
            return None
        ends = [end for end in (use.low, use.high) if end is not None] + [
            s for pair in scores for s in pair
        ]
        return score_agreement(scores, min(ends), max(max(ends), min(ends) + 1))

    def figures(self, use: RubricUse) -> Agreement:
        matrix, scores = self.matrix(use), self.score_figures(use)
        compared = sum(map(sum, matrix))
        recall = alarms = undefined()
        confusion = None
        if use.kind == "pair":
            agreement, kappa = stats.estimates(matrix, stats.observed, stats.kappa)
        else:
            formulas = stats.observed, stats.kappa, stats.failure_recall, stats.false_alarm_rate
            agreement, kappa, recall, alarms = stats.estimates(matrix, *formulas)
            (both_pass, false_alarm), (missed, both_fail) = matrix
            confusion = {
                "both_pass": both_pass,
                "both_fail": both_fail,
                "missed": missed,
                "false_alarm": false_alarm,
            }
        if scores and not compared:  # scores without a pass mark
            compared, kappa, matrix, confusion = scores.n, scores.quadratic_kappa, [], None
            agreement = rate(
                sum(n for (person, judge), n in self.scores.items() if person == judge), compared
            )
        return Agreement(
            labelled=self.labelled,
            compared=compared,
            agreement=agreement.value,
            agreement_interval=agreement,
            chance=stats.point(stats.by_chance, matrix) if matrix else None,
            kappa=kappa,
            failure_recall=recall,
            false_alarm_rate=alarms,
            confusion=confusion,
            classes=list(classes(use.kind)) if matrix else [],
            matrix=matrix,
            scores=scores,
            no_verdict=self.no_verdict,
            no_majority=self.no_majority,
        )
