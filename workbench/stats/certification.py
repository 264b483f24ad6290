"""Does a judge clear the user's bar? Decided at a few fixed counts, since peeking flatters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from statistics import NormalDist

import numpy as np

from workbench.stats.agreement import Matrix, kappa, plausible_matrices, point
from workbench.stats.clusters import Formula, divisor
from workbench.stats.estimate import DRAWS

LOOKS = (50, 100, 150, 200)
RISK = 0.01  # the share of the draws that may lie on the wrong side of the bar
MOST_DRAWS = 100 * DRAWS


def last_look(labels: int) -> int:
    """How many of these labels a decision may use; 0 before the first look."""
    return max((look for look in LOOKS if look <= labels), default=0)


@dataclass(frozen=True)
class Certification:
    decision: str  # certified, rejected or undecided
    confidence: float  # the share of the draws that exceed every bar
    labels_needed: int | None = None  # about how many in all would decide, if that can be told


def certify(
    counts: Matrix,
    bars: Mapping[Formula, float],
    judges_tried: int = 1,
    clusters: Sequence[Matrix] = (),
) -> Certification:
    """Hold a confusion matrix against the bars. Whatever they are, kappa must be over 0."""
    bars = {**bars, kappa: max(0.0, bars.get(kappa, 0.0))}
    # The best of several judges is also the luckiest, so they share the risk (Bonferroni).
    risk = RISK / judges_tried
    shrunk = np.array(counts) / max(divisor(formula, counts, clusters) for formula in bars)
    draws = plausible_matrices(shrunk, min(DRAWS * judges_tried, MOST_DRAWS))

    clears = np.full(len(draws), True)
    growth = []
    for formula, bar in bars.items():
        value = point(formula, counts)
        if value is None:
            return Certification("undecided", 0.0)  # what is undefined meets no bar
        drawn = formula(draws)
        clears &= drawn > bar
        if value != bar:
            # The spread shrinks with the square root of the labels, until the bar is clear of it.
            growth.append(float(NormalDist().inv_cdf(risk) * drawn.std() / (value - bar)) ** 2)

    confidence = float(clears.mean())
    if confidence > 1 - risk:
        return Certification("certified", confidence)
    if confidence < RISK:
        return Certification("rejected", confidence)
    if len(growth) < len(bars):
        return Certification("undecided", confidence)
    labels = round(float(np.sum(counts)))
    needed = max(labels + 1, labels * max(growth))
    return Certification("undecided", confidence, ceil(needed / LOOKS[0]) * LOOKS[0])
