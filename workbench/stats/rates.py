"""Pass rates and win rates, with their intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.stats.estimate import DRAWS, Estimate, from_draws, generator, undefined


def rate(hits: float, cases: int) -> Estimate:
    """A share, with the Jeffreys interval."""
    if not cases:
        return undefined()
    return from_draws(hits / cases, generator().beta(hits + 0.5, cases - hits + 0.5, DRAWS))


def win_rate(wins: int, ties: int, losses: int) -> Estimate:
    """The share of wins, a tie counting half."""
    counts, worth = np.array([wins, ties, losses]), np.array([1, 0.5, 0])
    if not counts.sum():
        return undefined()
    return from_draws(
        counts @ worth / counts.sum(), generator().dirichlet(counts + 0.5, DRAWS) @ worth
    )


class Stratum(NamedTuple):
    """The cases that got one verdict from the judge, and what people said of some of them."""

    cases: int
    labelled: int
    labelled_pass: int


def corrected_pass_rate(strata: Sequence[Stratum], known_fails: int = 0) -> Estimate:
    """What a person would say of all cases: each stratum's labelled pass rate, weighted by its size.

    `known_fails` are cases that need no label to count as failed, such as an app's crash.
    """
    cases, labelled, passes = np.array([s for s in strata if s.cases], dtype=float).reshape(-1, 3).T
    if not labelled.sum():
        return undefined()
    rates = np.divide(passes, labelled, out=np.full(len(cases), 0.5), where=labelled > 0)
    random = generator()
    sizes = np.append(cases, known_fails) if known_fails else cases
    weights = random.dirichlet(sizes + 0.5, DRAWS)[:, : len(cases)]
    drawn_rates = random.beta(passes + 0.5, labelled - passes + 0.5, (DRAWS, len(cases)))
    return from_draws(cases @ rates / sizes.sum(), (weights * drawn_rates).sum(axis=1))
