"""Public data sets, whose figures were computed with scikit-learn and SciPy."""

import pytest


def near(value):
    return pytest.approx(value, abs=5e-5)


@pytest.fixture(params=["file", "import"])
def calibrated(request, cli, real_data, folder):
    """In one step, which leaves no database, and in two."""

    def calibrate(name):
        if request.param == "import":
            cli("import", real_data / name)
            return cli.json("calibrate")
        found = cli.json("calibrate", real_data / name)
        assert not list(folder.iterdir())
        return found

    return calibrate


def test_nq301(calibrated):
    found = calibrated("nq301.csv")
    assert (found["labelled"], found["compared"], found["counts"]["errors"]) == (1490, 1488, 2)
    assert found["confusion"] == {
        "both_pass": 679,
        "both_fail": 583,
        "missed": 89,
        "false_alarm": 137,
    }
    assert found["agreement"] == near(0.8481)
    assert (found["kappa"]["value"], found["failure_recall"]["value"]) == near((0.6953, 0.8676))
    for key in ("kappa", "failure_recall", "false_alarm_rate", "corrected_pass_rate"):
        assert found[key].keys() == {"value", "low", "high", "defined"}
        assert found[key]["low"] < found[key]["value"] < found[key]["high"]


def test_nq301_on_screen(cli, real_data):
    shown = cli("calibrate", real_data / "nq301.csv")
    for text in (
        "679",
        "583",
        "89 missed",
        "137 false alarms",
        "0.695",
        "84.8%",
        "86.8%",
        "n=1,488",
        "2 errors",
    ):
        assert text in shown


def test_nq301_raters(calibrated):
    (pair,) = calibrated("nq301-raters.csv")["raters"]["pairs"]
    assert (pair["cases"], pair["kappa"]["value"]) == (1483, near(0.7347))


def test_pandalm(calibrated):
    found = calibrated("pandalm.jsonl")
    assert (found["labelled"], found["compared"], found["counts"]["errors"]) == (999, 974, 25)
    assert (found["agreement"], found["kappa"]["value"]) == near((0.7156, 0.4929))
    assert [pair["kappa"]["value"] for pair in found["raters"]["pairs"]] == near(
        [0.8520, 0.8789, 0.8617]
    )
    assert found["raters"]["alpha"] == near(0.8642)


def test_dialogue_scores(calibrated):
    scores = calibrated("dialogue-scores.csv")["scores"]
    values = [
        scores[key]["value"] for key in ("spearman", "quadratic_kappa", "mean_absolute_error")
    ]
    assert (scores["n"], values) == (223, near([0.0870, 0.0798, 0.9596]))


@pytest.mark.parametrize(
    ("name", "right", "position"),
    [
        ("mtbench-gpt4.jsonl", [159, 165], [200, 174, 15, 11, False]),
        ("mtbench-chatgpt.jsonl", [140, 145], [200, 115, 83, 2, True]),
    ],
)
def test_mtbench(cli, real_data, name, right, position):
    found = cli.json("bias", real_data / name)
    assert [
        found["position"][key] for key in ("pairs", "consistent", "first", "second", "detected")
    ] == position
    assert found["position"]["p"] == pytest.approx(0 if position[-1] else 0.442, abs=5e-4)
    assert (found["length"], found["calls"]) == (None, 0)
    assert list(cli.json("calibrate", real_data / name)["right_by_order"].values()) == right


@pytest.mark.parametrize("imported", [False, True])
def test_the_judge_and_people_disagree_on_few_shot(cli, real_data, imported):
    old, new = real_data / "nq301-zeroshot.csv", real_data / "nq301-fewshot.csv"
    if imported:
        old, new = (cli.json("import", file)["run"] for file in (old, new))
    found = cli.json("compare", old, new)
    assert [found[key] for key in ("cases", "broken", "fixed", "decision", "conflict")] == [
        300,
        45,
        18,
        "worse",
        True,
    ]
    assert found["p"] == pytest.approx(0.00062, abs=5e-6)
    assert [found["labels"][key] for key in ("broken", "fixed", "p")] == pytest.approx(
        [16, 30, 0.040], abs=5e-4
    )
    shown = cli("compare", old, new)
    assert (
        shown.index("disagree")
        < shown.index("Failures caught, old")
        < shown.index("Change by the judge")
    )
    assert "disagree" in cli("gate", new, "--baseline", old, "--uncalibrated", code=3)
