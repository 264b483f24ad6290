"""Do the intervals and decisions keep their promises? Seeded simulations of the product's own functions.

    python tests/benchmarks/statistics_benchmark.py

The comparison with judgy needs the `bench` extra, and nq301.csv in the folder that WORKBENCH_TEST_DATA names.
Exits 1 if a target is missed.
"""

import csv
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import clustered
import misuses
import numpy as np

from workbench.stats import agreement
from workbench.stats.certification import LOOKS, certify
from workbench.stats.estimate import Estimate, Numbers
from workbench.stats.paired import difference
from workbench.stats.rates import Stratum, corrected_pass_rate, rate

LABELS = (30, 50, 100, 200)
PASS_RATES = (0.5, 0.7, 0.85, 0.95)
JUDGES = ((0.9, 0.05), (0.75, 0.1), (0.6, 0.2))  # failure recall, false-alarm rate
APP_CHANGES = (
    (0.05, 0.05),
    (0.1, 0.3),
    (0.2, 0.1),
)  # the share of passes that break, and of fails that are fixed
RUN_SIZE = 1000
REPEATS = 500
FORMULAS = {
    "kappa": agreement.kappa,
    "recall": agreement.failure_recall,
    "false alarms": agreement.false_alarm_rate,
}

OUR_LABELS = 100
PEER_LABELS = (100, 150, 200, 250, 300, 400)
PEER_REPEATS = 200
PEER_BOOTSTRAPS = 1000  # judgy's default of 20,000 would take twenty times as long

Result = tuple[str, bool]


def true_matrix(pass_rate: float, recall: float, false_alarms: float) -> Numbers:
    return np.array([[1 - false_alarms, false_alarms], [1 - recall, recall]]) * [
        [pass_rate],
        [1 - pass_rate],
    ]


def drawn(random: np.random.Generator, cases: int, shares: Numbers) -> Numbers:
    return random.multinomial(cases, shares.ravel()).reshape(2, 2)


def corrected(labelled: Numbers, unlabelled: Numbers) -> Estimate:
    """Of the unlabelled cases, only the verdicts are used."""
    sizes = (labelled + unlabelled).sum(axis=0)
    return corrected_pass_rate(
        [Stratum(sizes[v], labelled[:, v].sum(), labelled[0, v]) for v in (0, 1)]
    )


def covers(estimate: Estimate, truth: float) -> bool:
    return estimate.low <= truth <= estimate.high


def coverage() -> Iterator[Result]:
    random, by_setting = np.random.default_rng(1), defaultdict(list)
    for labels, pass_rate, (judge, change) in product(
        LABELS, PASS_RATES, zip(JUDGES, APP_CHANGES, strict=True)
    ):
        shares, hits = true_matrix(pass_rate, *judge), defaultdict(list)
        down, up = pass_rate * change[0], (1 - pass_rate) * change[1]
        for _ in range(REPEATS):
            counts = drawn(random, labels, shares)
            for (name, formula), found in zip(
                FORMULAS.items(), agreement.estimates(counts, *FORMULAS.values()), strict=True
            ):
                if (
                    found.defined
                ):  # an undefined estimate rules nothing out, and would flatter the coverage
                    hits[name].append(covers(found, float(formula(shares))))
            hits["corrected rate"].append(
                covers(corrected(counts, drawn(random, RUN_SIZE - labels, shares)), pass_rate)
            )
            broken, fixed, _ = random.multinomial(labels, [down, up, 1 - down - up])
            hits["paired difference"].append(covers(difference(labels, broken, fixed), up - down))
        for name, found in hits.items():
            by_setting[name].append(np.mean(found))
    for name, means in by_setting.items():
        mean = np.mean(means)
        yield (
            f"Coverage, {name}: {mean:.1%}, worst setting {min(means):.1%} (target: 94% on average)",
            mean >= 0.94,
        )


def is_certified(
    random: np.random.Generator, shares: Numbers, bars: dict[agreement.Formula, float]
) -> bool:
    """Labels arrive until one of the fixed looks decides."""
    counts = np.zeros((2, 2), dtype=int)
    for look in LOOKS:
        counts += drawn(random, look - counts.sum(), shares)
        if (decision := certify(counts.tolist(), bars).decision) != "undecided":
            return decision == "certified"
    return False


