"""Counting how labels and verdicts fall together, for every kind of verdict."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from workbench.model.label import Label
from workbench.model.run import RubricUse
from workbench.stats import agreement as stats
from workbench.stats.estimate import Estimate, undefined
from workbench.stats.rates import rate
from workbench.stats.scores import ScoreAgreement, score_agreement
from workbench.store.labels import LabelledCase
from workbench.workflows.labels.opinion import Opinion, opinion

Said = TypeVar("Said", str, float)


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
    confusion: dict[str, float] | None  # for pass and fail
    classes: list[str]
    matrix: list[list[float]]  # the person in the rows, the judge in the columns
    scores: ScoreAgreement | None
    recall: dict[str, Estimate]  # for each named class
    no_verdict: int
    no_majority: int  # of those compared: cases that count in part for each rater's side

    @property
    def passes(self) -> float:
        """How many of the compared cases people passed."""
        return self.confusion["both_pass"] + self.confusion["false_alarm"] if self.confusion else 0

    @property
    def fails(self) -> float:
        return self.confusion["both_fail"] + self.confusion["missed"] if self.confusion else 0


class TwoSided(NamedTuple):
    matrix: list[list[float]]
    clusters: list[list[list[float]]]


class Cells(dict[tuple[Said, Said], float]):
    """How often the person said one thing and the judge another, in all and by cluster."""

    def __init__(self) -> None:
        self._clusters: defaultdict[int, dict[tuple[Said, Said], float]] = defaultdict(dict)

    def add(self, cell: tuple[Said, Said], times: float, cluster: int | None) -> None:
        self[cell] = self.get(cell, 0) + times
        if cluster is not None:
            own = self._clusters[cluster]
            own[cell] = own.get(cell, 0) + times

    @property
    def shared(self) -> list[dict[tuple[Said, Said], float]]:
        """The clusters that have more than one case."""
        return [own for own in self._clusters.values() if sum(own.values()) > 1.5]


def _tidy(times: float) -> float:
    """A count without the dust that adding thirds leaves."""
    times = round(float(times), 6)
    return int(times) if times == int(times) else times


def _as_matrix(cells: Mapping[tuple[str, str], float], use: RubricUse) -> list[list[float]]:
    classes = use.kind.classes
    return [[_tidy(cells.get((person, judge), 0)) for judge in classes] for person in classes]


class Pairs:
    """What a person and the judge said of the same cases."""

    def __init__(self, labelled: Iterable[tuple[LabelledCase, list[Label]]] = ()) -> None:
        self.verdicts: Cells[str] = Cells()
        self.scores: Cells[float] = Cells()
        self.labelled = self.no_verdict = self.no_majority = 0
        for case, given in labelled:
            self.add(opinion(given), case.verdict, case.overall, case.cluster)

    def add(
        self,
        person: Opinion,
        verdict: str | None,
        overall: float | None,
        cluster: int | None,
        times: int = 1,
    ) -> None:
        self.labelled += times
        if person.overall is not None and overall is not None:
            self.scores.add((person.overall, overall), times, cluster)
        if verdict:
            for said, share in person.shares.items():
                self.verdicts.add((said, verdict), share * times, cluster)
            if person.tied:
                self.no_majority += times
        elif overall is None:
            self.no_verdict += times

    def matrix(self, use: RubricUse) -> list[list[float]]:
        return _as_matrix(self.verdicts, use)

    def clusters(self, use: RubricUse) -> list[list[list[float]]]:
        """The matrix of each set of cases that share an input."""
        classes = use.kind.classes
        return [
            [[own.get((person, judge), 0) for judge in classes] for person in classes]
            for own in self.verdicts.shared
        ]

    def in_two(self, use: RubricUse, failing: Collection[str]) -> TwoSided:
        """Added up into these classes and the others, so that their number sways no interval."""
        matrix, clusters = self.matrix(use), self.clusters(use)
        if use.kind.name != "classes":
            return TwoSided(matrix, clusters)
        fails = [name in failing for name in use.kind.classes]
        added_up = [list(map(_tidy, row)) for row in stats.as_pass_and_fail(matrix, fails)]
        return TwoSided(added_up, [stats.as_pass_and_fail(own, fails) for own in clusters])

    def _recall_of(self, name: str, use: RubricUse) -> Estimate:
        matrix, clusters = self.in_two(use, [name])
        return stats.estimates(matrix, stats.failure_recall, clusters=clusters)[0]

    def score_figures(self, use: RubricUse) -> ScoreAgreement | None:
        scores = {pair: times for pair, times in self.scores.items() if times}
        if not scores:
            return None
        ends = [end for end in (use.low, use.high) if end is not None]
        ends += [score for pair in scores for score in pair]
        low = min(ends)
        return score_agreement(scores, low, max(*ends, low + 1), self.scores.shared)

    def figures(self, use: RubricUse) -> Agreement:
        matrix, clusters, scores = self.matrix(use), self.clusters(use), self.score_figures(use)
        compared = round(sum(map(sum, matrix)))
        agreement, kappa = stats.estimates(matrix, stats.observed, stats.kappa, clusters=clusters)
        recall = alarms = undefined()
        confusion = None
        if use.kind.failing:
            sides = self.in_two(use, use.kind.failing)
            formulas = stats.failure_recall, stats.false_alarm_rate
            recall, alarms = stats.estimates(sides.matrix, *formulas, clusters=sides.clusters)
            (both_pass, false_alarm), (missed, both_fail) = sides.matrix
            confusion = {
                "both_pass": both_pass,
                "both_fail": both_fail,
                "missed": missed,
                "false_alarm": false_alarm,
            }
        named = use.kind.classes if use.kind.name == "classes" else ()
        if scores and not compared:  # scores without a pass mark
            compared, kappa, matrix, confusion = scores.n, scores.quadratic_kappa, [], None
            equal = sum(times for (person, judge), times in self.scores.items() if person == judge)
            agreement = rate(equal, compared)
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
            classes=list(use.kind.classes) if matrix else [],
            matrix=matrix,
            scores=scores,
            recall={name: self._recall_of(name, use) for name in named},
            no_verdict=self.no_verdict,
            no_majority=self.no_majority,
        )
