"""Corrected pass rates, and tests on paired flips."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta, binom, linregress

from workbench.stats.hints import leniency_slope
from workbench.stats.paired import (
    drift_p,
    first_slot_rate,
    holm,
    mid_p,
    paired_test,
    smallest_drop,
    two_sided_p,
)
from workbench.stats.rates import rate, win_rate


@pytest.mark.parametrize(
    ("strata", "expected"),
    [
        ([(800, 40, 38), (200, 10, 3)], (0.820, 0.728, 0.890)),
        ([(80, 24, 24), (20, 6, 0)], (0.800, 0.697, 0.879)),
        ([(700, 35, 33), (200, 10, 2), (100, 5, 1)], (0.720, 0.633, 0.803)),
    ],
)
def test_corrected_pass_rate_through_calibrate(cli, jsonl, strata, expected):
    rows = [
        {"verdict": verdict, "label": "pass" if n < passes else "fail" if n < labelled else ""}
        for verdict, (size, labelled, passes) in zip(("pass", "fail", ""), strata, strict=False)
        for n in range(size)
    ]
    found = cli.json("calibrate", jsonl(rows), "--random-sample")["corrected_pass_rate"]
    assert found["value"] == pytest.approx(expected[0])
    assert (found["low"], found["high"]) == pytest.approx(expected[1:], abs=0.01)


def test_a_stratum_without_labels_counts_half(cli, jsonl):
    rows = [{"verdict": "pass", "label": "pass"}] * 80 + [{"verdict": "fail", "label": ""}] * 20
    assert cli.json("calibrate", jsonl(rows), "--random-sample")["corrected_pass_rate"][
        "value"
    ] == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("cases", "broken", "fixed", "p", "interval", "decision"),
    [
        (100, 2, 0, 0.25, (-0.0578, 0.0186), "inconclusive"),
        (100, 8, 2, 0.0654, (-0.1244, 0.0068), "worse"),
        (100, 0, 0, 1, (-0.0272, 0.0272), "not_worse"),
        (1000, 50, 48, 0.8408, (-0.0216, 0.0176), "not_worse"),
    ],
)
def test_paired_vectors_through_compare(cli, jsonl, cases, broken, fixed, p, interval, decision):
    old = [{"id": n, "verdict": "fail" if n < fixed else "pass"} for n in range(cases)]
    new = [{"id": n, "verdict": "fail" if n >= cases - broken else "pass"} for n in range(cases)]
    found = cli.json("compare", jsonl(old, "old.jsonl"), jsonl(new, "new.jsonl"))
    assert [found[key] for key in ("cases", "broken", "fixed")] == [cases, broken, fixed]
    assert (found["decision"], found["conflict"]) == (decision, False)
    assert found["p"] == pytest.approx(p, abs=5e-5)
    assert found["difference"]["value"] == pytest.approx((fixed - broken) / cases)
    assert (found["difference"]["low"], found["difference"]["high"]) == pytest.approx(
        interval, abs=1e-4
    )


def test_forty_identical_cases_are_inconclusive():
    assert paired_test(40, 0, 0).decision == "inconclusive"


def test_smallest_drop():
    assert smallest_drop(100, 10) == pytest.approx(0.115, abs=5e-4)


@given(st.integers(0, 3000), st.integers(0, 3000))
def test_mid_p_equals_scipy(down, up):
    one_sided = binom.sf(down, down + up, 0.5) + binom.pmf(down, down + up, 0.5) / 2
    assert mid_p(down, down + up) == pytest.approx(one_sided, abs=1e-9)
    assert two_sided_p(down, up) == pytest.approx(
        min(1, 2 * min(one_sided, 1 - one_sided)), abs=1e-9
    )


def test_drift_p_equals_scipy():
    assert drift_p(7, 5) == pytest.approx(binom.sf(7, 12, 1 / 3) + binom.pmf(7, 12, 1 / 3) / 2)


def test_a_rate_has_the_jeffreys_interval():
    found = rate(30, 40)
    assert (found.low, found.high) == pytest.approx(beta.interval(0.95, 30.5, 10.5), abs=0.01)
    assert (rate(0, 40).low, rate(40, 40).high, rate(0, 0).defined) == (0, 1, False)


def test_a_tie_is_half_a_win():
    assert win_rate(5, 2, 3).value == 0.6


def test_first_slot_rate():
    assert first_slot_rate(200, 83, 2).value == pytest.approx(0.7025)


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_the_length_hint_is_a_regression_slope_with_a_robust_test():
    random = np.random.default_rng(0)
    length = random.uniform(2, 8, 200)
    leniency = (random.random(200) < length / 20).astype(float)
    slope, p = leniency_slope(leniency.tolist(), length.tolist())
    assert slope.value == pytest.approx(linregress(length, leniency).slope)
    assert p < 0.05 and slope.low > 0
    assert not leniency_slope([0, 1], [3, 3])[0].defined


def chance_of_detection(cases, down, up):
    """Of the two-sided test, when each case flips down or up with these chances."""
    flips = np.random.default_rng(0).multinomial(cases, [down, up, 1 - down - up], 2000)
    return np.mean([two_sided_p(int(d), int(u)) < 0.05 for d, u, _ in flips])


@pytest.mark.parametrize("cases", [50, 100, 200])
@pytest.mark.parametrize("noise", [0.02, 0.1, 0.25])
def test_noise_alone_raises_at_most_six_percent_false_alarms(cases, noise):
    assert chance_of_detection(cases, noise * (1 - noise), noise * (1 - noise)) <= 0.06


@pytest.mark.parametrize(
    ("cases", "down", "up"),
    [(50, 0, 0.2), (100, 0, 0.1), (200, 0.05, 0.15)],
    ids=["position at 60%", "length, steady judge", "length, noisy judge"],
)
def test_power(cases, down, up):
    assert chance_of_detection(cases, down, up) >= 0.8
