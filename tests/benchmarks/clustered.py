"""Do the intervals hold for new questions, where several cases share each? And those of scores?"""

import csv
import json
import tempfile
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import numpy as np

import workbench
from workbench.stats import agreement
from workbench.stats.paired import paired_test
from workbench.stats.scores import score_agreement

REPEATS = 300
LEAST = 0.91
MOST_WORSE = 0.055  # the test's own 5%, and three standard errors of the simulation
QUESTIONS = (20, 40, 100)
SAID = ("pass", "fail")


def made_up_questions(random, spread, number=20_000):
    """Each has its own pass rate and its own rate of judge errors. A small `spread` sets them far apart."""
    questions = []
    for _ in range(number):
        passes, errs = (
            random.beta(0.7 * spread, 0.3 * spread),
            random.beta(0.15 * spread, 0.85 * spread),
        )
        truth = random.random(random.integers(2, 9)) >= passes
        verdicts = truth ^ (random.random(len(truth)) < errs)
        questions.append(
            list(zip(truth.astype(int).tolist(), verdicts.astype(int).tolist(), strict=True))
        )
    return questions


def nq301_questions(path):
    by_input = defaultdict(list)
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["verdict"] in SAID:
                by_input[row["input"]].append(
                    (SAID.index(row["label"]), SAID.index(row["verdict"]))
                )
    return list(by_input.values())


def coverage(random, questions, number, folder):
    """Of each figure that `calibrate` gives, on this many questions that are drawn anew each time."""
    cells = Counter(case for question in questions for case in question)
    matrix = np.array(
        [[cells[person, judge] for judge in (0, 1)] for person in (0, 1)], dtype=float
    )
    truths = {
        "pass rate": matrix[:, 0].sum() / matrix.sum(),
        "kappa": agreement.kappa(matrix),
        "failures caught": agreement.failure_recall(matrix),
        "corrected rate": matrix[0].sum() / matrix.sum(),
    }
    hits, file = Counter(), Path(folder, "cases.json")
    for _ in range(REPEATS):
        rows = [
            {"input": f"q{place}", "output": f"a{n}", "label": SAID[person], "verdict": SAID[judge]}
            for place, chosen in enumerate(random.integers(0, len(questions), number))
            for n, (person, judge) in enumerate(questions[chosen])
        ]
        file.write_text(json.dumps(rows), encoding="utf-8")
        found = workbench.calibrate(workbench.Project(Path(folder, "workbench.db")), file)
        estimates = (
            found.counts.pass_rate_interval,
            found.kappa,
            found.failure_recall,
            found.corrected_pass_rate,
        )
        for (name, truth), estimate in zip(truths.items(), estimates, strict=True):
            hits[name] += estimate.low <= truth <= estimate.high
    return {name: hits[name] / REPEATS for name in truths}


def clustered_coverage(nq301):
    random = np.random.default_rng(5)
    sources = {"made-up questions": [made_up_questions(random, spread) for spread in (1, 4)]}
    if nq301.is_file():
        sources["nq301"] = [nq301_questions(nq301)]
    with tempfile.TemporaryDirectory() as folder:
        for source, kinds in sources.items():
            found = [coverage(random, kind, n, folder) for kind, n in product(kinds, QUESTIONS)]
            for name in found[0]:
                shares = [setting[name] for setting in found]
                figures = f"{np.mean(shares):.1%}, worst setting {min(shares):.1%}"
                yield (
                    f"Clustered coverage, {source}, {name}: {figures} (target: 91%)",
                    min(shares) >= LEAST,
                )


def false_worse():
    """Each question tends to break or to be fixed as a whole, and on average nothing changes."""
    random, shares = np.random.default_rng(6), []
    for number, size in product(QUESTIONS, (3, 8)):
        worse = 0
        for _ in range(10 * REPEATS):
            flips = random.binomial(size, random.beta(0.3, 1.2, number))
            changes = flips * random.choice([-1, 1], number)
            broken, fixed = -changes[changes < 0].sum(), changes[changes > 0].sum()
            test = paired_test(number * size, int(broken), int(fixed), changes=changes.tolist())
            worse += test.decision == "worse"
        shares.append(worse / (10 * REPEATS))
    figures = f"{np.mean(shares):.1%}, worst setting {max(shares):.1%}"
    yield (
        f"Falsely worse, with clusters: {figures} (target: {MOST_WORSE:.1%} on average)",
        np.mean(shares) <= MOST_WORSE,
    )


def score_coverage():
    """Of quadratic kappa, at 30 labels."""
    random, shares = np.random.default_rng(7), []
    for top, noise in product((4, 5, 10), (0.1, 0.2, 0.4)):

        def scores(size, top=top, noise=noise):
            truth = random.uniform(0.5, top + 0.5, size)
            both = truth, truth + random.normal(0, noise * top, size)
            return Counter(zip(*(np.clip(np.round(s), 1, top).tolist() for s in both), strict=True))

        truth = score_agreement(scores(200_000), 1, top).quadratic_kappa.value
        found = [score_agreement(scores(30), 1, top).quadratic_kappa for _ in range(REPEATS)]
        shares.append(np.mean([estimate.low <= truth <= estimate.high for estimate in found]))
    figures = f"{np.mean(shares):.1%}, worst setting {min(shares):.1%}"
    yield f"Coverage, quadratic kappa: {figures} (target: 91%)", min(shares) >= LEAST
