"""Hints of a bias from labels alone. `leniency` is judge minus person: 1, 0 or -1 for each case."""

from collections.abc import Sequence
from math import erfc, log, sqrt

import numpy as np

from workbench.stats.estimate import Estimate, undefined


def leniency_slope(leniency: Sequence[float], trait: Sequence[float]) -> tuple[Estimate, float]:
    """How leniency changes with a trait of the output, and the two-sided p.

    For a trait that is 0 or 1, the slope is the difference between the two groups' means.
    """
    if len(set(trait)) < 2:
        return undefined(-1), 1.0
    d, x = np.array(leniency) - np.mean(leniency), np.array(trait) - np.mean(trait)
    noise = sqrt(d**2 @ x**2)
    z = d @ x / noise if noise else 0.0
    slope, error = float(d @ x / (x @ x)), float(noise / (x @ x))
    return Estimate(slope, slope - 1.96 * error, slope + 1.96 * error), erfc(abs(z) / sqrt(2))


def doublings(words: int) -> float:
    """Length on a log scale, so that a slope reads "for each doubling"."""
    return log(words + 1, 2)