def false_certification() -> Iterator[Result]:
    """The hardest judge to turn down is one that sits exactly on the bar."""
    random = np.random.default_rng(2)
    for name in ("kappa", "recall"):
        means, formula = [], FORMULAS[name]
        for pass_rate, judge in product(PASS_RATES, JUDGES):
            shares = true_matrix(pass_rate, *judge)
            bars = {formula: float(formula(shares))}
            means.append(np.mean([is_certified(random, shares, bars) for _ in range(2 * REPEATS)]))
        mean = np.mean(means)
        yield (
            f"False certification, {name}: {mean:.1%}, worst setting {max(means):.1%} (target: 3% on average)",
            mean <= 0.03,
        )


def nq301(path: Path) -> Numbers:
    with path.open(encoding="utf-8", newline="") as file:
        pairs = [(row["label"], row["verdict"]) for row in csv.DictReader(file)]
    return np.array(agreement.confusion(pairs, ("pass", "fail")))


def by_judgy(labelled: Numbers, unlabelled: Numbers) -> Estimate:
    from judgy import estimate_success_rate

    person, judge = [1, 1, 0, 0], [1, 0, 1, 0]
    columns = (
        np.repeat(side, cells.ravel())
        for side, cells in ((person, labelled), (judge, labelled), (judge, unlabelled))
    )
    return Estimate(*estimate_success_rate(*columns, bootstrap_iterations=PEER_BOOTSTRAPS))


def by_labels_alone(labelled: Numbers, _: Numbers) -> Estimate:
    return rate(labelled[0].sum(), labelled.sum())


def against_judgy(path: Path) -> Iterator[Result]:
    """Runs of the file's size are drawn from it with replacement, so its own pass rate is the truth."""
    counts, random = nq301(path), np.random.default_rng(3)
    np.random.seed(3)  # judgy draws from the global generator
    shares = counts / counts.sum()

    def measure(method, labels: int) -> tuple[float, float]:
        runs = (
            (drawn(random, labels, shares), drawn(random, counts.sum() - labels, shares))
            for _ in range(PEER_REPEATS)
        )
        found = [method(*run) for run in runs]
        return np.mean([e.high - e.low for e in found]), np.mean(
            [covers(e, shares[0].sum()) for e in found]
        )

    ours, covered = measure(corrected, OUR_LABELS)
    print(
        f"      nq301, corrected rate on {OUR_LABELS} labels: width {ours:.3f}, coverage {covered:.1%}"
    )
    needed = {}
    for name, method in (("labels alone", by_labels_alone), ("judgy", by_judgy)):
        widths, coverages = zip(*(measure(method, labels) for labels in PEER_LABELS), strict=True)
        needed[name] = np.exp(np.interp(-np.log(ours), -np.log(widths), np.log(PEER_LABELS)))
        figures = f"width {widths[0]:.3f}, coverage {coverages[0]:.1%}; as narrow with {needed[name]:.0f} labels"
        print(f"      nq301, {name} on {PEER_LABELS[0]} labels: {figures}")
    ratio = needed["judgy"] / OUR_LABELS
    yield f"judgy needs {ratio:.1f} times the labels for the same width (target: 2)", ratio >= 2


def main() -> int:
    path = Path(os.environ.get("WORKBENCH_TEST_DATA", ""), "nq301.csv")
    parts = [
        coverage(),
        clustered.score_coverage(),
        clustered.clustered_coverage(path),
        clustered.false_worse(),
        false_certification(),
        misuses.false_freezes(),
    ]
    if path.is_file() and find_spec("judgy"):
        parts.append(against_judgy(path))
    else:
        print("skip  The comparison needs judgy, and nq301.csv in WORKBENCH_TEST_DATA.")
    missed = 0
    for part in parts:
        for text, is_met in part:
            print(f"{'pass' if is_met else 'MISS'}  {text}", flush=True)
            missed += not is_met
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
