"""How well two sets of verdicts agree.

A confusion matrix has the person in its rows and the judge in its columns; for pass/fail, pass
comes first. Each formula works on one matrix and on a stack of drawn matrices alike.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from workbench.stats.clusters import Formula, divisor
from workbench.stats.estimate import DRAWS, Estimate, Numbers, from_draws, generator, undefined

Matrix = Sequence[Sequence[float]]


def observed(cells: Numbers) -> Numbers:
    """po: the share of cases on which both say the same."""
    return np.asarray(np.einsum("...ii", cells) / np.einsum("...ij->...", cells))


def by_chance(cells: Numbers) -> Numbers:
    """pe: how often they would agree if each kept their habits but never read the case."""
    person, judge = np.einsum("...ij->...i", cells), np.einsum("...ij->...j", cells)
    return np.asarray(np.einsum("...i,...i", person, judge) / np.einsum("...i->...", person) ** 2)


def kappa(cells: Numbers) -> Numbers:
    """Cohen's kappa: how much of the room above chance the agreement takes."""
    po, pe = observed(cells), by_chance(cells)
    return (po - pe) / (1 - pe)


def failure_recall(cells: Numbers) -> Numbers:
    """Of the person's fails, the share that the judge fails too."""
    return np.asarray(cells[..., 1, 1] / (cells[..., 1, 0] + cells[..., 1, 1]))


def false_alarm_rate(cells: Numbers) -> Numbers:
    """Of the person's passes, the share that the judge fails."""
    return np.asarray(cells[..., 0, 1] / (cells[..., 0, 0] + cells[..., 0, 1]))


def point(formula: Formula, counts: Matrix) -> float | None:
    """The textbook value, or None where the formula divides by zero."""
    with np.errstate(invalid="ignore", divide="ignore"):
        value = float(formula(np.array(counts, dtype=float)))
    return value if np.isfinite(value) else None


def as_pass_and_fail(counts: Matrix, fails: Sequence[bool]) -> list[list[float]]:
    """The matrix with the passing classes added up, and the failing ones."""
    sides = np.array([[not is_failing, is_failing] for is_failing in fails], dtype=float)
    return [list(row) for row in sides.T @ np.array(counts, dtype=float) @ sides]


def plausible_matrices(counts: Numbers, draws: int = DRAWS) -> Numbers:
    """Draws from a Dirichlet: matrices that could have produced these counts.

    The prior is two imagined cases, one spread over the agreements and one over the disagreements.
    """
    classes = len(counts)
    prior = np.full((classes, classes), 1 / (classes * (classes - 1)))
    np.fill_diagonal(prior, 1 / classes)
    return generator().dirichlet((counts + prior).ravel(), draws).reshape(draws, classes, classes)


def estimates(
    counts: Matrix, *formulas: Formula, clusters: Sequence[Matrix] = ()
) -> list[Estimate]:
    """Each formula's value and interval. `clusters` are the matrices of cases that share an input."""
    draws: dict[float, Numbers] = {}  # for each divisor
    shared = np.array(clusters, dtype=float)
    found = []
    for formula in formulas:
        value = point(formula, counts)
        if value is None:
            found.append(undefined(-1.0 if formula is kappa else 0.0))
            continue
        shrink = divisor(formula, counts, shared)
        if shrink not in draws:
            draws[shrink] = plausible_matrices(np.array(counts) / shrink)
        found.append(from_draws(value, formula(draws[shrink])))
    return found


def confusion(pairs: Iterable[tuple[str, str]], classes: Sequence[str]) -> list[list[int]]:
    """The matrix of (person, judge) pairs."""
    counts = Counter(pairs)
    return [[counts[person, judge] for judge in classes] for person in classes]


def majority(verdicts: Sequence[str]) -> str | None:
    """The verdict of more than half, if there is one."""
    return next(
        (verdict for verdict in verdicts if 2 * verdicts.count(verdict) > len(verdicts)), None
    )


def krippendorff_alpha(cases: Iterable[Sequence[str]]) -> float | None:
    """Agreement among any number of raters: 1 - observed / expected disagreement."""
    totals: Counter[str] = Counter()
    disagreement = 0.0
    for verdicts in cases:
        if (raters := len(verdicts)) > 1:
            totals.update(verdicts)
            disagreement += (raters**2 - sum(map(verdicts.count, verdicts))) / (raters - 1)
    n = totals.total()
    expected = n**2 - sum(count**2 for count in totals.values())
    return 1 - (n - 1) * disagreement / expected if expected else None


def interval_alpha(cases: Iterable[Sequence[float]]) -> float | None:
    """Krippendorff's alpha for scores, where a disagreement weighs the square of its distance."""
    rated = [scores for scores in cases if len(scores) > 1]
    pooled = [score for scores in rated for score in scores]
    if len(set(pooled)) < 2:
        return None
    within = sum(len(scores) * np.var(scores, ddof=1) for scores in rated) / len(pooled)
    return float(1 - within / np.var(pooled, ddof=1))


def ordinal_alpha(cases: Iterable[Sequence[float]]) -> float | None:
    """Krippendorff's alpha where only the order of the scores counts: on their mid-ranks."""
    rated = [scores for scores in cases if len(scores) > 1]
    counts = Counter(score for scores in rated for score in scores)
    ranks, below = {}, 0
    for score in sorted(counts):
        ranks[score] = below + (counts[score] + 1) / 2
        below += counts[score]
    return interval_alpha([ranks[score] for score in scores] for scores in rated)
