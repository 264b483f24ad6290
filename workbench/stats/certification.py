"""Does a judge clear the user's bar? Decided at a few fixed label counts, since peeking flatters."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

import numpy as np

from workbench.stats.agreement import Formula, Matrix, plausible_matrices, point

LOOKS = (50, 100, 150, 200)
SURE = 0.99
Z_SURE = 2.326


def last_look(labels: int) -> int:
    """How many of these labels a decision may use; 0 before the first look."""
    return max((look for look in LOOKS if look <= labels), default=0)


@dataclass(frozen=True)
class Certification:
    decision: str  # certified, rejected or undecided
    confidence: float  # the share of the draws that exceed every bar
    labels_needed: int | None  # about how many in all would decide; None if that cannot be told


def certify(counts: Matrix, bars: Mapping[Formula, float]) -> Certification:
    draws = plausible_matrices(counts)
    clears = np.full(len(draws), True)
    growth: list[float | None] = []
    for formula, bar in bars.items():
        value, drawn = point(formula, counts), formula(draws)
        if value is None:
            return Certification("undecided", 0.0, None)  # what is undefined meets no bar
        clears &= drawn > bar
        # The spread shrinks with the square root of the labels, until the bar is Z_SURE spreads away.
        growth.append(None if value == bar else float(Z_SURE * drawn.std() / (value - bar)) ** 2)
    confidence = float(clears.mean())
    if confidence > SURE:
        return Certification("certified", confidence, None)
    if confidence < 1 - SURE:
        return Certification("rejected", confidence, None)
    if None in growth:
        return Certification("undecided", confidence, None)
    labels, step = sum(map(sum, counts)), LOOKS[0]
    needed = max(labels + 1, labels * max(filter(None, growth)))
    return Certification("undecided", confidence, ceil(needed / step) * step)
