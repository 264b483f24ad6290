"""Pass rates and win rates, with their intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.stats import clusters
from workbench.stats.estimate import DRAWS, Estimate, Numbers, from_draws, generator, undefined


def rate(hits: float, cases: int, divisor: float = 1) -> Estimate:
    """A share, with the Jeffreys interval. `divisor` allows for cases that share an input."""
    if not cases:
        return undefined()
    draws = generator().beta(hits / divisor + 0.5, (cases - hits) / divisor + 0.5, DRAWS)
    return from_draws(hits / cases, draws)


def win_rate(wins: int, ties: int, losses: int, divisor: float = 1) -> Estimate:
    """The share of wins, a tie counting half."""
    counts, worth = np.array([wins, ties, losses]), np.array([1, 0.5, 0])
    if not counts.sum():
        return undefined()
    draws = generator().dirichlet(counts / divisor + 0.5, DRAWS) @ worth
    return from_draws(counts @ worth / counts.sum(), draws)


def rate_divisor(hits: float, cases: int, shared: Sequence[tuple[float, int]]) -> float:
    """The divisor for a rate. `shared` holds the hits and the cases of each cluster."""
    return clusters.divisor(
        lambda cells: cells[..., 0] / cells.sum(axis=-1),
        [hits, cases - hits],
        [(own_hits, size - own_hits) for own_hits, size in shared],
    )


class Stratum(NamedTuple):
    """The cases that got one verdict from the judge, and what people said of some of them."""

    cases: int
    labelled: float
    labelled_pass: float
    skipped: float = 0


def corrected_pass_rate(
    strata: Sequence[Stratum],
    known_fails: int = 0,
    shared: Sequence[Sequence[tuple[float, float]]] = (),
    run_divisor: float = 1,
) -> Estimate:
    """What a person would say of all cases: each stratum's labelled pass rate, weighted by size.

    `known_fails` need no label to count as failed, as with an app's crash. `shared` holds, for
    each cluster of labelled cases, its passes and fails in each stratum. `run_divisor` is that
    of the judge's own pass rate. The interval spans both outcomes of the skipped cases.
    """
    cases, labelled, passes, skipped = np.array(strata, dtype=float).reshape(-1, 4).T
    if not labelled.sum():
        return undefined()
    sizes = np.append(cases, known_fails) if known_fails else cases

    def weighted(cells: Numbers) -> Numbers:
        answered = cells.sum(axis=-1)
        unknown = np.full(answered.shape, 0.5)
        rates = np.divide(cells[..., 0], answered, out=unknown, where=answered > 0)
        return np.asarray(rates @ cases / sizes.sum())

    fails = labelled - passes
    counts = np.stack([passes, fails], axis=-1)
    divisor = clusters.divisor(weighted, counts, shared)

    def given(passes: Numbers, fails: Numbers) -> Estimate:
        random = generator()
        weights = random.dirichlet(sizes / run_divisor + 0.5, DRAWS)[:, : len(cases)]
        rates = random.beta(passes / divisor + 0.5, fails / divisor + 0.5, weights.shape)
        return from_draws(float(weighted(counts)), (weights * rates).sum(axis=1))

    if_all_fail = given(passes, fails + skipped)
    if_all_pass = given(passes + skipped, fails)
    return Estimate(if_all_fail.value, if_all_fail.low, if_all_pass.high)
