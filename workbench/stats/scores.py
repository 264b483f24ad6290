"""Agreement between a person's scores and a judge's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.stats.clusters import divisor
from workbench.stats.estimate import DRAWS, Estimate, Numbers, from_draws, generator, undefined

MOST_LEVELS = 11  # of the grid on which the prior lies
MOST_CELLS = 300  # more kinds of pair than this are rounded for the draws, to keep them quick
ROUNDED_LEVELS = 21
EXACT_FROM = 100  # with fewer labels the intervals are rougher

Pair = tuple[float, float]  # the person's score and the judge's
Counts = Mapping[Pair, float]


@dataclass(frozen=True)
class ScoreAgreement:
    n: int
    quadratic_kappa: Estimate
    spearman: Estimate
    mean_absolute_error: Estimate
    mean_offset: Estimate  # judge minus person
    approximate: bool


def score_agreement(
    counts: Counts, low: float, high: float, clusters: Sequence[Counts] = ()
) -> ScoreAgreement:
    """`counts` tells how often each pair was given; `clusters` the same for each shared input."""
    n = round(sum(counts.values()))
    if not n:
        nothing = undefined(-1)
        return ScoreAgreement(0, nothing, nothing, undefined(), nothing, approximate=True)
    values = _figures_of(counts)
    if len(counts) > MOST_CELLS:
        step = (high - low) / (ROUNDED_LEVELS - 1)
        counts = _rounded(counts, step)
        clusters = [_rounded(cluster, step) for cluster in clusters]
    # Rounding moves a figure a little, so its draws are moved back by as much.
    shifts = np.nan_to_num(np.subtract(values, _figures_of(counts)))

    shrink = _divisor(counts, clusters)
    observed = Counter({pair: times / shrink for pair, times in counts.items()})
    # The prior allows for errors that were not seen yet, but it drags a good judge down.
    # So the interval has the outer bounds of the draws with it and without it.
    with_prior = _drawn(observed + _prior(low, high))
    without_prior = _drawn(observed)

    estimates = []
    for value, shift, *both in zip(values, shifts, with_prior, without_prior, strict=True):
        if not np.isfinite(value):
            estimates.append(undefined(-1))
            continue
        one, other = (from_draws(float(value), d[np.isfinite(d)] + shift) for d in both)
        estimates.append(Estimate(one.value, min(one.low, other.low), max(one.high, other.high)))
    kappa, spearman, error, offset = estimates
    return ScoreAgreement(n, kappa, spearman, error, offset, approximate=n < EXACT_FROM)


def _prior(low: float, high: float) -> Counter[Pair]:
    """Two imagined cases, spread so that near misses are likelier than far ones."""
    steps = high - low
    levels = np.linspace(low, high, int(steps) + 1 if 1 < steps < MOST_LEVELS else MOST_LEVELS)
    weights = {(a, b): 0.5 ** (4 * abs(a - b) / steps) for a in levels for b in levels}
    total = sum(weights.values())
    return Counter({pair: 2 * weight / total for pair, weight in weights.items()})


def _rounded(counts: Counts, step: float) -> Counts:
    rounded: dict[Pair, float] = {}
    for (person, judge), times in counts.items():
        pair = round(person / step) * step, round(judge / step) * step
        rounded[pair] = rounded.get(pair, 0) + times
    return rounded


def _divisor(counts: Counts, clusters: Sequence[Counts]) -> float:
    """The largest that any of the four figures asks for."""
    person, judge = np.array(list(counts), dtype=float).T
    shared = np.array([[cluster.get(pair, 0) for pair in counts] for cluster in clusters])

    def for_figure(index: int) -> float:
        def figure(cells: Numbers) -> Numbers:
            return _figures(person, judge, cells / cells.sum(axis=-1, keepdims=True))[index]

        return divisor(figure, list(counts.values()), shared)

    return max(map(for_figure, range(4)))


def _figures_of(counts: Counts) -> tuple[Numbers, ...]:
    person, judge = np.array(list(counts), dtype=float).T
    times = np.array(list(counts.values()), dtype=float)
    return _figures(person, judge, times / times.sum())


def _drawn(weights: Counts) -> tuple[Numbers, ...]:
    person, judge = np.array(list(weights), dtype=float).T
    return _figures(person, judge, generator().dirichlet(list(weights.values()), DRAWS))


def _figures(person: Numbers, judge: Numbers, shares: Numbers) -> tuple[Numbers, ...]:
    """The four figures for score pairs that occur with these shares (one set, or a stack of draws)."""
    person_levels, person_shares = _margin(person, shares)
    judge_levels, judge_shares = _margin(judge, shares)
    with np.errstate(invalid="ignore", divide="ignore"):
        # Quadratic-weighted kappa: 1 - squared distance / the squared distance expected by chance.
        distance = (person_levels[:, None] - judge_levels) ** 2
        by_chance = ((person_shares @ distance) * judge_shares).sum(axis=-1)
        kappa = 1 - shares @ (person - judge) ** 2 / by_chance
        # Spearman: the correlation of the ranks, where tied scores share the middle rank.
        x, y = _centred_ranks(person_shares), _centred_ranks(judge_shares)
        spread = (person_shares * x**2).sum(axis=-1) * (judge_shares * y**2).sum(axis=-1)
        together = (
            x[..., person_levels.searchsorted(person)] * y[..., judge_levels.searchsorted(judge)]
        )
        spearman = (shares * together).sum(axis=-1) / np.sqrt(
            np.where(spread > 1e-20, spread, np.nan)
        )
    return kappa, spearman, shares @ np.abs(judge - person), shares @ (judge - person)


def _margin(scores: Numbers, shares: Numbers) -> tuple[Numbers, Numbers]:
    """The distinct scores in order, and the share of each."""
    order = scores.argsort()
    levels, starts = np.unique(scores[order], return_index=True)
    return levels, np.add.reduceat(shares[..., order], starts, axis=-1)


def _centred_ranks(shares: Numbers) -> Numbers:
    return np.asarray(shares.cumsum(axis=-1) - shares / 2 - 0.5)
