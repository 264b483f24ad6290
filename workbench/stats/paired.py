"""Tests on the same cases under two conditions. Only the cases that flip carry evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, fsum, lgamma, log, sqrt

from workbench.stats.estimate import Estimate, undefined

ALPHA = 0.05
MARGIN = 0.05


def mid_p(hits: int, trials: int, chance: float = 0.5) -> float:
    """P(X > hits) + P(X = hits)/2 for X ~ Binomial(trials, chance)."""

    def probability(k: int) -> float:
        ways = lgamma(trials + 1) - lgamma(k + 1) - lgamma(trials - k + 1)
        return exp(ways + k * log(chance) + (trials - k) * log(1 - chance))

    return min(1.0, probability(hits) / 2 + fsum(map(probability, range(hits + 1, trials + 1))))


def two_sided_p(down: int, up: int) -> float:
    """The mid-p McNemar test: could a fair coin split the flips this unevenly?"""
    return 1.0 if down == up else min(1.0, 2 * mid_p(max(down, up), down + up))


def _centre_and_error(cases: int, down: int, up: int) -> tuple[float, float]:
    """Bonett and Price add one flip each way, which keeps the interval honest with few flips."""
    x, y = (down + 1) / (cases + 2), (up + 1) / (cases + 2)
    return y - x, sqrt((x + y - (y - x) ** 2) / (cases + 2))


def difference(cases: int, down: int, up: int) -> Estimate:
    """The change in the rate."""
    if not cases:
        return undefined(-1)
    centre, error = _centre_and_error(cases, down, up)
    return Estimate(
        (up - down) / cases, max(-1.0, centre - 1.96 * error), min(1.0, centre + 1.96 * error)
    )


def smallest_drop(cases: int, flips: int) -> float:
    """The smallest drop that this many cases would show with 80% power."""
    if not cases:
        return 1.0
    k = 6.183 / cases  # (1.645 + 0.842)²: one-sided 5%, and 80% power
    return min(1.0, (k + sqrt(k**2 + 4 * k * flips / cases)) / 2)


@dataclass(frozen=True)
class PairedTest:
    cases: int
    broken: int
    fixed: int
    p: float
    p_worse: float
    difference: Estimate
    decision: str  # worse, not_worse or inconclusive
    smallest_drop: float


def paired_test(cases: int, broken: int, fixed: int, margin: float = MARGIN) -> PairedTest:
    p_worse = mid_p(broken, broken + fixed)
    centre, error = _centre_and_error(cases, broken, fixed)
    if p_worse < ALPHA:
        decision = "worse"
    elif cases and centre - 1.645 * error > -margin:
        decision = "not_worse"
    else:
        decision = "inconclusive"
    change, drop = difference(cases, broken, fixed), smallest_drop(cases, broken + fixed)
    return PairedTest(
        cases, broken, fixed, two_sided_p(broken, fixed), p_worse, change, decision, drop
    )


def first_slot_rate(pairs: int, first: int, second: int) -> Estimate:
    """How often the first slot wins. A judge that ignores the order has one half."""
    lean = difference(pairs, second, first)
    return Estimate(0.5 + lean.value / 2, 0.5 + lean.low / 2, 0.5 + lean.high / 2, lean.defined)


def holm(p_values: Sequence[float]) -> list[float]:
    """p-values adjusted so that several tests together raise a false alarm no more often than one."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def drift_p(old_differs: int, new_differs: int) -> float:
    """Of one old and two new verdicts, noise makes each the odd one out equally often."""
    return mid_p(old_differs, old_differs + new_differs, chance=1 / 3)
