"""How well the raters agree with each other, and each of them with the judge."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean, median

from workbench.model.label import Label
from workbench.model.run import RubricUse
from workbench.stats.agreement import interval_alpha, krippendorff_alpha, ordinal_alpha
from workbench.stats.estimate import Estimate
from workbench.store.labels import LabelledCase
from workbench.workflows.labels.agreement import Pairs
from workbench.workflows.labels.opinion import opinion

MOST_SPLITS = 200
FEWEST_SHARED = (
    20  # beside larger overlaps, a pair's kappa on fewer cases would only add noise to the mean
)


@dataclass
class Rater:
    name: str
    labels: int
    kappa: Estimate  # with the judge
    sittings: int
    median_seconds: float | None


@dataclass
class RaterPair:
    raters: tuple[str, str]
    cases: int
    kappa: Estimate


@dataclass
class Split:
    case: str
    labels: dict[str, str]
    row: int


@dataclass
class Raters:
    each: list[Rater]
    pairs: list[RaterPair]
    mean_kappa: float | None
    mean_kappa_with_judge: float | None  # single raters again, so the two can be set side by side
    alpha: float | None
    ordinal_alpha: float | None  # for scores, and for named classes in their order
    split: int
    split_cases: list[Split]  # the most evenly split first


def said(label: Label) -> str:
    return label.verdict or f"{label.overall:g}"


class RaterTally:
    def __init__(self) -> None:
        self.with_judge: defaultdict[str, Pairs] = defaultdict(Pairs)
        self._between: defaultdict[tuple[str, str], Pairs] = defaultdict(Pairs)
        self._votes: Counter[tuple[str, ...]] = Counter()
        self._scores: Counter[tuple[float, ...]] = (
            Counter()
        )  # of labels that are a score and no verdict
        self._all_scores: Counter[tuple[float, ...]] = Counter()  # also where they pass or fail
        self._splits: list[tuple[float, Split]] = []
        self._seconds: defaultdict[str, list[float]] = defaultdict(list)
        self._sittings: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, case: LabelledCase, given: list[Label]) -> None:
        for label in given:
            self.with_judge[label.rater].add(
                opinion([label]), case.verdict, case.overall, case.cluster
            )
            if label.sitting:
                self._sittings[label.rater].add(label.sitting)
            if label.seconds is not None:
                self._seconds[label.rater].append(label.seconds)
        if len(given) < 2:
            return
        for one, other in combinations(sorted(given, key=lambda label: label.rater), 2):
            self._between[one.rater, other.rater].add(
                opinion([one]), other.verdict, other.overall, case.cluster
            )
        votes = tuple(sorted(map(said, given)))
        self._votes[votes] += 1
        self._scores[
            tuple(x.overall for x in given if x.overall is not None and not x.verdict)
        ] += 1
        self._all_scores[tuple(x.overall for x in given if x.overall is not None)] += 1
        if votes[0] != votes[-1]:
            split = Split(given[0].case_id, {label.rater: said(label) for label in given}, case.row)
            self._splits.append((max(map(votes.count, votes)) / len(votes), split))
            if len(self._splits) > 2 * MOST_SPLITS:
                self._trim()

    def _in_order(self, use: RubricUse) -> Iterable[Sequence[float]]:
        if use.kind.name == "classes":
            return (list(map(use.kind.classes.index, votes)) for votes in self._votes.elements())
        return self._all_scores.elements()

    def _trim(self) -> None:
        self._splits = sorted(self._splits, key=lambda entry: entry[0])[:MOST_SPLITS]

    def figures(self, use: RubricUse) -> Raters:
        each = [
            Rater(
                name,
                pairs.labelled,
                pairs.figures(use).kappa,
                len(self._sittings[name]),
                median(self._seconds[name]) if self._seconds[name] else None,
            )
            for name, pairs in sorted(self.with_judge.items())
        ]
        pairs = [
            RaterPair(names, p.labelled, p.figures(use).kappa)
            for names, p in sorted(self._between.items())
        ]
        telling = [pair for pair in pairs if pair.cases >= FEWEST_SHARED] or pairs
        kappas = [pair.kappa.value for pair in telling if pair.kappa.defined]
        split = sum(number for votes, number in self._votes.items() if votes[0] != votes[-1])
        self._trim()
        only_scores = all(self._scores)
        alpha = (
            interval_alpha(self._scores.elements())
            if only_scores
            else krippendorff_alpha(self._votes.elements())
        )
        enough = [rater for rater in each if rater.labels >= FEWEST_SHARED] or each
        with_judge = [rater.kappa.value for rater in enough if rater.kappa.defined]
        return Raters(
            each=each,
            pairs=pairs,
            mean_kappa=fmean(kappas) if kappas else None,
            mean_kappa_with_judge=fmean(with_judge) if with_judge else None,
            alpha=alpha,
            ordinal_alpha=ordinal_alpha(self._in_order(use)),
            split=split,
            split_cases=[case for _, case in self._splits],
        )
