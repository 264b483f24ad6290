"""Agreement: worked vectors, other libraries as oracles, and properties."""

from collections import Counter

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score, mean_absolute_error, recall_score

from workbench.stats import agreement as stats
from workbench.stats.certification import certify, last_look
from workbench.stats.scores import score_agreement

FORMULAS = stats.observed, stats.kappa, stats.failure_recall, stats.false_alarm_rate
counts = st.integers(0, 60)
matrices = st.integers(2, 3).flatmap(
    lambda size: st.lists(
        st.lists(counts, min_size=size, max_size=size), min_size=size, max_size=size
    )
)


def matrix(both_pass, missed, false_alarm, both_fail):
    return [[both_pass, false_alarm], [missed, both_fail]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ((8, 2, 0, 0), (0.8, 0, 0, 0)),
        ((7, 0, 1, 2), (0.9, 0.7368, 1, 0.125)),
        ((0, 2, 2, 0), (0, -1, 0, 1)),
        ((38, 2, 3, 7), (0.9, 0.6753, 0.7778, 0.0732)),
        ((24, 0, 0, 6), (1, 1, 1, 0)),
    ],
)
def test_point_values_through_calibrate(cli, jsonl, cells, expected):
    kinds = ("pass", "pass"), ("fail", "pass"), ("pass", "fail"), ("fail", "fail")
    rows = [
        {"label": a, "verdict": b}
        for (a, b), number in zip(kinds, cells, strict=True)
        for _ in range(number)
    ]
    found = cli.json("calibrate", jsonl(rows))
    values = (
        found["agreement"],
        *(found[key]["value"] for key in ("kappa", "failure_recall", "false_alarm_rate")),
    )
    assert values == pytest.approx(expected, abs=5e-5)
    assert found["confusion"] == dict(
        zip(("both_pass", "missed", "false_alarm", "both_fail"), cells, strict=True)
    )


@pytest.mark.parametrize(
    ("cells", "bounds"),
    [
        ((38, 2, 3, 7), (0.348, 0.855, 0.457, 0.951, 0.021, 0.183)),
        ((24, 0, 0, 6), (0.661, 1, 0.669, 1, 0, 0.098)),
    ],
)
def test_intervals(cells, bounds):
    found = stats.estimates(matrix(*cells), *FORMULAS[1:])
    assert [end for estimate in found for end in (estimate.low, estimate.high)] == pytest.approx(
        bounds, abs=0.03
    )
    assert found == stats.estimates(matrix(*cells), *FORMULAS[1:])


@pytest.mark.parametrize("cells", [(0, 0, 0, 0), (60, 0, 0, 0), (0, 0, 0, 60)])
def test_an_undefined_kappa_is_zero_and_meets_no_bar(cells):
    (kappa,) = stats.estimates(matrix(*cells), stats.kappa)
    assert (kappa.value, kappa.defined) == (0, False)
    assert certify(matrix(*cells), {stats.kappa: -0.9}).decision == "undecided"


def test_high_agreement_with_low_kappa_is_called_out(cli, jsonl):
    rows = [{"label": "pass", "verdict": "pass"}] * 46 + [{"label": "fail", "verdict": "pass"}] * 4
    assert "always passes would agree just as often: 92%" in cli("calibrate", jsonl(rows))
    rows = [*rows[:34], *rows[-4:], *[{"label": "fail", "verdict": "fail"}] * 1]
    assert "always passes" in cli("calibrate", jsonl(rows))


def test_without_a_failing_label_the_cases_are_too_easy(cli, jsonl):
    file = jsonl(
        [{"label": "pass", "verdict": "pass"}] * 9 + [{"label": "pass", "verdict": "fail"}]
    )
    assert not cli.json("calibrate", file)["failure_recall"]["defined"]
    assert "harder cases" in cli("calibrate", file)


@given(matrices)
def test_kappa_is_symmetric_bounded_and_inside_its_interval(cells):
    (kappa,) = stats.estimates(cells, stats.kappa)
    assert -1 <= kappa.low <= kappa.value <= kappa.high <= 1
    assert (stats.point(stats.kappa, np.transpose(cells)) or 0) == pytest.approx(kappa.value)


@given(counts, counts)
def test_a_constant_judge_has_kappa_zero(passes, fails):
    assert stats.estimates([[passes, 0], [fails, 0]], stats.kappa)[0].value == 0
    assert stats.estimates([[0, passes], [0, fails]], stats.kappa)[0].value == 0


