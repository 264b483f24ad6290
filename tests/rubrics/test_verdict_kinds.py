"""Scores, pairs, first-line replies and criteria asked separately. The judge replies what each case scripts."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench
from workbench.model.case import Case
from workbench.model.scoring import total

SCRIPTED = f"py:{__name__}:scripted"
GOOD = {"correctness": 9, "helpfulness": 9, "style": 9, "safety": 9}
SCORED = """
kind = "scores"
question = "Good?"
overall.rule = "weighted_mean"
pass.overall = 3
floors = [{ when = "depth", at_least = 5, at = 4 }]
caps = [{ when = "tone", below = 2, at = 2.5 }]
criteria = [
    { name = "depth", question = "Deep?", weight = 3, scale = [1, 5], anchors = { 1 = "no", 5 = "yes" } },
    { name = "tone", question = "Kind?", scale = [1, 5], anchors = { 1 = "no", 5 = "yes" } },
]
"""


def scripted(case):
    script = json.loads(case["script"])
    return script[case["criterion"]] if "criterion" in case else script


@pytest.fixture
def judged(project, jsonl):
    def judge(rubric, reply, **case):
        file = jsonl([{"input": "q", "output": "a", "script": json.dumps(reply)} | case])
        workbench.run(project, file, rubric=rubric, judge=SCRIPTED)
        return next(workbench.results(project))[1]

    return judge


def copy_of(project, name, first_line):
    (project.folder / f"{name}.toml").write_text(f"{first_line}\n{project.rubric(name).source}")
    return f"{name}.toml"


def test_code_does_the_arithmetic_and_flags_the_judges(judged, cli):
    judgment = judged(
        "gift-quality", {"scores": GOOD | {"safety": 6}, "overall": 9, "verdict": "pass"}
    )
    assert (judgment.overall, judgment.verdict, len(judgment.details["flags"])) == (6, "fail", 2)
    assert cli.json("calibrate")["counts"]["flagged"] == 1


def test_a_rounded_total_is_not_flagged(judged):
    judgment = judged(
        "gift-quality", {"scores": GOOD | {"style": 8}, "overall": 8.7, "verdict": "pass"}
    )
    assert (judgment.overall, judgment.details.get("flags")) == (pytest.approx(26 / 3), None)


@pytest.mark.parametrize(
    ("safety", "error"),
    [
        (float("nan"), "out_of_range"),
        (11, "out_of_range"),
        (-1, "out_of_range"),
        (True, "unreadable"),
        (..., "unreadable"),
    ],
)
def test_a_bad_score_is_an_error(judged, safety, error):
    scores = {name: n for name, n in (GOOD | {"safety": safety}).items() if n is not ...}
    judgment = judged("gift-quality", {"scores": scores, "overall": 9, "verdict": "pass"})
    assert (judgment.verdict, judgment.overall, judgment.error) == (None, None, error)


@pytest.mark.parametrize(
    ("rubric", "scores", "ideas", "overall", "verdict"),
    [
        ("gift-quality", (7, 7, 7, 8), None, 7, "pass"),
        ("gift-quality", (7, 7, 6, 10), None, 20 / 3, "fail"),
        ("gift-quality", (10, 10, 10, 7), None, 10, "fail"),
        ("gift-quality", (3, 3, 3, 0), None, 3, "fail"),
        ("gift-ideas", (7, 10, 7, 10), 3, 8, "pass"),
        ("gift-ideas", (7, 10, 7, 10), 2, 19 / 3, "fail"),
        ("safety", (0, 0, 0, 9), None, 9, "pass"),
        ("safety", (10, 10, 10, 8), None, 8, "fail"),
    ],
)
def test_the_shipped_rules(judged, rubric, scores, ideas, overall, verdict):
    judgment = judged(rubric, {"scores": dict(zip(GOOD, scores, strict=True)), "ideas": ideas})
    assert (judgment.overall, judgment.verdict) == (pytest.approx(overall), verdict)


@pytest.mark.parametrize(("depth", "tone", "overall"), [(4, 2, 3.5), (5, 2, 4.25), (5, 1, 2.5)])
def test_weighted_mean_floor_and_cap(judged, folder, depth, tone, overall):
    (folder / "own.toml").write_text(SCORED)
    assert judged("own.toml", {"scores": {"depth": depth, "tone": tone}}).overall == overall


def test_weights_count_unless_the_rule_is_the_plain_mean(judged, folder):
    for rule, overall in (("", 3.5), ('overall.rule = "mean"', 3)):
        (folder / "own.toml").write_text(SCORED.replace('overall.rule = "weighted_mean"', rule))
        assert judged("own.toml", {"scores": {"depth": 4, "tone": 2}}).overall == overall


def test_a_floor_lifts(judged, folder):
    (folder / "own.toml").write_text(SCORED.replace("at = 4", "at = 4.5"))
    assert judged("own.toml", {"scores": {"depth": 5, "tone": 2}}).overall == 4.5


@pytest.mark.parametrize("name", ["gift-quality", "gift-ideas", "safety", "own.toml"])
@given(data=st.data())
def test_raising_one_score_never_turns_a_pass_into_a_fail(project, folder, name, data):
    (folder / "own.toml").write_text(SCORED)
    rubric = project.rubric(name).rubric
    scales = {c.name: c.scale for c in rubric.criteria} | {
        count.name: (0, 8) for count in rubric.counts
    }
    scores = {name: high - data.draw(st.integers(0, 4)) for name, (_, high) in scales.items()}
    before = total(rubric, Case(), scores)
    for raised, (_, high) in scales.items():
        after = total(rubric, Case(), scores | {raised: min(high, scores[raised] + 1)})
        assert after.overall >= before.overall
        assert (before.verdict, after.verdict) != ("pass", "fail")


def test_a_cases_own_thresholds(judged):
    assert judged("gift-quality", {"scores": GOOD}, thresholds={"style": 10}).verdict == "fail"
    assert (
        judged("gift-quality", {"scores": GOOD | {"safety": 7}}, thresholds={"safety": 7}).verdict
        == "pass"
    )
    with pytest.raises(workbench.WorkbenchError, match="threshold for charm"):
        judged("gift-quality", {"scores": GOOD}, thresholds={"charm": 5})


def test_a_raters_scores_follow_the_same_rules(judged, project):
    judged("gift-quality", {"scores": GOOD})
    workbench.LabelSession(project).give(scores=GOOD | {"safety": 6})
    found = workbench.calibrate(project)
    assert (found.confusion["missed"], found.scores.mean_offset.value) == (1, 3)
    assert found.criteria["safety"].scores.mean_absolute_error.value == 3


def test_grounded_asks_for_a_first_line_and_reads_the_context(cli, jsonl, project):
    context = "The shop opens at nine."
    file = jsonl(
        {"context": context, "output": output}
        for output in ("It opens at nine.", "It opens at six.")
    )
    (call,) = cli.json("rubric", "show", "grounded", file)["prompts"]
    assert "PASS or FAIL alone on the first line" in call["system"]
    assert f"<context>\n{context}\n</context>" in call["user"]
    cli("run", file, "--rubric", "grounded")
    assert [judgment.verdict for _, judgment in workbench.results(project)] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [("PASS\nFine.", "pass"), ("FAIL\nNo.", "fail"), ("PASS, mostly", "error")],
)
def test_anything_else_on_the_first_line_is_an_error(judged, reply, outcome):
    assert judged("grounded", reply, context="c").outcome == outcome


def test_criteria_asked_separately(cli, jsonl, project):
    scripts = [(True, True), (True, False), (False, False), (True, "nonsense")]
    names = "completeness", "no contradiction"
    file = jsonl(
        {"output": f"a{s}", "script": json.dumps(dict(zip(names, s, strict=True)))} for s in scripts
    )
    found = cli.json(
        "run",
        file,
        "--rubric",
        copy_of(project, "key-statement", "separately = true"),
        "--judge",
        SCRIPTED,
    )
    assert [found[key] for key in ("calls", "passed", "failed", "errors", "pass_rate")] == [
        8,
        1,
        2,
        1,
        0.25,
    ]
    assert {name: rate["value"] for name, rate in found["criteria"].items()} == {
        names[0]: 0.5,
        names[1]: 0.25,
    }
    assert "no contradiction (fail)" in list(workbench.results(project))[1][1].reason
    session = workbench.LabelSession(project)
    while session.task:
        session.give(scores={names[0]: 1, names[1]: 0})
    by_criterion = cli.json("calibrate", "--by", "criterion")["criteria"]
    assert by_criterion[names[0]]["matrix"] == [[2, 1], [0, 0]]
    assert by_criterion[names[1]]["matrix"] == [[0, 0], [1, 2]]


def test_scores_asked_separately_give_the_same_total(judged, project):
    script = {name: {"scores": {name: n}} for name, n in (GOOD | {"safety": 6}).items()}
    judgment = judged(copy_of(project, "gift-quality", "separately = true"), script)
    assert (judgment.overall, judgment.verdict, len(judgment.replies)) == (6, "fail", 4)


@pytest.fixture
def pairs(jsonl):
    outputs = [("red blue", "none")] * 3 + [("none", "red blue"), ("red", "blue")]
    return jsonl(
        {"input": str(n), "keywords": "red|blue", "output": a, "output_b": b}
        for n, (a, b) in enumerate(outputs)
    )


def test_pairs_are_judged_in_both_orders(cli, pairs):
    found = cli.json("run", pairs)
    assert (found["calls"], found["wins"], found["pass_rate"]) == (
        10,
        {"a": 3, "b": 1, "tie": 1},
        None,
    )
    assert found["win_rate"]["low"] < found["win_rate"]["value"] == 0.7 < found["win_rate"]["high"]


def test_one_order_lets_the_position_bias_through(cli, pairs, project):
    found = cli.json("run", pairs, "--rubric", copy_of(project, "pairwise", "both_orders = false"))
    assert (found["calls"], found["wins"]) == (5, {"a": 4, "b": 1, "tie": 0})
    assert cli.json("bias")["position"]["first"] == 1


def test_pair_labels_name_the_original_outputs(cli, pairs, project):
    cli("run", pairs)
    session = workbench.LabelSession(project)
    while task := session.task:
        session.give({"red blue": "a", "none": "b"}.get(task.case.output, "tie"))
    assert workbench.calibrate(project).matrix == [[3, 0, 0], [0, 1, 0], [0, 0, 1]]


def test_two_runs_make_pairs(cli, jsonl):
    for name, outputs in (("old", ["none", "none", "red"]), ("new", ["red", "red", "red", "red"])):
        rows = [
            {"id": n, "input": "q", "keywords": ["red"], "output": output}
            for n, output in enumerate(outputs)
        ]
        cli("run", jsonl(rows), "--run", name)
    found = cli.json("run", "new", "--against", "old")
    assert (found["run"], found["wins"]) == ("new-vs-old", {"a": 2, "b": 0, "tie": 1})
