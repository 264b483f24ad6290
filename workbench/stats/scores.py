"""Agreement between a person's scores and a judge's."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from workbench.stats.agreement import plausible_matrices
from workbench.stats.estimate import Estimate, Numbers, from_draws, undefined

MOST_LEVELS = 11  # wider or finer scales are binned for the intervals; values are never binned
EXACT_FROM = 100  # with fewer labels the intervals cover less than they promise


@dataclass(frozen=True)
class ScoreAgreement:
    n: int
    quadratic_kappa: Estimate
    spearman: Estimate
    mean_absolute_error: Estimate
    mean_offset: Estimate  # judge minus person
    approximate: bool


def score_agreement(
    counts: Mapping[tuple[float, float], int], low: float, high: float
) -> ScoreAgreement:
    """`counts` tells how often each (person's score, judge's score) was given."""
    n = sum(counts.values())
    if not n:
        return ScoreAgreement(
            0, undefined(-1), undefined(-1), undefined(), undefined(-1), approximate=True
        )
    person, judge = np.array(list(counts), dtype=float).T
    times = np.array(list(counts.values()), dtype=float)
    values = _figures(person, judge, times / n)

    levels = np.linspace(
        low, high, int(high - low) + 1 if 1 < high - low < MOST_LEVELS else MOST_LEVELS
    )
    rows, columns = (np.abs(scores[:, None] - levels).argmin(axis=1) for scores in (person, judge))
    matrix = np.zeros((len(levels), len(levels)), dtype=int)
    np.add.at(matrix, (rows, columns), times.astype(int))
    shares = plausible_matrices(matrix.tolist()).reshape(-1, matrix.size)
    draws = _figures(np.repeat(levels, len(levels)), np.tile(levels, len(levels)), shares)

    kappa, spearman, error, offset = (
        from_draws(float(value), drawn) if np.isfinite(value) else undefined(-1)
        for value, drawn in zip(values, draws, strict=True)
    )
    return ScoreAgreement(n, kappa, spearman, error, offset, approximate=n < EXACT_FROM)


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
