"""A value with its 95% interval, and the seeded draws that intervals are made from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

DRAWS = 4000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    defined: bool = True


def undefined(lowest: float = 0.0) -> Estimate:
    """Zero by convention, with an interval that rules nothing out."""
    return Estimate(0.0, lowest, 1.0, defined=False)


def generator() -> np.random.Generator:
    """Always the same seed, so that the same counts always give the same interval."""
    return np.random.default_rng(0)


def from_draws(value: float, draws: Numbers) -> Estimate:
    """The middle 95% of the draws, widened to hold the value."""
    ordered = np.sort(draws) if len(draws) else np.array([value])
    tail = len(ordered) // 40
    return Estimate(
        float(value), float(min(ordered[tail], value)), float(max(ordered[-tail - 1], value))
    )
