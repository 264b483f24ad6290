"""Cases that share an input, the best of several judges, and the intervals of scores."""

from dataclasses import replace
from unittest.mock import ANY

import numpy as np
import pytest
from scipy import stats as scipy_stats

from workbench.stats import agreement
from workbench.stats.certification import certify, last_look
from workbench.stats.clusters import divisor
from workbench.stats.estimate import DRAWS
from workbench.stats.paired import looks_worse, paired_test, rules_out_a_drop
from workbench.stats.rates import Stratum, corrected_pass_rate, rate_divisor
from workbench.stats.scores import score_agreement

CLUSTERS = [[[5, 0], [0, 0]]] * 6 + [[[0, 0], [0, 5]]] * 2 + [[[2, 3], [0, 0]], [[0, 0], [2, 3]]]
MATRIX = np.sum(CLUSTERS, axis=0)


def test_the_divisors():
    assert divisor(agreement.kappa, MATRIX, CLUSTERS) == pytest.approx(3.864, abs=5e-4)
    passes = [(sum(cluster[0]), 5) for cluster in CLUSTERS]
    assert rate_divisor(35, 50, passes) == pytest.approx(7.232, abs=5e-4)
    assert divisor(agreement.kappa, MATRIX, []) == 1


def test_under_ten_clusters_count_as_one_case_each():
    assert divisor(agreement.kappa, np.sum(CLUSTERS[1:], axis=0), CLUSTERS[1:]) == 5


def test_where_nothing_varies_a_cluster_is_taken_for_half_alike():
    assert rate_divisor(50, 50, [(5, 5)] * 10) == pytest.approx(3 * (1 + 1.22 / 8) ** 2)


def test_where_a_figure_is_undefined_or_constant_pairs_count_as_one_and_a_half():
    clusters = [[[2, 0], [0, 0]]] * 12
    for formula in (agreement.failure_recall, agreement.false_alarm_rate):
        found = divisor(formula, np.sum(clusters, axis=0), clusters)
        assert found == pytest.approx(1.5 * 1.122**2)


def test_two_lone_mistakes_do_not_show_that_mistakes_come_alone():
    clusters = [(4, 5)] * 2 + [(5, 5)] * 98
    # Two clusters vary, so a correlation of about a quarter is assumed.
    assert rate_divisor(498, 500, clusters) == pytest.approx(1 + 4 / 4, abs=0.05)


def clustered_rows(same_input):
    said = ("pass", "fail")
    return [
        {
            "input": f"q{group}" if same_input else f"q{group} {n}",
            "output": f"a{n}",
            "id": f"{group} {n}",
        }
        | {"label": said[person], "verdict": said[judge]}
        for group, cells in enumerate(CLUSTERS)
        for n, (person, judge) in enumerate(
            cell for cell in np.ndindex(2, 2) for _ in range(cells[cell[0]][cell[1]])
        )
    ]


def test_shared_inputs_widen_every_interval_and_move_no_value(cli, jsonl):
    alone, shared = (cli.json("calibrate", jsonl(clustered_rows(same))) for same in (False, True))
    for found in (alone, shared):
        found["pass_rate"] = found["counts"]["pass_rate_interval"]
    for name in ("kappa", "failure_recall", "corrected_pass_rate", "pass_rate"):
        assert shared[name]["value"] == alone[name]["value"]
        widths = [found[name]["high"] - found[name]["low"] for found in (alone, shared)]
        assert widths[1] > 1.4 * widths[0], name


def test_one_input_for_all_cases_is_an_instruction(cli, jsonl):
    rows = [row | {"input": "Sum up.", "output": row["id"]} for row in clustered_rows(False)]
    alone = cli.json("calibrate", jsonl(clustered_rows(False)))
    assert cli.json("calibrate", jsonl(rows))["kappa"] == alone["kappa"]