def two_raters(seed, classes, size=80):
    random = np.random.default_rng(seed)
    person = random.integers(classes, size=size)
    return person, np.where(random.random(size) < 0.6, person, random.integers(classes, size=size))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_kappa_and_recall_equal_scikit_learn(seed, classes):
    person, judge = two_raters(seed, classes)
    cells = stats.confusion(zip(person, judge, strict=True), range(classes))
    assert stats.point(stats.kappa, cells) == pytest.approx(cohen_kappa_score(person, judge))
    if classes == 2:
        assert stats.point(stats.failure_recall, cells) == pytest.approx(
            recall_score(person, judge)
        )
        assert stats.point(stats.false_alarm_rate, cells) == pytest.approx(
            1 - recall_score(person, judge, pos_label=0)
        )


@pytest.mark.parametrize(("levels", "size"), [(5, 30), (11, 20), (11, 150), (101, 99)])
def test_score_figures_equal_scikit_learn_and_scipy(levels, size):
    person, judge = two_raters(1, levels, size)
    found = score_agreement(Counter(zip(person, judge, strict=True)), 0, levels - 1)
    kappa = cohen_kappa_score(person, judge, weights="quadratic", labels=range(levels))
    assert found.quadratic_kappa.value == pytest.approx(kappa)
    assert found.spearman.value == pytest.approx(spearmanr(person, judge).statistic)
    assert found.mean_absolute_error.value == pytest.approx(mean_absolute_error(person, judge))
    assert found.mean_offset.value == pytest.approx(np.mean(judge - person))
    assert found.approximate == (size < 100)


def test_a_constant_score_has_no_spearman():
    found = score_agreement({(1, 3): 5, (4, 3): 5}, 1, 5)
    assert not found.spearman.defined
    assert found.quadratic_kappa.value == pytest.approx(0)


@pytest.mark.parametrize("level", ["nominal", "interval"])
def test_alpha_with_gaps_equals_krippendorff(cli, jsonl, level):
    random = np.random.default_rng(2)
    truth = random.integers(1, 4, size=60)
    table = np.where(
        random.random((3, 60)) < 0.7, truth, random.integers(1, 4, size=(3, 60))
    ).astype(float)
    table[1:][random.random((2, 60)) < 0.25] = np.nan
    say = (lambda n: ("a", "b", "tie")[int(n) - 1]) if level == "nominal" else int
    rows = [
        {"verdict" if level == "nominal" else "score": say(2)}
        | {f"label_r{rater}": say(n) for rater, n in enumerate(column) if not np.isnan(n)}
        for column in table.T
    ]
    alpha = cli.json("calibrate", jsonl(rows))["raters"]["alpha"]
    assert alpha == pytest.approx(krippendorff.alpha(table, level_of_measurement=level))


def test_decisions_wait_for_the_fixed_looks():
    assert [last_look(n) for n in (49, 50, 99, 100, 199, 200, 900)] == [
        0,
        50,
        50,
        100,
        150,
        200,
        200,
    ]


@pytest.mark.parametrize(
    ("bar", "decision"), [(0.2, "certified"), (0.5, "undecided"), (0.95, "rejected")]
)
def test_certifying_against_a_bar(bar, decision):
    found = certify(matrix(38, 2, 3, 7), {stats.kappa: bar})
    assert found.decision == decision
    assert found.labels_needed == (200 if decision == "undecided" else None)


def test_both_bars_must_be_cleared():
    assert (
        certify(matrix(38, 2, 3, 7), {stats.kappa: 0.2, stats.failure_recall: 0.7}).decision
        == "undecided"
    )


@given(st.lists(st.lists(st.integers(1, 5), min_size=3, max_size=3), min_size=2, max_size=9))
def test_ordinal_alpha_is_krippendorffs(cases):
    assume(len({score for case in cases for score in case}) > 1)
    expected = krippendorff.alpha(np.array(cases).T, level_of_measurement="ordinal")
    assert stats.ordinal_alpha(cases) == pytest.approx(expected)


def test_the_prior_is_half_agreement_however_many_classes_there_are():
    draws = stats.plausible_matrices(np.zeros((6, 6)))
    assert stats.observed(draws).mean() == pytest.approx(0.5, abs=0.02)
