"""Tests on the same cases under two conditions. Only the cases that flip carry evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import erfc, exp, fsum, lgamma, log, sqrt

from workbench.stats.clusters import FEWEST_CLUSTERS
from workbench.stats.estimate import Estimate, undefined

ALPHA = 0.05
MARGIN = 0.05
ROUNDING = 1e-9


def mid_p(hits: int, trials: int, chance: float = 0.5) -> float:
    """P(X > hits) + P(X = hits)/2 for X ~ Binomial(trials, chance)."""

    def probability(k: int) -> float:
        ways = lgamma(trials + 1) - lgamma(k + 1) - lgamma(trials - k + 1)
        return exp(ways + k * log(chance) + (trials - k) * log(1 - chance))

    return min(1.0, probability(hits) / 2 + fsum(map(probability, range(hits + 1, trials + 1))))


def two_sided_p(down: int, up: int) -> float:
    """The mid-p McNemar test: could a fair coin split the flips this unevenly?"""
    return 1.0 if down == up else min(1.0, 2 * mid_p(max(down, up), down + up))


def _centre_and_error(cases: int, change: int, squares: int) -> tuple[float, float]:
    """Bonett and Price add one flip each way, which keeps the interval honest with few flips.

    `change` is the flips up less the flips down. `squares` is the sum of the squared changes,
    which for independent cases is the number of flips.
    """
    centre = change / (cases + 2)
    return centre, sqrt(((squares + 2) / (cases + 2) - centre**2) / (cases + 2))


def difference(cases: int, down: int, up: int, changes: Sequence[int] = ()) -> Estimate:
    """The change in the rate. `changes` holds each cluster's, where cases share inputs."""
    if not cases:
        return undefined(-1)
    squares = max(down + up, sum(change**2 for change in changes))
    centre, error = _centre_and_error(cases, up - down, squares)
    low, high = centre - 1.96 * error, centre + 1.96 * error
    return Estimate((up - down) / cases, max(-1.0, low), min(1.0, high))


def rules_out_a_drop(cases: int, changes: Sequence[int], margin: float) -> bool:
    """Whether these clusters' changes rule out a drop as large as the margin, one-sided at 5%."""
    # A cluster's gain counts as one. A larger gain adds variance, and so undoing it could help.
    capped = [min(change, 1) for change in changes]
    centre, error = _centre_and_error(cases, sum(capped), sum(change**2 for change in capped))
    return cases > 0 and centre - 1.645 * error > -margin


def looks_worse(cases: int, changes: Sequence[int], margin: float) -> bool:
    """Whether the drop reaches the margin, or would be significant if the cases were independent.

    Unlike a test on clusters, this can only turn from false to true as more cases break.
    """
    down = -sum(change for change in changes if change < 0)
    up = sum(change for change in changes if change > 0)
    return down - up >= margin * cases - ROUNDING or mid_p(down, down + up) < ALPHA


def _p_by_cluster(changes: Sequence[int]) -> float:
    """The one-sided p of a drop, where each cluster's change is one observation."""
    number = len(changes)
    mean = sum(changes) / number
    spread = sum((change - mean) ** 2 for change in changes)
    if number < FEWEST_CLUSTERS or not spread:
        down = sum(change < 0 for change in changes)
        return mid_p(down, sum(change != 0 for change in changes))
    t = mean / sqrt(spread / (number - 1) / number)
    z = t * 1.645 / (1.645 + 1.6 / (number - 2))  # from Student's t to the normal, at 5%
    return erfc(-z / sqrt(2)) / 2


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


def paired_test(
    cases: int, broken: int, fixed: int, margin: float = MARGIN, changes: Sequence[int] = ()
) -> PairedTest:
    """Where cases share inputs, `changes` holds each cluster's fixed less its broken cases."""
    p, p_worse = two_sided_p(broken, fixed), mid_p(broken, broken + fixed)
    if 0 < len(changes) < cases:
        by_cluster = _p_by_cluster(changes)
        p = max(p, 2 * min(by_cluster, 1 - by_cluster))
        p_worse = max(p_worse, by_cluster)
    else:
        changes = [-1] * broken + [1] * fixed
    if p_worse < ALPHA:
        decision = "worse"
    elif rules_out_a_drop(cases, changes, margin):
        decision = "not_worse"
    else:
        decision = "inconclusive"
    change = difference(cases, broken, fixed, changes)
    drop = smallest_drop(cases, sum(change**2 for change in changes))
    return PairedTest(cases, broken, fixed, p, p_worse, change, decision, drop)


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