@pytest.mark.parametrize(
    ("changes", "decision"),
    [
        ([-5, -5, -5, 1, 1] + [0] * 15, "inconclusive"),  # t = -1.53
        ([-5, -5, -5] + [0] * 17, "worse"),  # t = -1.83, against 1.645 + 1.6 / 18
        ([-5, -5, -5, 1] + [0] * 16, "inconclusive"),  # t = -1.68
        ([-5] * 4, "worse"),  # too few for a t, but no coin falls so
        ([-5] * 3, "inconclusive"),
    ],
)
def test_a_drop_in_few_clusters_is_not_called_worse(changes, decision):
    broken, fixed = -sum(c for c in changes if c < 0), sum(c for c in changes if c > 0)
    assert paired_test(100, broken, fixed).decision == "worse"
    assert paired_test(100, broken, fixed, changes=changes).decision == decision


@pytest.mark.parametrize("zeros", [5, 25])
def test_from_ten_clusters_on_the_p_is_close_to_students(zeros):
    changes = [-5, -5, -4, -2, 1] + [0] * zeros
    t = scipy_stats.ttest_1samp(changes, 0).statistic
    expected = scipy_stats.norm.cdf(t * 1.645 / (1.645 + 1.6 / (len(changes) - 2)))
    found = paired_test(100, 16, 1, changes=changes)
    assert (found.p_worse, found.p) == pytest.approx((expected, 2 * expected))
    assert expected == pytest.approx(scipy_stats.t.cdf(t, len(changes) - 1), abs=0.006)
    better = paired_test(100, 1, 16, changes=[-change for change in changes])
    assert better.p == pytest.approx(found.p)


@pytest.mark.parametrize(
    ("changes", "p"), [([-5, -1, -1] + [0] * 6, 1 / 16), ([-2] * 10, 1 / 2048), ([-9], 1 / 4)]
)
def test_few_or_equal_clusters_get_a_sign_test(changes, p):
    assert paired_test(100, -sum(changes), 0, changes=changes).p_worse == pytest.approx(p)


def test_cases_that_stand_alone_need_no_test_by_cluster():
    assert paired_test(9, 5, 1, changes=[-1] * 5 + [1] + [0] * 3) == paired_test(9, 5, 1)
    assert paired_test(99, 5, 0, changes=[-1] * 5 + [0] * 94) == paired_test(99, 5, 0)


def test_cases_that_stand_alone_are_clusters_of_one():
    pairs = [(2, 2), (0, 2)] * 2
    assert rate_divisor(6, 12, pairs) == pytest.approx((4 * 4 + 4) / 12)
    listed = rate_divisor(14, 28, pairs + [(1, 1), (0, 1)] * 10)
    assert (
        rate_divisor(14, 28, pairs)
        == listed
        == pytest.approx(9 / 7 * (1 + 1.22 / 22) ** 2, rel=0.04)
    )


def test_with_two_bars_the_less_certain_figure_sets_the_divisor():
    clusters = [[[0, 0], [0, 12]]] * 8 + [[[0, 0], [12, 0]]] + [[[1, 1], [0, 0]]] * 60
    matrix = np.sum(clusters, axis=0)
    recall = {agreement.failure_recall: 0.7}
    shrunk = matrix / divisor(agreement.failure_recall, matrix, clusters)
    assert certify(matrix, recall, clusters=clusters) == replace(
        certify(shrunk, recall), labels_needed=ANY
    )


@pytest.mark.parametrize(
    ("place", "decision"),
    [(38, "certified"), (39, "undecided"), (-41, "undecided"), (-40, "rejected")],
)
def test_a_decision_needs_more_than_99_of_100_draws(place, decision):
    matrix = [[60, 3], [4, 33]]
    draws = np.sort(agreement.kappa(agreement.plausible_matrices(np.array(matrix), DRAWS)))
    assert certify(matrix, {agreement.kappa: draws[place]}).decision == decision


def test_what_looks_worse():
    assert not looks_worse(40, [-2, 1], 0.05)
    assert looks_worse(20, [-1], 0.05) and not looks_worse(21, [-1], 0.05)
    assert looks_worse(1000, [-4], 0.05) and not looks_worse(1000, [-3], 0.05)
    assert not looks_worse(1000, [-4, 1], 0.05)


