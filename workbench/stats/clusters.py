"""Cases that share an input are alike, so they tell less than as many independent ones.

The remedy is to divide the counts by a design effect before an interval is drawn from them.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from workbench.stats.estimate import Numbers

FEWEST_CLUSTERS = 10  # with fewer, how alike their cases are cannot be measured
NO_VARIANCE = 1e-18

Formula = Callable[[Numbers], Numbers]


def divisor(formula: Formula, counts: ArrayLike, clusters: ArrayLike) -> float:
    """How many of these cases are worth one independent case, for this formula.

    `counts` holds all cases, by cell. `clusters` holds the same cells for each set of cases that
    share an input. Cases that stand alone need not be listed there.
    """
    total = np.asarray(counts, dtype=float)
    shared = np.asarray(clusters, dtype=float).reshape(-1, total.size)
    shared = shared[shared.sum(axis=1) > 1.5]
    if not len(shared):
        return 1.0
    cells = total.ravel()
    alone = np.maximum(cells - shared.sum(axis=0), 0)
    number = len(shared) + alone.sum()
    usual_size = float(((shared.sum(axis=1) ** 2).sum() + alone.sum()) / cells.sum())
    if number < FEWEST_CLUSTERS:
        return usual_size  # as if a cluster's cases were all the same

    single_cases = np.diag(np.minimum(cells, 1))
    by_case, _ = _jackknife(formula, total, single_cases, cells)
    each_cluster = np.vstack([shared, single_cases])
    times = np.append(np.ones(len(shared)), alone)
    by_cluster, carriers = _jackknife(formula, total, each_cluster, times)
    measured = by_cluster / by_case if by_case else 1.0
    # Where few clusters vary, as with a judge that has hardly erred yet, the worst ones may be
    # still to come. So some correlation is assumed: a half at first, and less as they add up.
    correlation = 1 / (2 + carriers)
    design_effect = max(measured, 1 + (usual_size - 1) * correlation)
    # The variance is itself estimated. This widens the interval as Student's t would.
    return design_effect * float(1 + 1.22 / (number - 2)) ** 2


def _jackknife(
    formula: Formula, total: Numbers, parts: Numbers, times: Numbers
) -> tuple[float, float]:
    """The variance of a formula, from its values with each part left out in turn.

    Also returns how many parts carry that variance, in effect.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        values = formula(total - parts.reshape(-1, *total.shape))
    usable = np.isfinite(values) & (times > 0)
    if not usable.any():
        return 0.0, 0.0
    values, times = values[usable], times[usable]
    squares = (values - np.average(values, weights=times)) ** 2
    variance = float((times.sum() - 1) * np.average(squares, weights=times))
    if variance < NO_VARIANCE:
        return 0.0, 0.0
    return variance, float((times @ squares) ** 2 / (times @ squares**2))
