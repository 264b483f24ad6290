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
    by_case = _jackknife(formula, total, single_cases, cells)
    each_cluster = np.vstack([shared, single_cases])
    by_cluster = _jackknife(formula, total, each_cluster, np.append(np.ones(len(shared)), alone))
    if by_case > NO_VARIANCE:
        design_effect = max(1.0, by_cluster / by_case)
    else:
        # Nothing varies, as with a judge that has not erred yet. Assume a correlation of a half.
        design_effect = 1 + (usual_size - 1) / 2
    # The variance is itself estimated. This widens the interval as Student's t would.
    return design_effect * float(1 + 1.22 / (number - 2)) ** 2


def _jackknife(formula: Formula, total: Numbers, parts: Numbers, times: Numbers) -> float:
    """The variance of a formula, from its values with each part left out in turn."""
    with np.errstate(invalid="ignore", divide="ignore"):
        values = formula(total - parts.reshape(-1, *total.shape))
    usable = np.isfinite(values) & (times > 0)
    if not usable.any():
        return 0.0
    values, times = values[usable], times[usable]
    mean = np.average(values, weights=times)
    return float((times.sum() - 1) * np.average((values - mean) ** 2, weights=times))