def test_a_clusters_gain_counts_as_one_case_and_its_loss_in_full():
    assert rules_out_a_drop(60, [], 0.05) and not rules_out_a_drop(40, [], 0.05)
    assert rules_out_a_drop(200, [-1] * 4, 0.05) and not rules_out_a_drop(200, [-4], 0.05)
    assert not rules_out_a_drop(100, [-4, 30], 0.05)
    assert rules_out_a_drop(60, [1, -1, 1], 0.05) and not rules_out_a_drop(60, [2, -1, -1], 0.05)
    assert rules_out_a_drop(1, [], 0.9) and not rules_out_a_drop(0, [], 9)


def test_the_best_of_several_judges_must_be_surer():
    matrix, bars = [[60, 3], [4, 33]], {agreement.kappa: 0.66}
    alone, among_many = certify(matrix, bars), certify(matrix, bars, judges_tried=20)
    assert 0.99 < alone.confidence < 0.9995
    assert (alone.decision, among_many.decision) == ("certified", "undecided")
    assert among_many.labels_needed == 150


@pytest.mark.parametrize("bars", [{agreement.kappa: -0.9}, {agreement.failure_recall: 0.5}])
def test_no_bar_lets_chance_through(bars):
    assert certify([[5, 45], [5, 45]], bars).decision == "undecided"
    assert certify([[2, 48], [20, 30]], bars).decision == "rejected"
    assert certify([[30, 20], [5, 45]], bars).decision == "certified"


def test_the_looks():
    looks = {49: 0, 50: 50, 99: 50, 100: 100, 150: 150, 199: 150, 900: 200}
    assert {labels: last_look(labels) for labels in looks} == looks


def test_the_corrected_rate_spans_both_outcomes_of_the_skipped():
    found = corrected_pass_rate([Stratum(800, 30, 27, skipped=10), Stratum(200, 10, 1)])
    all_fail = corrected_pass_rate([Stratum(800, 40, 27), Stratum(200, 10, 1)])
    all_pass = corrected_pass_rate([Stratum(800, 40, 37), Stratum(200, 10, 1)])
    assert (found.value, found.low, found.high) == (
        pytest.approx(0.74),
        all_fail.low,
        all_pass.high,
    )


def test_the_interval_of_quadratic_kappa():
    counts = {(score, score): n for score, n in enumerate((3, 5, 6, 5, 3), 1)}
    counts |= {(a, b): 1 for a in range(1, 6) for b in range(1, 6) if abs(a - b) == 1}
    found = score_agreement(counts, 1, 5).quadratic_kappa
    assert found.value == pytest.approx(0.9130, abs=5e-5)
    assert (found.low, found.high) == pytest.approx((0.755, 0.958), abs=0.01)


@pytest.mark.parametrize(("raters", "judge_digits"), [(3, 0), (7, 3)])
def test_the_interval_of_averaged_scores_lies_round_their_value(cli, jsonl, raters, judge_digits):
    random = np.random.default_rng(0)
    truth = random.uniform(1, 5, 500)
    people = np.clip(np.round(truth[:, None] + random.normal(0, 0.5, (500, raters))), 1, 5)
    judge = np.clip(np.round(truth + random.normal(0, 0.4, 500), judge_digits), 1, 5)
    rows = [
        {"id": n, "score": judge[n]} | {f"label_{r}": people[n, r] for r in range(raters)}
        for n in range(500)
    ]
    found = cli.json("calibrate", jsonl(rows), "--scale", "1-5")["scores"]["spearman"]
    resamples = [
        scipy_stats.spearmanr(people.mean(axis=1)[chosen], judge[chosen]).statistic
        for chosen in random.integers(0, 500, (400, 500))
    ]
    assert found["value"] == pytest.approx(scipy_stats.spearmanr(people.mean(axis=1), judge)[0])
    assert (found["low"], found["high"]) == pytest.approx(
        np.percentile(resamples, [2.5, 97.5]), abs=0.008
    )
